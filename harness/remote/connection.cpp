#include "harness/remote/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/support/json.h"
#include "core/support/stopwatch.h"
#include "core/support/text.h"
#include "harness/service/protocol.h"
#include "providers/http/retry.h"

namespace warpmark {
namespace {

constexpr RetryPolicy retry_policy{.first_delay_s = 0.25, .max_delay_s = 5};
constexpr std::size_t max_response_bytes = 64 << 20;
constexpr int max_response_depth = 32;
// A try that lasted this long reached the server, and may itself be what breaks it or a gateway.
constexpr double long_try_s = 15;
constexpr int max_long_tries = 4;

ApiKey find_token(const std::filesystem::path& env_file) {
  return ApiKey::find({service::token_variable},
                      env_file.empty() ? EnvFile::in_working_folder() : EnvFile(env_file));
}

// Anything but an object, for text that is not JSON or nests deeply enough to exhaust the stack.
Json parse_response(const std::string& body) {
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) {
    return depth <= max_response_depth;
  };
  return Json::parse(body, is_shallow, false);
}

}  // namespace

struct RemoteConnection::Response {
  HttpHead head;
  std::string body;
  std::optional<TransportFailure> failure;
  double duration_s = 0;
  bool has_ended = false;

  // The server drains or restarts, or a gateway misses it.
  bool shows_absence() const { return failure || head.status == 408 || head.status >= 502; }
};

// Of one call.
struct RemoteConnection::Failures {
  int tries = 0;
  int long_tries = 0;
  double away_s = 0;
  // `answers_` at the first failure.
  std::uint64_t answers_before = 0;
};

RemoteConnection::RemoteConnection(const RemoteOptions& options, Warn warn)
    : url_(checked_url(options.url,
                       {"--remote", "http://gpu-box:8000", "the token in WARPMARK_TOKEN"})),
      patience_s_(options.patience_s),
      token_(find_token(options.env_file)),
      warn_(std::move(warn)) {
  // As a model's server is written.
  if (url_.ends_with("/v1") && !url_.ends_with("//v1")) url_.resize(url_.size() - 3);
}

Json RemoteConnection::call(const std::string& path, const Json& body, double timeout_s) {
  HttpRequest request{.url = url_ + path,
                      .headers = {"Content-Type: application/json"},
                      .body = body.is_null() ? "" : dump_json(body),
                      .timeout_s = timeout_s,
                      .stall_timeout_s = timeout_s,
                      .url_flag = "--remote"};
  if (!token_.value().empty()) request.headers.push_back("Authorization: Bearer " + token_.value());
  for (Failures failures;;) {
    const Response response = exchange(request);
    if (response.shows_absence()) {
      wait_for_return(response, failures);
    } else if (response.head.status == 429) {
      wait_for_room(response, failures);
    } else {
      return accept(response);
    }
  }
}

RemoteConnection::Response RemoteConnection::exchange(const HttpRequest& request) {
  const auto response = std::make_shared<Response>();
  const HttpHandlers handlers{
      .on_body =
          [response](std::string_view bytes) {
            response->body += bytes;
            return response->body.size() > max_response_bytes ? Appetite::abort : Appetite::more;
          },
      .on_end =
          [this, response](const HttpHead& head, const std::optional<TransportFailure>& failure) {
            const std::scoped_lock lock(mutex_);
            response->head = head;
            response->failure = failure;
            response->has_ended = true;
            changed_.notify_all();
          }};
  const Stopwatch stopwatch;
  loop_.post_and_wait([&] {
    if (why_closed().empty()) loop_.start(this, request, handlers);
  });
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return response->has_ended || !why_closed_.empty(); });
  if (!response->has_ended) throw std::runtime_error(why_closed_);
  response->duration_s = stopwatch.elapsed_us() / 1e6;
  return std::move(*response);
}

