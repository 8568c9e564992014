#pragma once

// Shares out the time of one verdict among its phases, so that a slow one can be told from stored
// runs. Phases nest, and each moment counts for the innermost.

#include <map>
#include <string>

#include "core/support/enum_names.h"
#include "core/support/stopwatch.h"

namespace warpmark {

enum class Phase {
  // Making and ending the judge's CUDA context; or where it is kept, receiving and loading the job.
  opening,
  // Drawing them, and handing them over.
  weights,
  // Drawing inputs, and running the reference for expected values and tolerances.
  reference,
  // Waiting for a runner to start or to end.
  runners,
  // Loading the answer into a runner.
  loading,
  // The answer's calls, with the copies of their operands.
  answer,
  comparing,
  // What else the timed rounds take: their draws, the reference's calls and the L2 flushes.
  timing,
  profiling,
};

template <>
struct EnumNames<Phase> {
  static constexpr std::string_view noun = "phase";
  static constexpr std::array names{"opening", "weights",   "reference", "runners",  "loading",
                                    "answer",  "comparing", "timing",    "profiling"};
};

class PhaseClock {
 public:
  // Time counts for its phase while it lives.
  class [[nodiscard]] Scope {
   public:
    Scope(PhaseClock& clock, Phase phase) : clock_(clock), outer_(clock.change_to(phase)) {}
    ~Scope() { clock_.change_to(outer_); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    PhaseClock& clock_;
    Phase outer_;
  };

  Scope enter(Phase phase) { return {*this, phase}; }

  // So far, by the phases' names. Time outside every scope counts as opening.
  std::map<std::string, double> seconds();

 private:
  // Returns the phase that ends.
  Phase change_to(Phase next);

  Stopwatch clock_;
  double changed_at_us_ = 0;
  Phase current_ = Phase::opening;
  std::array<double, EnumNames<Phase>::names.size()> spent_us_{};
};

}  // namespace warpmark
