#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "providers/formats/wire_format.h"
#include "providers/http/event_stream.h"
#include "providers/http/http.h"
#include "providers/http/server_error.h"

namespace warpmark {

// For a reply's text and reasoning together, and for any one body or event.
inline constexpr std::size_t max_reply_bytes = 16 << 20;
// A stream's framing costs up to 300 bytes for each token, and is not kept.
inline constexpr std::size_t max_stream_bytes = 256 << 20;

// Turns one response, streamed or not, into a reply as its bytes arrive.
class ResponseReader {
 public:
  explicit ResponseReader(const WireFormat& format) : format_(&format) {}

  Appetite feed(std::string_view bytes);

  // Whether the model has begun to write, and so to charge.
  bool has_content() const { return content_bytes() > 0; }

  // Call it once. A prompt that overflows the context gives a reply.
  std::variant<ModelReply, ServerError> finish(const HttpHead& head,
                                               const std::optional<TransportFailure>& failure);

 private:
  enum class Shape { unknown, body, stream };

  std::size_t content_bytes() const;
  void read_event(std::string_view data);
  void read_body(std::string_view body);
  std::string stream_digest() const;
  ServerError explain(const HttpHead& head, const std::optional<TransportFailure>& failure);

  const WireFormat* format_;
  Shape shape_ = Shape::unknown;
  std::string body_;
  EventStream events_;
  PartialReply partial_;
  std::size_t received_bytes_ = 0;
  // The first event and the last two, which hold the ids, the finish reason and the counts.
  std::array<std::string, 3> kept_events_;
  // The event or body that holds the server's error.
  std::string error_text_;
  bool is_malformed_ = false;
  std::optional<ServerError> excess_;
};

}  // namespace warpmark