Json RemoteConnection::accept(const Response& response) {
  const int status = response.head.status;
  Json json = parse_response(response.body);
  const bool is_unauthorised = status == 401 || status == 403;
  const bool is_stranger = !json.is_object() && status != 413 && status < 500;
  std::string fault;
  if (is_unauthorised && token_.value().empty()) {
    fault = fmt::format("{} needs a token: set {} in the environment or in a .env file ({})", url_,
                        token_.variable(), complaint_of(response));
  } else if (is_unauthorised) {
    fault = fmt::format("{} refuses the token in {} ({})", url_, token_.variable(),
                        complaint_of(response));
  } else if (status / 100 == 3) {
    fault = fmt::format(
        "{} redirects, and the token follows no redirect; give --remote the final "
        "address",
        url_);
  } else if (is_stranger || status == 404 || status == 405) {
    fault = fmt::format("{} is not a `warpmark serve` of this version (HTTP {}); check --remote",
                        url_, status);
  }
  {
    const std::scoped_lock lock(mutex_);
    if (!fault.empty() && answers_ == 0) throw UsageError(fault);
    ++answers_;
    if (fault.empty() && std::exchange(has_reported_outage_, false)) warn_(url_ + " is back");
  }
  if (!fault.empty()) give_up(fault);
  if (status >= 500) throw std::runtime_error(url_ + " failed: " + complaint_of(response));
  if (status >= 400) throw RemoteRefusal(status, complaint_of(response));
  return json;
}

// Without a limit: a server that says so is working, and its queue moves.
void RemoteConnection::wait_for_room(const Response& response, Failures& failures) {
  {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(has_reported_queue_, true)) warn_(url_ + " is busy; waiting for room");
  }
  failures = {};
  const double asked_s = retry_after_s(response.head, std::time(nullptr)).value_or(1);
  // The backoff's jitter keeps requests that were refused together from returning together.
  sleep_for(std::min(asked_s, retry_policy.max_retry_after_s) + backoff_s(retry_policy, 1));
}

void RemoteConnection::wait_for_return(const Response& response, Failures& failures) {
  const std::string what = response.failure ? response.failure->message
                                            : url_ + " is unavailable: " + complaint_of(response);
  std::unique_lock lock(mutex_);
  if (failures.tries++ == 0) failures.answers_before = answers_;
  const bool was_long = response.duration_s > long_try_s;
  was_long ? void(++failures.long_tries) : void(failures.away_s += response.duration_s);

  // One that has never been reached is usually a mistyped URL.
  const bool is_unknown = answers_ == 0 && response.failure;
  const bool is_over =
      failures.away_s >= patience_s_ || failures.long_tries >= max_long_tries ||
      (is_unknown && (was_long || failures.tries >= retry_policy.max_connection_tries));
  if (is_over) {
    if (answers_ != failures.answers_before) throw std::runtime_error(what);
    lock.unlock();
    give_up(what);
  }
  if (!is_unknown && !std::exchange(has_reported_outage_, true)) {
    warn_(fmt::format("{}; trying again for up to {} s", what, patience_s_));
  }
  lock.unlock();
  const double asked_s = retry_after_s(response.head, std::time(nullptr)).value_or(0);
  const double wait_s = std::min(std::max(asked_s, backoff_s(retry_policy, failures.tries)),
                                 patience_s_ - failures.away_s);
  sleep_for(wait_s);
  failures.away_s += wait_s;
}

void RemoteConnection::sleep_for(double seconds) {
  std::unique_lock lock(mutex_);
  if (changed_.wait_for(lock, to_duration(seconds), [&] { return !why_closed_.empty(); })) {
    throw std::runtime_error(why_closed_);
  }
}

void RemoteConnection::give_up(const std::string& reason) {
  close(reason);
  throw std::runtime_error(why_closed());
}

std::string RemoteConnection::complaint_of(const Response& response) const {
  const Json json = parse_response(response.body);
  if (!json.is_object() || !json.contains("error") || !json["error"].is_string()) {
    return fmt::format("HTTP {}", response.head.status);
  }
  return token_.redact(json["error"].get<std::string>());
}

void RemoteConnection::close(const std::string& reason) {
  {
    const std::scoped_lock lock(mutex_);
    if (why_closed_.empty()) why_closed_ = reason;
    changed_.notify_all();
  }
  loop_.post([this] { loop_.cancel_transfers_of(this); });
}

std::string RemoteConnection::why_closed() const {
  const std::scoped_lock lock(mutex_);
  return why_closed_;
}

}  // namespace warpmark
