#include "evaluator/judge/probe.h"

#include <fmt/format.h>

#include "core/support/files.h"
#include "core/support/hash.h"
#include "core/support/text.h"
#include "evaluator/judge/profile_rounds.h"
#include "evaluator/judge/runner_handle.h"
#include "evaluator/judge/series.h"
#include "evaluator/runner/estimated_timing.h"
#include "profiler/diagnosis.h"
#include "profiler/estimate_timer.h"
#include "reference/drawing.h"

namespace warpmark {
namespace {

// For its host code, and as much for sampling its launches.
constexpr double probe_timeout_s = 20;

Verdict cannot_tell(std::string reason) { return {Status::unsupported, std::move(reason)}; }

// Lengths and tables decide how much work there is, so those that are held whole are really drawn.
bool is_drawn(const Input& input) {
  const auto bytes = c10::multiply_integers(input.shape) * c10::elementSize(input.dtype);
  return input.classes && bytes <= emulator::max_solid_bytes;
}

// By name: the value of each plain number, and the elements of each drawn tensor.
Json known_values(const LoadedProblem& problem, const Job& job,
                  const std::function<Device&()>& open_device) {
  Json values = Json::object();
  const auto& inputs = problem.declaration().inputs();
  if (std::ranges::any_of(inputs, is_drawn)) problem.use_device(open_device());
  for (const Input& input : inputs) {
    if (input.scalar) values[input.name] = *input.scalar;
    if (!is_drawn(input)) continue;
    const std::uint64_t seed = derive_seed(job.settings.seed, "probed " + input.name);
    const at::Tensor drawn =
        draw_input(problem, input, InputFamily::normal, seed).to(at::kLong).cpu();
    const auto* first = static_cast<const std::int64_t*>(drawn.const_data_ptr());
    values[input.name] = std::vector(first, first + drawn.numel());
  }
  return values;
}

std::vector<CallStep> reference_steps(const LoadedProblem& problem,
                                      const ProblemDescription& description, Protocol protocol) {
  std::vector<CallStep> steps;
  for (OperatorWork& work : problem.operators()) steps.emplace_back(std::move(work));
  if (protocol == Protocol::strict && description.strided_output_bytes > 0) {
    steps.emplace_back(
        OperatorWork{.name = "aten::copy_",
                     .bytes = 2 * static_cast<std::int64_t>(description.strided_output_bytes),
                     .plan = {.kind = OperatorKind::gather}});
  }
  return steps;
}

class Probe {
 public:
  Probe(const Job& job, const LoadedProblem& problem, const ProblemDescription& description,
        PreparedAnswer& answer, const Channel& fork_server)
      : job_(job),
        description_(description),
        answer_(answer),
        conditions_(conditions_for(job.gpu, job.settings.protocol, description.is_python())),
        runner_(fork_server, job.settings, answer, budget_, remarks_,
                RunnerPlan{.is_python = description.is_python() || job.settings.has_python_answers,
                           .is_probe = true,
                           .reports_steps = !std::get<task::Probe>(job.task).steps_file.empty()}),
        reference_(reference_steps(problem, description, job.settings.protocol)) {}

  Verdict run(const Json& values) {
    runner_.start(
        {{"weights", description_.weights}, {"inputs", description_.inputs}, {"values", values}});
    if (const auto failure = runner_.load(/*weight_bytes=*/0))
      return as_held_against_answer(*failure);
    // What an answer prepares in its first call is not timed on a GPU either.
    auto called = runner_.call(CallKind::warm_up);
    if (called.index() == 0) called = runner_.call(CallKind::timed);
    if (const auto* failure = std::get_if<Verdict>(&called))
      return as_held_against_answer(*failure);
    const CallReport& report = std::get<CallReport>(called);
    if (auto fault = find_fault(report)) {
      return report.may_steer_by_values ? excused_by_steering(*fault) : *fault;
    }

    TimedRound round{measurement_of(reference_, conditions_), report.time};
    if (needs_second_round(round)) {
      const auto again = runner_.call(CallKind::timed);
      if (const auto* second = std::get_if<CallReport>(&again)) {
        round = faster_sides_of(round, {round.reference, second->time});
      }
    }
    Verdict verdict{Status::correct};
    add_estimate(verdict, round, description_, job_.settings, job_.gpu);
    verdict.token =
        token_by_work(report.library_work, reference_operators(), total_bytes(description_.inputs));
    if (job_.settings.with_profile) verdict.profile = std::make_shared<Profile>(profile());
    if (!std::get<task::Probe>(job_.task).steps_file.empty()) save_steps(report);
    return verdict;
  }

