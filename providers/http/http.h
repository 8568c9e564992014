#pragma once

// HTTP requests and responses as values, and what can be told from their heads. http_loop.h sends
// them.

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpmark {

using HttpClock = std::chrono::steady_clock;

// Saturates at about thirty years, so that no option or header overflows a time.
HttpClock::duration to_duration(double seconds);

struct HttpRequest {
  std::string url;
  // Each is "Name: value".
  std::vector<std::string> headers;
  // Empty for a GET.
  std::string body;
  double timeout_s = 0;
  double stall_timeout_s = 0;
  // Where the user gave the URL.
  std::string_view url_flag = "--base-url";
};

struct HttpHead {
  int status = 0;
  // Names are in lower case.
  std::map<std::string, std::string> headers;
};

struct TransportFailure {
  enum class Kind { unreachable, interrupted, stalled, timed_out };

  Kind kind = Kind::unreachable;
  std::string message;
};

// What the receiver of a body wants next.
enum class Appetite {
  more,
  // It has all that it needs. The body is given a moment to end, which saves the connection.
  satisfied,
  abort,
};

struct HttpHandlers {
  std::function<Appetite(std::string_view bytes)> on_body;
  std::function<void(const HttpHead&, const std::optional<TransportFailure>&)> on_end;
};

// One request, as a libcurl handle for HttpLoop to drive. Follows no redirect, which could carry
// the key or the prompt to another host.
class HttpTransfer {
 public:
  HttpTransfer(HttpRequest request, HttpHandlers handlers);
  ~HttpTransfer();
  HttpTransfer(const HttpTransfer&) = delete;
  HttpTransfer& operator=(const HttpTransfer&) = delete;

  void* handle() const;
  // When to give up, unless more arrives.
  HttpClock::time_point deadline() const;

  // Each calls `on_end`.
  void end_with(int curl_code);
  void end_stalled();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// How messages speak of a URL that the user gives.
struct UrlUse {
  std::string_view flag;
  std::string_view example;
  // Where a secret goes in place of the URL.
  std::string_view place_of_secret;
};

// `url` without trailing slashes. Throws UsageError, which never quotes the URL, unless it is
// plain http or https with no part that could hold a secret.
std::string checked_url(const std::string& url, const UrlUse& use);
// The same for a provider's.
std::string checked_base_url(const std::string& base_url);

// In lower case. Empty if the text is no URL.
std::string host_of(const std::string& url);
bool is_local_url(const std::string& url);

}  // namespace warpmark
