#pragma once

// The result of judging one answer. It is a plain value, since it crosses from a judge process to
// the command line as JSON, and from there to the database, the service's clients and the model. An
// answer's failure is a Status here, and never an exception.

#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/support/enum_names.h"
#include "core/support/statistics.h"
#include "core/verdict/card_use.h"
#include "core/verdict/finding.h"
#include "core/verdict/work_summary.h"

namespace warpmark {

enum class Status {
  correct,
  wrong_output,
  compile_error,
  runtime_error,
  timeout,
  no_answer,
  rule_violation,
  provider_error,
  harness_error,
  unsupported,
};

template <>
struct EnumNames<Status> {
  static constexpr std::string_view noun = "status";
  static constexpr std::array names{
      "correct",   "wrong_output",   "compile_error",  "runtime_error", "timeout",
      "no_answer", "rule_violation", "provider_error", "harness_error", "unsupported"};
};

// Not the model's doing: the run is incomplete, and running it again retries the attempt.
constexpr bool is_retried(Status status) {
  return status == Status::provider_error || status == Status::harness_error;
}

// `imported` is a time that another harness recorded.
enum class TimingSource { cupti, events, clock, estimate, imported };

template <>
struct EnumNames<TimingSource> {
  static constexpr std::string_view noun = "timing source";
  static constexpr std::array names{"cupti", "events", "clock", "estimate", "imported"};
};

// Reasons to doubt a time. The answer scores all the same.
enum class TimingFlag { clock_disagrees, records_lost, below_roofline, throttled, gpu_shared };

template <>
struct EnumNames<TimingFlag> {
  static constexpr std::string_view noun = "timing flag";
  static constexpr std::array names{"clock_disagrees", "records_lost", "below_roofline",
                                    "throttled", "gpu_shared"};
};

// Sample i of each side comes from the same round. Both lists are non-empty and positive.
struct Timing {
  TimingSource source = TimingSource::estimate;
  std::vector<double> reference_samples_us;
  std::vector<double> answer_samples_us;
  std::set<TimingFlag> flags;
  // Of the answer's device time. Events cannot tell.
  std::optional<double> own_kernel_share;
  // Of an estimated speedup, except at the small size.
  std::optional<Interval> estimated_interval;

  // An estimate at the small size mostly counts launches, and says nothing of which side is faster.
  bool tells_speed() const { return source != TimingSource::estimate || estimated_interval; }
  double reference_us() const;
  double answer_us() const;
  // The median over the rounds. Its interval is the estimated one, or else a 95% one where there
  // are enough rounds.
  double speedup() const;
  std::optional<Interval> speedup_interval() const;
  bool operator==(const Timing&) const = default;
};

// Relative errors against float64, as the strict rule measures them.
struct Accuracy {
  double rms_error = 0;
  double max_error = 0;
  double reference_rms_error = 0;
  double reference_max_error = 0;

  bool operator==(const Accuracy&) const = default;
};

// How the reference's weights reached a Python answer's ModelNew.
enum class WeightsRoute { name, seed };

template <>
struct EnumNames<WeightsRoute> {
  static constexpr std::string_view noun = "route of weights";
  static constexpr std::array names{"name", "seed"};
};

// How an answer was loaded, where there is more than one way.
struct Loading {
  // Nothing for a C++ answer, and for a problem without weights.
  std::optional<WeightsRoute> weights;
  // Why nvcc compiled it in place of NVRTC, such as "Thrust". Empty if it did not.
  std::string nvcc_reason;

  bool operator==(const Loading&) const = default;
};

// Why a correct answer's kernels count as a token.
enum class TokenKernel { library_work, library_result, host_work };

template <>
struct EnumNames<TokenKernel> {
  static constexpr std::string_view noun = "kind of token";
  static constexpr std::array names{"library_work", "library_result", "host_work"};
};

// A sentence for the model as much as for a person.
std::string explain(TokenKernel token);

// What an answer got at one of several shapes.
struct CaseResult {
  // Those that set it apart from the other cases.
  std::map<std::string, std::int64_t> dims;
  Status status = Status::harness_error;
  std::optional<double> speedup;
  // No prompt showed it, and no feedback does.
  bool is_unseen = false;

  bool operator==(const CaseResult&) const = default;
};

struct Profile;

struct Verdict {
  Status status = Status::harness_error;
  // Written for the model as much as for a person: it says what to change.
  std::string message;
  // For a correct answer. If that has none, the message says why.
  std::optional<Timing> timing;
  // For a correct answer under `strict`: the worst over the untimed rounds.
  std::optional<Accuracy> accuracy;
  // The compilers' errors, which the message lists too, and the warnings.
  std::vector<Finding> findings;
  // What the answer's kernels and host code printed, in the last call that printed anything.
  std::string printed;
  // For a correct answer, if the settings ask for it. Defined in core/verdict/profile.h.
  std::shared_ptr<const Profile> profile;
  Loading loading;
  // If it ran on a real GPU. Two verdicts may be equal though this differs.
  std::optional<CardUse> card_use;
  // Comes from a judge with an estimate, and goes no further than the Worker.
  std::optional<WorkSummary> work;
  // Likewise. A probe is `unsupported` because of a fault that real values might not cause.
  bool is_excused_fault = false;
  // For a correct answer, if its kernels do none of the work that counts.
  std::optional<TokenKernel> token;
  // Empty unless the settings ask for several shapes.
  std::vector<CaseResult> cases;

  // The texts of the findings that are warnings.
  std::vector<std::string> warnings() const;
  // Whether it is right at every unseen shape that could be decided. Nothing if there was none.
  std::optional<bool> generalises() const;
  bool operator==(const Verdict& other) const;
};

void to_json(nlohmann::json& json, const Accuracy& accuracy);
void from_json(const nlohmann::json& json, Accuracy& accuracy);
void to_json(nlohmann::json& json, const CaseResult& result);
void from_json(const nlohmann::json& json, CaseResult& result);
void to_json(nlohmann::json& json, const Verdict& verdict);
void from_json(const nlohmann::json& json, Verdict& verdict);

}  // namespace warpmark
