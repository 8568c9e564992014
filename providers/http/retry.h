#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string_view>

#include "providers/http/http.h"
#include "providers/http/server_error.h"
#include "providers/provider.h"

namespace warpmark {

// The wait after `failed_tries` failures. It doubles each time, less up to a quarter at random so
// that requests which failed together do not return together.
double backoff_s(const RetryPolicy& policy, int failed_tries);

// The whole of `text` as a finite number that is not negative.
std::optional<double> parse_duration(std::string_view text);

// The wait that a response asks for, in retry-after-ms or Retry-After (seconds or a date).
std::optional<double> retry_after_s(const HttpHead& response, std::time_t now);

// What all the requests to one server have shown.
struct ServerHealth {
  void note_answer();

  // Rises whenever the server delivers some of a reply.
  std::uint64_t answers = 0;
  // These three describe the time since it last did.
  std::optional<HttpClock::time_point> failing_since;
  int failing_requests = 0;
  bool was_outage_reported = false;
};

// One request's failures so far.
struct RetryHistory {
  int tries = 0;
  // Less those that an outage or a rate limit excuses.
  int counted_tries = 0;
  int stalled_tries = 0;
  bool has_met_daily_quota = false;
  HttpClock::time_point first_failed_at;
  // ServerHealth::answers at the last failure.
  std::optional<std::uint64_t> answers_seen;
};

struct RetryDecision {
  // Nothing to give up.
  std::optional<double> wait_s;
  bool stops_run = false;
  // For the end of the failure's message.
  std::string remark;
  // The server has been refusing everything for long enough to tell the user.
  bool reports_outage = false;
};

// Records a failed try and says what follows. `was_charged`: the model had begun to write.
RetryDecision decide_retry(const RetryPolicy& policy, const ServerError& error, bool was_charged,
                           HttpClock::time_point now, RetryHistory& history, ServerHealth& health);

}  // namespace warpmark
