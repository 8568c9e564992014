#include "evaluator/judge/judge.h"

#include "core/support/hash.h"
#include "core/support/locations.h"
#include "evaluator/judge/profile_rounds.h"
#include "evaluator/judge/series.h"
#include "evaluator/judge/timed_rounds.h"
#include "reference/description.h"
#include "sandbox/sent_problem.h"

namespace warpmark {
namespace {

using RoundPlan = std::vector<std::vector<InputFamily>>;

bool has_room_beside_ending_runner(const Trial& trial) {
  // With much to spare, since the estimate leaves out the operators' workspaces.
  const double needed_bytes = std::max(2 * tensor_bytes_needed(trial.description, trial.settings),
                                       static_cast<double>(trial.device.gpu().memory_bytes) / 2);
  return !trial.description.outputs.empty() &&
         static_cast<double>(trial.device.free_memory_bytes()) >= needed_bytes;
}

Verdict play_rounds(Trial& trial, const RoundPlan& plan, bool may_be_blind) {
  std::optional<Series> series;
  KernelRole role = KernelRole::work;
  try {
    for (std::size_t number = 0; number < plan.size(); ++number) {
      const auto phase = trial.phases.enter(Phase::weights);
      series.reset();
      if (number > 0 && !has_room_beside_ending_runner(trial))
        trial.session.wait_for_ending_runner();
      series.emplace(trial, number, plan[number].front(), number + 1 == plan.size());
      if (number == 0 && may_be_blind) series->oracle().refuse_if_blind(/*seed=*/0);
      for (const InputFamily family : plan[number]) {
        if (auto failure = series->check(family)) return *failure;
      }
      if (number == 0 && trial.settings.protocol == Protocol::strict) {
        role = series->find_role_of_kernels();
      }
      if (role == KernelRole::nothing) {
        return {Status::rule_violation,
                "the output is still right when the answer's own kernels are skipped; at least "
                "part of the work must be done by one"};
      }
    }
    Verdict verdict = play_timed_rounds(trial, *series);
    if (verdict.status == Status::correct && role == KernelRole::passing_on) {
      verdict.token = TokenKernel::library_result;
    }
    if (verdict.status == Status::correct && trial.settings.with_profile) {
      const auto phase = trial.phases.enter(Phase::profiling);
      verdict.profile = std::make_shared<Profile>(play_profile_rounds(trial, *series));
    }
    return verdict;
  } catch (const c10::OutOfMemoryError&) {
    if (!series || !series->has_room_without_runner()) throw;
    return {Status::runtime_error,
            "the answer keeps so much GPU memory between calls that the reference cannot run"};
  }
}

Verdict with_remarks(Verdict verdict, Remarks remarks) {
  verdict.findings = std::move(remarks.warnings);
  verdict.printed = std::move(remarks.printed);
  verdict.loading.weights = remarks.weights_route;
  if (verdict.status == Status::wrong_output && !remarks.missing_weights.empty()) {
    verdict.message +=
        "\nModelNew must give Model's weights the same names and shapes, or create them in the "
        "same order and way. It lacks " +
        remarks.missing_weights;
  }
  return verdict;
}

}  // namespace

std::size_t runners_at_once(const Job& job, const ProblemDescription& problem) {
  if (!cuda_index(job.settings.device)) return 0;
  const std::size_t runners = round_plan(job.settings, problem).size();
  // The estimate leaves out the operators' workspaces.
  constexpr double usable_share = 0.85;
  const double needed_bytes = tensor_bytes_needed(problem, job.settings) +
                              static_cast<double>(1 + runners) * cuda_context_bytes;
  const bool has_room = needed_bytes <= usable_share * static_cast<double>(job.gpu.memory_bytes);
  // The limits on a sent problem are those of one runner.
  return has_room && !is_sent(job.problem) ? runners : 1;
}

bool may_be_blind(const Job& job, const ProblemDescription& problem) {
  const bool is_audited = problem.is_python() ? !problem.twin.empty() : job.problem.level > 0;
  // Without inputs, it is each runner's new weights that tell.
  const bool has_only_weights = !problem.weights.empty() &&
                                std::ranges::all_of(problem.inputs, &TensorDescription::is_scalar);
  return job.settings.protocol == Protocol::strict && job.problem.unscored_reason.empty() &&
         !is_audited && !has_only_weights;
}

std::string reference_key(const Job& job, const Toolchain& toolchain) {
  Settings deciding = job.settings;
  deciding.timeout_s = 0;
  return hash_parts({job.problem.source, toolchain.fingerprint, dump_json(deciding),
                     dump_json(job.gpu), warpmark_version()});
}

Verdict judge_answer(const Job& job, const LoadedProblem& problem,
                     const ProblemDescription& description, PreparedAnswer& answer,
                     const Builder& builder, const Channel& fork_server, DeviceSession& session) {
  const Settings& settings = job.settings;
  const RoundPlan plan = round_plan(settings, description);
  const std::size_t early_runners = runners_at_once(job, description);
  const bool is_warm = session.is_open();
  Device& device = session.open(job, builder, GpuUse::exclusive);
  KnownErrors known_errors(job.cache_folder,
                           hash_parts({problem.id(), reference_key(job, builder.toolchain())}));
  TimeBudget budget{
      .limit = time_limit_for(settings.timeout_s, description),
      .note_progress = [&](bool is_on_device) { session.note_progress(is_on_device); }};
  Remarks remarks;
  CardUse use;
  Verdict verdict;
  {
    const auto fork = [&](std::size_t number) {
      const bool is_early = number < early_runners;
      return std::make_unique<RunnerHandle>(
          fork_server, settings, answer, budget, remarks,
          RunnerPlan{.weights_seed = draw_seed(settings, problem, number, /*draw=*/0),
                     .will_be_timed = number + 1 == plan.size(),
                     .is_python = description.is_python() || settings.has_python_answers,
                     .coarsens_halves =
                         settings.precision == Precision::fp32 && !description.may_have_halves,
                     .starts_cublas = is_early && description.multiplies_matrices,
                     .starts_cudnn = is_early && description.convolves});
    };
    RunnerQueue runners(fork, early_runners);
    // The driver makes one context at a time. A judge that has no libraries to load needs its first
    // runner so soon that the others must not hold that one up.
    runners.fork_up_to(is_warm ? std::min<std::size_t>(1, early_runners) : early_runners);
    problem.use_device(device);
    Trial trial{
        problem, description,      answer, settings,
        runners, session,          device, std::get<task::Evaluate>(job.task).failure_folder,
        budget,  session.phases(), use,    known_errors};
    verdict = play_rounds(trial, plan, may_be_blind(job, description));
  }
  const bool is_correct = verdict.status == Status::correct;
  // By holding memory, an answer can make cuDNN choose a slower plan for the reference.
  const bool is_unspoilt = !device.has_run_out_of_memory();
  if (is_correct && is_unspoilt) known_errors.store();
  // After any other verdict, the card is checked by a new judge.
  const bool shows_no_fault = is_correct || verdict.status == Status::wrong_output ||
                              verdict.status == Status::rule_violation;
  session.end_job(job.may_stay && shows_no_fault && is_unspoilt, use);
  if (cuda_index(settings.device)) verdict.card_use = std::move(use);
  return with_remarks(std::move(verdict), std::move(remarks));
}

}  // namespace warpmark
