#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "providers/http/http_loop.h"
#include "providers/http/rate_limit.h"
#include "providers/http/retry.h"

namespace warpmark {

// What the models of one provider and base URL share: a queue under their rate limit, and what is
// known of the server's health. For the loop's thread only.
class Endpoint {
 public:
  // Sends a request and gives its estimated tokens, or nothing if it is no longer wanted.
  using Send = std::function<std::optional<double>()>;

  explicit Endpoint(HttpLoop& loop) : loop_(loop) {}

  // A retry goes first, having waited its turn once.
  void enqueue(Send send, bool is_retry);
  // See RateLimit::settle.
  void settle(double extra_tokens);

  RateLimit rate_limit;
  ServerHealth health;

 private:
  void send_what_is_due();

  HttpLoop& loop_;
  std::deque<Send> waiting_;
  HttpClock::time_point alarm_ = HttpClock::time_point::max();
};

}  // namespace warpmark
