#pragma once

// Runs small enough to score by hand.

#include "results/score/score.h"

namespace warpmark {

inline RunSpec spec_of(int samples, std::vector<RunProblem> problems) {
  return {.name = "trial",
          .model = "dir:answers",
          .samples = samples,
          .device_info = {.gpu = {.name = "H100"}},
          .problems = std::move(problems)};
}

inline Outcome correct(const std::string& id, double speedup,
                       TimingSource source = TimingSource::estimate) {
  return {id, Status::correct, speedup, source};
}

inline Outcome at(int sample, int turn, Outcome outcome) {
  outcome.sample = sample;
  outcome.turn = turn;
  return outcome;
}

// Eight attempts: three correct, one wrong and four whose result is unknown.
inline RunScore unfinished_run() {
  return score_outcomes(spec_of(2, {{"1/1", 1}, {"1/2", 1}, {"2/1", 2}, {"2/2", 2}}),
                        {correct("1/1", 3),
                         at(1, 0, correct("1/1", 1.5)),
                         correct("1/2", 0.5),
                         at(1, 0, {"1/2", Status::wrong_output}),
                         {"2/1", Status::provider_error},
                         at(1, 0, {"2/1", Status::harness_error}),
                         {"2/2", Status::unsupported}});
}

}  // namespace warpmark