 private:
  Verdict as_held_against_answer(const Verdict& failure) const {
    if (runner_.has_reported_failure()) return failure;
    if (budget_.spent.emulation_s > probe_timeout_s)
      return cannot_tell("it has too many launches to sample");
    if (failure.status == Status::unsupported) return failure;
    return cannot_tell(
        "its host code needs real values, or too much time or memory without them: " +
        std::string(first_line(failure.message)));
  }

  std::optional<Verdict> find_fault(const CallReport& report) const {
    if (auto mismatch = describe_wrong_form(report.outputs, description_.outputs)) {
      return Verdict{Status::wrong_output, std::move(*mismatch)};
    }
    if (!report.unwritten_output.empty())
      return Verdict{Status::wrong_output, report.unwritten_output};
    if (job_.settings.protocol == Protocol::strict && report.launches < 1) {
      return Verdict{Status::rule_violation, no_launch_message};
    }
    // Where the reference comes near the limit too, the answer is not to blame.
    const auto memory_bytes = static_cast<double>(job_.gpu.memory_bytes);
    if (report.peak_bytes > memory_bytes && 2 * description_.tensor_bytes() < memory_bytes) {
      return Verdict{Status::runtime_error,
                     fmt::format("forward needs {:.0f} GiB of GPU memory, and the {} has {:.0f}",
                                 report.peak_bytes / 0x1p30, job_.gpu.name, memory_bytes / 0x1p30)};
    }
    return std::nullopt;
  }

  std::vector<OperatorWork> reference_operators() const {
    std::vector<OperatorWork> operators;
    operators.reserve(reference_.size());
    for (const CallStep& step : reference_) operators.push_back(std::get<OperatorWork>(step));
    return operators;
  }

  Profile profile() {
    Profile profile{
        .counter_source = CounterSource::emulator,
        .reference = profile_of(reference_, conditions_),
        .roofline = roofline_of(operand_bytes(description_), reference_operators(), job_.gpu)};
    const auto called = runner_.call(CallKind::profiled);
    if (const auto* report = std::get_if<CallReport>(&called);
        report != nullptr && report->profile) {
      profile.answer = *report->profile;
    } else {
      profile.notes.emplace_back("the answer has no profile: it fails when it is called again");
    }
    diagnose(profile, answer_.kernels(), job_.gpu);
    return profile;
  }

  void save_steps(const CallReport& report) const {
    Json reference = Json::array();
    for (const CallStep& step : reference_) reference.push_back(step_json(step));
    write_file(std::get<task::Probe>(job_.task).steps_file,
               dump_json({{"reference", reference}, {"answer", report.steps}}));
  }

  const Job& job_;
  const ProblemDescription& description_;
  PreparedAnswer& answer_;
  EstimateConditions conditions_;
  TimeBudget budget_{.limit = {probe_timeout_s, probe_timeout_s}};
  Remarks remarks_;
  RunnerHandle runner_;
  std::vector<CallStep> reference_;
};

}  // namespace

Verdict probe_answer(const Job& job, const LoadedProblem& problem,
                     const ProblemDescription& description, PreparedAnswer& answer,
                     const Channel& fork_server, const std::function<Device&()>& open_device) {
  if (description.outputs.empty()) {
    return cannot_tell("the reference's work cannot be told without values: " +
                       description.why_no_outputs);
  }
  return Probe(job, problem, description, answer, fork_server)
      .run(known_values(problem, job, open_device));
}

}  // namespace warpmark
