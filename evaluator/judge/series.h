#pragma once

#include <filesystem>
#include <optional>
#include <variant>

#include "evaluator/judge/device_session.h"
#include "evaluator/judge/runner_queue.h"
#include "evaluator/runner/tensor_exchange.h"
#include "profiler/cold_cache.h"
#include "reference/oracle.h"

namespace warpmark {

// What the rounds of all runners share.
struct Trial {
  const LoadedProblem& problem;
  const ProblemDescription& description;
  PreparedAnswer& answer;
  const Settings& settings;
  RunnerQueue& runners;
  DeviceSession& session;
  Device& device;
  // Gets the tensors of a round that fails; may be empty.
  std::filesystem::path failure_folder;
  const TimeBudget& budget;
  PhaseClock& phases;
  CardUse& card_use;
  KnownErrors& known_errors;
  // The worst so far, over the untimed strict rounds.
  std::optional<Accuracy> accuracy;
  // So far, without those in which the answer's launches were skipped.
  int calls = 0;
  // Of each call that was watched.
  std::vector<LibraryWork> library_work;
};

// The seed of one of a runner's draws, which count from 0. The first is of its weights.
std::uint64_t draw_seed(const Settings& settings, const LoadedProblem& problem, std::size_t runner,
                        int draw);

// Nothing if they have the same shapes and types.
std::optional<std::string> describe_wrong_form(const std::vector<TensorDescription>& actual,
                                               const std::vector<TensorDescription>& expected);

// A call of the answer that came to an end.
struct Call {
  CallReport report;
  // Copied as the clock stopped. Empty unless they have the expected shapes and types.
  Tensors outputs;
};

// What is left undone when an answer's launches are skipped, from least to most.
enum class KernelRole { nothing, passing_on, work };

// The rounds of one runner. Its weights stay fixed, so that an answer may prepare them once.
class Series {
 public:
  Series(Trial& trial, std::size_t number, InputFamily first_family, bool will_be_timed);
  // Its runner is killed, and left for the session to wait for.
  ~Series();
  Series(const Series&) = delete;
  Series& operator=(const Series&) = delete;

  // An untimed round. Nothing if the answer passes.
  std::optional<Verdict> check(InputFamily family);

  // Calls the answer with its launches skipped. That may leave it in any state, so no round can
  // follow.
  KernelRole find_role_of_kernels();

  // After the judge has run out of GPU memory: whether it has enough once the runner is gone.
  bool has_room_without_runner();

  // For timed rounds, which use the family and tolerances of the last untimed one.
  const Oracle& oracle() const { return oracle_; }
  const Expectation& calibration() const { return calibration_; }
  InputFamily family() const { return family_; }
  TimingSource timing_source() const { return runner_->timing_source(); }
  double overhead_us() const { return overhead_us_; }
  // What a call moves if it reads each operand that matters, and writes each output, once.
  double traffic_bytes() const;
  std::uint64_t next_seed();
  // No round can follow.
  void end_runner();
  // Has the runner give up the GPU memory that it has cached, for a float64 run.
  std::optional<Verdict> make_room() { return runner_->release_cached_memory(); }
  std::variant<Call, Verdict> call(const Tensors& inputs, CallKind kind,
                                   ColdCache* cache = nullptr);
  // The errors of a call that passes, or else the verdict.
  std::variant<Accuracy, Verdict> judge_call(const Call& call,
                                             const Expectation& expectation) const;

 private:
  std::optional<Verdict> start_runner(const Expectation& expectation);
  double rehearse_us();
  std::variant<Call, Verdict> clocked_call(CallKind kind);
  std::optional<std::string> find_changed_operand(const Expectation& expectation) const;
  // A line for the verdict's message, which a full disk must not cost.
  std::string save_failure(const Tensors& inputs, const Tensors& actual,
                           const Tensors& expected) const;

  Trial& trial_;
  std::size_t number_;
  bool will_be_timed_;
  int draws_ = 0;
  int calls_ = 0;
  double overhead_us_ = 0;
  Oracle oracle_;
  InputFamily family_;
  Expectation calibration_;
  TensorExchange weights_;
  TensorExchange inputs_;
  std::optional<TensorExchange> outputs_;
  // Last, so that it is ended before the memory that it has open is freed.
  std::unique_ptr<RunnerHandle> runner_;
};

}  // namespace warpmark
