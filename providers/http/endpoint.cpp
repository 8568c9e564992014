#include "providers/http/endpoint.h"

#include <utility>

namespace warpmark {

void Endpoint::enqueue(Send send, bool is_retry) {
  waiting_.insert(is_retry ? waiting_.begin() : waiting_.end(), std::move(send));
  send_what_is_due();
}

void Endpoint::settle(double extra_tokens) {
  rate_limit.settle(HttpClock::now(), extra_tokens);
  send_what_is_due();
}

void Endpoint::send_what_is_due() {
  while (!waiting_.empty() && rate_limit.opens_at() <= HttpClock::now()) {
    const Send send = std::move(waiting_.front());
    waiting_.pop_front();
    if (const auto tokens = send()) rate_limit.charge(HttpClock::now(), *tokens);
  }
  if (waiting_.empty() || alarm_ <= rate_limit.opens_at()) return;
  alarm_ = rate_limit.opens_at();
  loop_.run_at(alarm_, [this, time = alarm_] {
    if (time == alarm_) alarm_ = HttpClock::time_point::max();
    send_what_is_due();
  });
}

}  // namespace warpmark
