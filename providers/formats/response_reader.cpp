#include "providers/formats/response_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/support/json.h"
#include "core/support/text.h"
#include "providers/http/server_json.h"

namespace warpmark {
namespace {

using Kind = ServerError::Kind;

// Beyond this, the last event but one only repeats the reply's text.
constexpr std::size_t max_minor_event_bytes = 4096;

// Returns the error in `payload`, or null.
const Json* read_payload(const WireFormat& format, const Json& payload, PartialReply& partial) {
  // Without alt=sse, or behind a proxy that drops it, Gemini sends its events as a list.
  if (payload.is_array()) {
    for (const Json& event : payload) {
      if (event.is_array()) continue;
      if (const Json* error = read_payload(format, event, partial)) return error;
    }
    return nullptr;
  }
  if (const Json& error = field(payload, "error"); !error.is_null()) return &error;
  // Older vLLM and the Responses API put the error's fields at the top.
  if (text_field(payload, "object") == "error" || text_field(payload, "type") == "error") {
    return &payload;
  }
  return format.read(payload, partial);
}

ServerError from_transport(const TransportFailure& failure) {
  switch (failure.kind) {
    case TransportFailure::Kind::unreachable:
      return {Kind::unreachable, failure.message};
    case TransportFailure::Kind::interrupted:
      return {Kind::transient, failure.message};
    case TransportFailure::Kind::stalled:
      return {Kind::stalled, failure.message};
    case TransportFailure::Kind::timed_out:
      break;
  }
  // A reply that was too slow has been paid for, and the next would be as well.
  return {Kind::rejected, failure.message};
}

ServerError too_large(const char* what, std::size_t limit_bytes) {
  return {Kind::rejected, fmt::format("the server's {} is over {} MiB", what, limit_bytes >> 20)};
}

}  // namespace

Appetite ResponseReader::feed(std::string_view bytes) {
  const auto on_data = [this](std::string_view data) { read_event(data); };
  received_bytes_ += bytes.size();
  if (shape_ == Shape::stream) {
    events_.feed(bytes, on_data);
  } else {
    body_.append(bytes);
  }
  // The first character tells, where Content-Type often does not.
  if (const auto start = bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
      shape_ == Shape::unknown && start != std::string_view::npos) {
    shape_ = bytes[start] == '{' || bytes[start] == '[' ? Shape::body : Shape::stream;
    if (shape_ == Shape::stream) events_.feed(std::exchange(body_, {}), on_data);
  }

  if (std::max({content_bytes(), body_.size(), events_.held_bytes()}) > max_reply_bytes) {
    excess_ = too_large("reply", max_reply_bytes);
  } else if (received_bytes_ > max_stream_bytes) {
    excess_ = too_large("stream", max_stream_bytes);
  }
  if (excess_ || is_malformed_) return Appetite::abort;
  return partial_.has_ended ? Appetite::satisfied : Appetite::more;
}

std::size_t ResponseReader::content_bytes() const {
  return partial_.reply.text.size() + partial_.reply.reasoning.size();
}

void ResponseReader::read_event(std::string_view data) {
  if (partial_.has_ended || is_malformed_) return;
  if (data == "[DONE]") {
    partial_.has_ended = true;
    return;
  }
  const Json payload = parse_server_json(data);
  // Passing over it could leave a hole in the code.
  is_malformed_ = payload.is_discarded();
  if (is_malformed_) return;
  if (kept_events_[0].empty()) {
    kept_events_[0] = data;
  } else {
    kept_events_[1].swap(kept_events_[2]);
    kept_events_[2] = data;
  }
  if (read_payload(*format_, payload, partial_) != nullptr) {
    error_text_ = data;
    partial_.has_ended = true;
  }
}

void ResponseReader::read_body(std::string_view body) {
  if (partial_.has_ended || trim(body).empty()) return;
  if (read_payload(*format_, parse_server_json(body), partial_) != nullptr) error_text_ = body;
}

std::string ResponseReader::stream_digest() const {
  std::string digest;
  for (const std::string& event : kept_events_) {
    const bool repeats_text = &event == &kept_events_[1] && event.size() > max_minor_event_bytes;
    if (!event.empty() && !repeats_text) digest += replace_all(event, "\n", " ") + '\n';
  }
  return digest;
}

std::variant<ModelReply, ServerError> ResponseReader::finish(
    const HttpHead& head, const std::optional<TransportFailure>& failure) {
  if (excess_) return *excess_;
  events_.finish([this](std::string_view data) { read_event(data); });
  if (shape_ == Shape::stream) body_ = events_.stray_text();
  read_body(body_);

  ModelReply& reply = partial_.reply;
  const bool is_stream = !kept_events_[0].empty();
  // Once whole, a reply is kept whatever became of the connection: it has been paid for.
  const bool is_whole = !reply.finish_reason.empty() || (!is_stream && partial_.has_ended);
  if (head.status == 200 && error_text_.empty() && is_whole) {
    reply.raw = is_stream ? stream_digest() : std::move(body_);
    return std::move(reply);
  }
  ServerError error = explain(head, failure);
  const std::string_view reason = error.kind == Kind::context_overflow
                                      ? finish_reasons::context_overflow
                                  : error.kind == Kind::refused ? finish_reasons::content_filter
                                  : error.kind == Kind::cut_off ? finish_reasons::length
                                                                : "";
  if (reason.empty()) return error;
  reply.finish_reason = reason;
  reply.raw = error_text_.empty() ? body_ : error_text_;
  return std::move(reply);
}

ServerError ResponseReader::explain(const HttpHead& head,
                                    const std::optional<TransportFailure>& failure) {
  if (!error_text_.empty() || head.status >= 300) {
    const std::string& text = error_text_.empty() ? body_ : error_text_;
    const Json payload = parse_server_json(text);
    PartialReply ignored;
    const Json* object = read_payload(*format_, payload, ignored);
    ServerError error = classify_error(head, object == nullptr ? payload : *object, text);
    // The server had accepted the request, so an error that names no cause is its own.
    if (error.kind == Kind::rejected && error.status == 200) {
      error.kind = Kind::transient;
      error.summary = "the server abandoned the reply";
    }
    return error;
  }
  if (is_malformed_) return {Kind::transient, "the server's stream has an event that is not JSON"};
  if (failure) return from_transport(*failure);
  if (!kept_events_[0].empty() || (shape_ == Shape::stream && body_.empty())) {
    return {Kind::transient, "the server's stream ended before the reply did"};
  }
  return {Kind::rejected, "the server's response holds no reply", body_};
}

}  // namespace warpmark
