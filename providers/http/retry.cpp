#include "providers/http/retry.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <random>
#include <utility>

namespace warpmark {
namespace {

using Kind = ServerError::Kind;

// One or two requests may fail for what they hold. More, with no answer between, is an outage.
constexpr int min_outage_requests = 3;
constexpr double unreported_outage_s = 5;

RetryDecision stop_run(std::string remark = "") {
  return {.stops_run = true, .remark = std::move(remark)};
}

// Returns the seconds for which both the server and this request have been failing. The server's
// time alone would include hours in which nothing was asked of it.
double note_failure(HttpClock::time_point now, RetryHistory& history, ServerHealth& health) {
  if (std::exchange(history.answers_seen, health.answers) != health.answers) {
    ++health.failing_requests;
  }
  if (!health.failing_since) health.failing_since = now;
  const auto since = std::max(*health.failing_since, history.first_failed_at);
  return std::chrono::duration<double>(now - since).count();
}

bool is_outage(Kind kind, const ServerHealth& health) {
  return health.answers > 0 &&
         (kind == Kind::unreachable || kind == Kind::busy ||
          (kind == Kind::transient && health.failing_requests >= min_outage_requests));
}

bool has_tries_left(const RetryPolicy& policy, Kind kind, RetryHistory& history) {
  if (kind == Kind::stalled && ++history.stalled_tries >= policy.max_stalled_tries) return false;
  return ++history.counted_tries <
         (kind == Kind::unreachable ? policy.max_connection_tries : policy.max_tries);
}

}  // namespace

std::optional<double> parse_duration(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  if (!std::isfinite(value) || value < 0) return std::nullopt;
  return value;
}

double backoff_s(const RetryPolicy& policy, int failed_tries) {
  thread_local std::minstd_rand random(std::random_device{}());
  const double jitter = std::uniform_real_distribution(0.75, 1.0)(random);
  return std::min(std::ldexp(policy.first_delay_s, failed_tries - 1), policy.max_delay_s) * jitter;
}

std::optional<double> retry_after_s(const HttpHead& response, std::time_t now) {
  const auto& headers = response.headers;
  if (const auto header = headers.find("retry-after-ms"); header != headers.end()) {
    if (const auto wait_ms = parse_duration(header->second)) return *wait_ms / 1000;
  }
  const auto header = headers.find("retry-after");
  if (header == headers.end()) return std::nullopt;
  if (const auto wait_s = parse_duration(header->second)) return wait_s;
  const std::time_t date = curl_getdate(header->second.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::max(std::difftime(date, now), 0.0);
}

void ServerHealth::note_answer() { *this = {.answers = answers + 1}; }

RetryDecision decide_retry(const RetryPolicy& policy, const ServerError& error, bool was_charged,
                           HttpClock::time_point now, RetryHistory& history, ServerHealth& health) {
  if (++history.tries == 1) history.first_failed_at = now;
  const Kind kind = error.kind;
  if (kind == Kind::rejected) return {};
  if (kind == Kind::bad_key || kind == Kind::not_found || kind == Kind::fatal) return stop_run();
  if (kind == Kind::daily_quota &&
      (std::exchange(history.has_met_daily_quota, true) || !error.retry_after_s)) {
    return stop_run();
  }
  const double asked_s = error.retry_after_s.value_or(0);
  if (asked_s > std::max(policy.max_retry_after_s, health.answers > 0 ? policy.max_outage_s : 0)) {
    return stop_run(fmt::format("; it asks for a wait of {:.0f} s", asked_s));
  }

  RetryDecision retry{.wait_s = std::max(asked_s, backoff_s(policy, history.tries))};
  const double failing_s = note_failure(now, history, health);
  if (!was_charged && is_outage(kind, health)) {
    if (failing_s >= policy.max_outage_s) {
      return stop_run(fmt::format(" (no reply for {:.0f} s)", failing_s));
    }
    retry.reports_outage = failing_s + asked_s >= unreported_outage_s &&
                           !std::exchange(health.was_outage_reported, true);
    return retry;
  }
  if (has_tries_left(policy, kind, history)) return retry;
  return {.stops_run = kind == Kind::unreachable,
          .remark = history.tries > 1 ? fmt::format(" (tried {} times)", history.tries) : ""};
}

}  // namespace warpmark
