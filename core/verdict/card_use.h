#pragma once

// What judging one answer took of a real GPU, and the raw readings behind its timing flags. No
// score depends on it: it is kept so that speed and margins can be worked on from stored runs.

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace warpmark {

struct CardUse {
  // For the card's lock, and then with it.
  double waited_s = 0;
  double held_s = 0;
  // That the same judge had taken before this one. With any, it had no context to make.
  int earlier_jobs = 0;
  // By the names of Phase, in evaluator/judge/phase_clock.h. They add up to held_s, except that the
  // judge of a sent problem also loads it with the lock held.
  std::map<std::string, double> phases_s;

  // The rest is for a correct answer, and from its timed rounds, dropped ones too.

  // The part of held_s that is the answer's own: its median span, times the number of all its
  // calls.
  double answer_s = 0;
  // What the judge's clock shows for a call that does nothing.
  double overhead_us = 0;
  std::vector<double> reference_clock_us;
  // With the overhead.
  std::vector<double> answer_clock_us;
  // What the runner reported, even if the clock overruled it; 0 where records were lost.
  std::vector<double> answer_span_us;
  // How long a tiny kernel of the judge's took before each round, warm-up included.
  std::vector<double> idle_waits_us;

  bool operator==(const CardUse&) const = default;
};

void to_json(nlohmann::json& json, const CardUse& use);
void from_json(const nlohmann::json& json, CardUse& use);

}  // namespace warpmark
