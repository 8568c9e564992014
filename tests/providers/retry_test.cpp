#include "providers/http/retry.h"

#include <gtest/gtest.h>

#include "providers/http/rate_limit.h"

namespace warpmark {
namespace {

std::optional<double> wait_s(const std::map<std::string, std::string>& headers) {
  return retry_after_s({.status = 429, .headers = headers}, /*now=*/60);
}

TEST(Retry, ReadsEachSpellingOfTheWait) {
  EXPECT_EQ(wait_s({{"retry-after", "1.5"}}), 1.5);
  EXPECT_EQ(wait_s({{"retry-after", "9"}, {"retry-after-ms", "250"}}), 0.25);
  EXPECT_EQ(wait_s({{"retry-after", "Thu, 01 Jan 1970 00:01:30 GMT"}}), 30);
  EXPECT_EQ(wait_s({{"retry-after", "Thu, 01 Jan 1970 00:00:30 GMT"}}), 0);
  for (const char* nonsense : {"", "soon", "nan", "inf", "-3"}) {
    EXPECT_EQ(wait_s({{"retry-after", nonsense}}), std::nullopt) << nonsense;
  }
}

TEST(Retry, BackoffDoublesUpToItsLimit) {
  for (const auto& [tries, full_s] : {std::pair{1, 0.5}, {2, 1.0}, {5, 8.0}, {5000, 30.0}}) {
    EXPECT_LE(backoff_s({}, tries), full_s);
    EXPECT_GE(backoff_s({}, tries), 0.75 * full_s);
  }
}

using Kind = ServerError::Kind;

// Fails one request again and again, on a clock that only the waits advance.
struct Failing {
  RetryDecision fail(const ServerError& error, bool was_charged = false) {
    const HttpClock::time_point now(to_duration(elapsed_s));
    RetryDecision decision = decide_retry({}, error, was_charged, now, history, health);
    elapsed_s += decision.wait_s.value_or(0);
    reports += decision.reports_outage ? 1 : 0;
    return decision;
  }
  RetryDecision fail_to_the_end(const ServerError& error, bool was_charged = false) {
    RetryDecision decision = fail(error, was_charged);
    while (decision.wait_s) decision = fail(error, was_charged);
    return decision;
  }

  ServerHealth health;
  RetryHistory history;
  double elapsed_s = 0;
  int reports = 0;
};

TEST(Retry, AServerThatNeverAnsweredGetsFewTries) {
  Failing unreachable;
  EXPECT_TRUE(unreachable.fail_to_the_end({Kind::unreachable}).stops_run);
  EXPECT_EQ(unreachable.history.tries, 3);
  EXPECT_LT(unreachable.elapsed_s, 2);
  Failing busy;
  EXPECT_FALSE(busy.fail_to_the_end({Kind::busy}).stops_run);
  EXPECT_EQ(busy.history.tries, 6);
}

TEST(Retry, AServerThatHasAnsweredGetsTenMinutesAndOneWarning) {
  for (const Kind kind : {Kind::unreachable, Kind::busy, Kind::transient}) {
    Failing failing{{.answers = 1, .failing_requests = kind == Kind::transient ? 2 : 0}};
    EXPECT_TRUE(failing.fail_to_the_end({kind}).stops_run);
    EXPECT_GE(failing.elapsed_s, 600);
    EXPECT_LE(failing.elapsed_s, 631);
    EXPECT_EQ(failing.reports, 1);
  }
}

TEST(Retry, ARateLimitIsRiddenOutForAsLongAsOthersAreAnswered) {
  Failing failing;
  while (failing.elapsed_s < 8 * 3600) {
    failing.health.note_answer();
    ASSERT_TRUE(failing.fail({Kind::busy}).wait_s);
  }
}

TEST(Retry, AnIdleSpellAfterAFailureIsNoOutage) {
  Failing failing{{.answers = 1}};
  failing.fail_to_the_end({Kind::transient});
  failing.history = {};
  failing.elapsed_s += 3600;
  EXPECT_TRUE(failing.fail({Kind::busy}).wait_s);
}

TEST(Retry, ALoneOrChargedFailureIsNoOutage) {
  for (const bool was_charged : {false, true}) {
    Failing failing{{.answers = 1}};
    const Kind kind = was_charged ? Kind::busy : Kind::transient;
    EXPECT_FALSE(failing.fail_to_the_end({kind}, was_charged).stops_run);
    EXPECT_EQ(failing.history.tries, 6);
  }
}

TEST(Retry, OnlyAServerThatHasAnsweredMayAskForMinutes) {
  const ServerError error{.kind = Kind::busy, .retry_after_s = 300};
  EXPECT_TRUE(Failing().fail(error).stops_run);
  EXPECT_EQ(Failing{{.answers = 1}}.fail(error).wait_s, 300);
}

// How long after the start the limit opens.
double opens_after_s(const RateLimit& limit, RateLimit::Time start) {
  return std::chrono::duration<double>(limit.opens_at() - start).count();
}

TEST(RateLimit, SpacesRequestsByTheLowestLimitAndSavesNothingUp) {
  const RateLimit::Time start(std::chrono::hours(1));
  RateLimit limit;
  for (const double requests_per_minute : {60, 30, 120}) limit.tighten(requests_per_minute, {});
  limit.charge(start, 1e6);
  EXPECT_NEAR(opens_after_s(limit, start), 2, 1e-6);
  limit.charge(start + std::chrono::milliseconds(2001), 1e6);
  EXPECT_NEAR(opens_after_s(limit, start), 4, 1e-6);
  limit.charge(start + std::chrono::seconds(100), 1e6);
  EXPECT_NEAR(opens_after_s(limit, start), 102, 1e-6);
}

TEST(RateLimit, CorrectsAnEstimateOfTokens) {
  const RateLimit::Time start(std::chrono::hours(1));
  RateLimit limit;
  limit.tighten({}, 6000);
  limit.charge(start, 3000);
  EXPECT_NEAR(opens_after_s(limit, start), 30, 1e-6);
  limit.settle(start + std::chrono::seconds(1), -2500);
  EXPECT_NEAR(opens_after_s(limit, start), 5, 1e-6);
  limit.settle(start + std::chrono::seconds(10), 700);
  EXPECT_NEAR(opens_after_s(limit, start), 17, 1e-6);
}

}  // namespace
}  // namespace warpmark
