#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace warpmark {

// Splits server-sent events, however the network has cut them. Events' names are ignored: every
// API repeats them in the data.
class EventStream {
 public:
  using OnData = std::function<void(std::string_view data)>;

  void feed(std::string_view bytes, const OnData& on_data);
  // Gives the last event too, if only its blank line is missing.
  void finish(const OnData& on_data);

  // The lines that are not part of any event: Gemini puts errors there.
  const std::string& stray_text() const { return stray_text_; }
  std::size_t held_bytes() const { return line_.size() + data_.size() + stray_text_.size(); }

 private:
  void end_line(const OnData& on_data);

  std::string line_;
  std::string data_;
  std::string stray_text_;
  bool follows_carriage_return_ = false;
};

}  // namespace warpmark
