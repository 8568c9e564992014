#include "providers/http/event_stream.h"

#include <algorithm>

#include "core/support/text.h"

namespace warpmark {

void EventStream::feed(std::string_view bytes, const OnData& on_data) {
  while (!bytes.empty()) {
    if (follows_carriage_return_ && bytes.front() == '\n') bytes.remove_prefix(1);
    follows_carriage_return_ = false;
    const std::size_t end =
        std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; }) - bytes.begin();
    line_.append(bytes.substr(0, end));
    if (end == bytes.size()) return;
    follows_carriage_return_ = bytes[end] == '\r';
    bytes.remove_prefix(end + 1);
    end_line(on_data);
  }
}

void EventStream::finish(const OnData& on_data) {
  end_line(on_data);
  end_line(on_data);
}

void EventStream::end_line(const OnData& on_data) {
  std::string_view line = line_;
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  const std::string_view name = line.substr(0, line.find(':'));
  const std::string_view value = line.substr(std::min(name.size() + 1, line.size()));
  if (line.empty()) {
    if (!trim(data_).empty()) on_data(trim(data_));
    data_.clear();
  } else if (name == "data") {
    data_.append(value).push_back('\n');
  } else if (name == "error") {
    // Older llama.cpp has a field of its own for errors.
    data_.append("{\"error\":").append(value).push_back('}');
  } else if (!name.empty() && name != "event" && name != "id" && name != "retry") {
    stray_text_.append(line).push_back('\n');
  }
  line_.clear();
}

}  // namespace warpmark
