#include "providers/http/rate_limit.h"

#include <algorithm>

namespace warpmark {
namespace {

// A timer fires a little late, which would add up to a lower rate than was asked for.
constexpr auto timer_lateness = std::chrono::milliseconds(5);

void add_debt(RateLimit::Time& paid_at, RateLimit::Time now, double seconds) {
  if (paid_at + timer_lateness < now) paid_at = now;
  paid_at = now + to_duration(std::chrono::duration<double>(paid_at - now).count() + seconds);
}

}  // namespace

void RateLimit::tighten(std::optional<double> requests_per_minute,
                        std::optional<double> tokens_per_minute) {
  if (requests_per_minute) {
    seconds_per_request_ = std::max(seconds_per_request_, 60 / *requests_per_minute);
  }
  if (tokens_per_minute) seconds_per_token_ = std::max(seconds_per_token_, 60 / *tokens_per_minute);
}

RateLimit::Time RateLimit::opens_at() const {
  return std::max({requests_paid_at_, tokens_paid_at_, paused_until_});
}

void RateLimit::charge(Time now, double estimated_tokens) {
  add_debt(requests_paid_at_, now, seconds_per_request_);
  settle(now, estimated_tokens);
}

void RateLimit::settle(Time now, double extra_tokens) {
  add_debt(tokens_paid_at_, now, extra_tokens * seconds_per_token_);
}

void RateLimit::pause_until(Time time) { paused_until_ = std::max(paused_until_, time); }

}  // namespace warpmark
