#pragma once

#include <optional>

#include "providers/http/http.h"

namespace warpmark {

// Spaces requests evenly, with no burst: providers enforce a minute's limit over shorter spans.
class RateLimit {
 public:
  using Time = HttpClock::time_point;

  // The lowest limits that were ever given hold.
  void tighten(std::optional<double> requests_per_minute, std::optional<double> tokens_per_minute);

  // When the next request may start.
  Time opens_at() const;

  void charge(Time now, double estimated_tokens);
  // `extra_tokens` is what a request turned out to use beyond its estimate; less is negative.
  void settle(Time now, double extra_tokens);
  void pause_until(Time time);

 private:
  double seconds_per_request_ = 0;
  double seconds_per_token_ = 0;
  Time requests_paid_at_;
  Time tokens_paid_at_;
  Time paused_until_;
};

}  // namespace warpmark
