#include "evaluator/supervisor/supervisor.h"

#include <fmt/format.h>
#include <poll.h>

#include <array>

#include "core/problem/problem_description.h"
#include "core/support/errors.h"
#include "core/support/stopwatch.h"
#include "core/support/text.h"
#include "evaluator/judge/gpu_lock.h"
#include "evaluator/supervisor/supervisor_services.h"
#include "profiler/profile_builder.h"
#include "sandbox/folders/scratch_folder.h"
#include "sandbox/machine_fault.h"
#include "sandbox/processes/fork_server.h"

namespace warpmark {
namespace {

constexpr int look_interval_ms = 20;
constexpr double time_interval_s = 0.1;
// For a message to cross, once it has begun to.
constexpr double message_timeout_s = 10;
constexpr double pause_timeout_s = 30;
constexpr std::size_t max_result_bytes = 4 << 20;
constexpr std::size_t max_error_bytes = 16000;
// An answer's own folder is inside. These are looser and slower than the limits on that one, so
// that an honest judge ends such an answer first.
constexpr FolderLimits scratch_limits{.max_bytes = std::uint64_t{2} << 30, .max_files = 30000};
constexpr double scratch_interval_s = 0.3;

Deadline soon() { return Deadline::after_seconds(message_timeout_s); }

void throw_if_killed(const ExitStatus& status) {
  if (status.was_killed_from_outside()) throw MachineFault("a process was killed from outside");
}

bool is_time(double time_us) { return time_us > 0 && time_us < 1e12; }

// Whether the code that shows and scores verdicts can take it.
bool is_well_formed(const Verdict& verdict) {
  if (verdict.status == Status::harness_error) return false;
  if (verdict.profile &&
      !(is_well_formed(verdict.profile->answer) && is_well_formed(verdict.profile->reference))) {
    return false;
  }
  if (!verdict.timing) return verdict.status != Status::correct && !verdict.work;
  const auto are_times = [](const auto& samples) {
    return !samples.empty() && std::ranges::all_of(samples, is_time);
  };
  const auto interval = verdict.timing->estimated_interval.value_or(Interval{1, 1});
  const bool is_estimate = verdict.timing->source == TimingSource::estimate;
  return is_time(interval.low) && is_time(interval.high) &&
         is_estimate == verdict.work.has_value() &&
         are_times(verdict.timing->reference_samples_us) &&
         are_times(verdict.timing->answer_samples_us);
}

// Stands between a judge and its runner's lifeline, since a judge could stall the fork server.
struct RelayedRunner {
  RelayedRunner(const Channel& fork_server, const Json& bounds, Message request)
      : lifeline(std::move(request.descriptors.at(lifeline_slot))),
        process(fork_server, supervised_role) {
    process.channel().send(
        bounds,
        {request.descriptors[channel_slot].number(), request.descriptors[output_slot].number()},
        soon());
  }

  Channel lifeline;
  ForkedChild process;
  bool is_paused = false;
  WorkClock work;
};

// A judge says that the machine has failed. Its problem can make it say so.
struct ClaimedFault : UsageError {
  using UsageError::UsageError;
};

class Supervision {
 public:
  Supervision(const Job& job, const Channel& fork_server, const SentProblemLimits& limits,
              bool has_gpu)
      : job_(job),
        fork_server_(fork_server),
        limits_(limits),
        folder_(job.cache_folder),
        workspace_{folder_.path()},
        bounds_({{"workspace", workspace_.root}, {"has_gpu", has_gpu}}),
        services_(job, workspace_),
        judge_(fork_server, supervised_role) {}

  JobResult run() {
    const Channel requests = start_judge();
    while (true) {
      std::array<pollfd, 3> watched{{{judge_.channel().descriptor(), POLLIN},
                                     {requests.descriptor(), POLLIN},
                                     {runner_ ? runner_->lifeline.descriptor() : -1, POLLIN}}};
      poll(watched.data(), watched.size(), look_interval_ms);
      if (watched[0].revents != 0) {
        if (auto result = hear_judge()) return std::move(*result);
      } else if (watched[2].revents != 0) {
        relay_order();
      } else if (watched[1].revents != 0) {
        start_runner(requests);
      }
      if (runner_) report_exit();
      check_scratch();
      if (next_time_look_.has_passed()) count_time();
      check_time();
    }
  }

 private:
  std::string describe(const std::string& deed) const {
    return fmt::format("problem {} {}", job_.problem.id, deed);
  }

  [[noreturn]] void blame(const std::string& deed) const { throw UsageError(describe(deed)); }

  [[noreturn]] void blame_end() const {
    const auto status = judge_.wait(Deadline::after_seconds(5));
    if (!status) blame("disturbs the process that runs it");
    throw_if_killed(*status);
    const std::string printed = printable(trim(judge_.output().tail(500)));
    blame(fmt::format("ends the process that runs it, which {}{}{}", status->describe(),
                      printed.empty() ? "" : ": ", printed));
  }

  // Nothing of the problem has run until the judge replies, so a failure until then is ours.
  Channel start_judge() const {
    std::filesystem::create_directory(workspace_.compiled());
    std::filesystem::create_directory(workspace_.scratch());
    Job told = job_;
    told.cache_folder = workspace_.scratch() / "cache";
    told.answer = "";
    // It can write no file of the caller's, and its turn on the GPU is already taken.
    if (told.is<task::Evaluate>()) told.task = task::Evaluate();
    if (told.is<task::Probe>()) told.task = task::Probe();
    told.gpu.uuid = "";
    Json start = bounds_;
    start["job"] = told;
    auto [requests, far_requests] = Channel::make_pair();
    const auto deadline = Deadline::after_seconds(120);
    judge_.channel().send(start, {far_requests.descriptor()}, deadline);
    if (!std::holds_alternative<Message>(judge_.channel().receive(deadline))) {
      if (const auto status = judge_.wait(soon())) throw_if_killed(*status);
      throw std::runtime_error("a confined judge did not start: " + judge_.output().tail(500));
    }
    return std::move(requests);
  }

  // The result, once there is one.
  std::optional<JobResult> hear_judge() {
    const auto received = judge_.channel().receive(soon());
    const auto* message = std::get_if<Message>(&received);
    if (message == nullptr) blame_end();
    const Json& body = message->body;
    try {
      if (!body.contains("service")) return result_in(body);
      const Message reply = services_.serve(body.at("service"), body.at("arguments"));
      std::vector<int> numbers;
      numbers.reserve(reply.descriptors.size());
      for (const FileDescriptor& each : reply.descriptors) numbers.push_back(each.number());
      judge_.channel().send(reply.body, numbers, soon());
      judge_work_.resume();
    } catch (const Json::exception&) {
      blame("disturbs the process that runs it");
    }
    return std::nullopt;
  }

  static std::string error_text(const std::string& text) {
    return printable(truncate_text(text, max_error_bytes));
  }

  JobResult result_in(const Json& body) const {
    if (dump_json(body).size() > max_result_bytes) blame("gives a result that is too large");
    const JobReply reply = decode_reply(body);
    if (const auto* failure = std::get_if<JobFailure>(&reply)) {
      const std::string text = error_text(failure->message);
      if (failure->kind == JobFailure::Kind::usage_error) throw UsageError(text);
      if (failure->kind == JobFailure::Kind::machine_fault)
        throw ClaimedFault(describe("cannot be judged: " + text));
      // It may be ours, but nothing shows that the problem has not caused it.
      blame("cannot be judged: " + text);
    }
    const auto* done = std::get_if<JobDone>(&reply);
    if (done == nullptr || !can_be(done->result)) blame("gives a result that cannot be");
    return done->result;
  }

  bool can_be(const JobResult& result) const {
    if (const auto* verdict = std::get_if<Verdict>(&result)) {
      return job_.is<task::Compile, task::Evaluate, task::Probe>() && is_well_formed(*verdict);
    }
    if (std::holds_alternative<ProblemDescription>(result)) return job_.is<task::Describe>();
    return std::holds_alternative<std::monostate>(result) &&
           job_.is<task::TryProblem, task::Compile>();
  }

  // A judge has one runner at a time.
  void start_runner(const Channel& requests) {
    auto received = requests.receive(soon());
    auto* request = std::get_if<Message>(&received);
    if (request == nullptr) {
      // A judge closes this socket after its last word.
      if (pollfd word{judge_.channel().descriptor(), POLLIN}; poll(&word, 1, 1000) > 0) return;
      blame_end();
    }
    if (request->descriptors.size() != slot_count) blame("disturbs the process that runs it");
    runner_.emplace(fork_server_, bounds_, std::move(*request));
  }

  void relay_order() {
    const auto received = runner_->lifeline.receive(soon());
    const auto* order = std::get_if<Message>(&received);
    if (order == nullptr) return runner_.reset();
    const ForkedChild& process = runner_->process;
    if (order->body == "look") {
      process.look();
    } else {
      runner_->is_paused = order->body == "pause";
      runner_->work.resume();
      if (!runner_->is_paused) return process.resume();
      if (!process.pause(Deadline::after_seconds(pause_timeout_s))) return;
    }
    if (!report_exit()) runner_->lifeline.send(process.news(), {}, soon());
  }

  bool report_exit() {
    const auto status = runner_->process.wait(Deadline::after_seconds(0));
    if (!status) return false;
    throw_if_killed(*status);
    runner_->lifeline.send(runner_->process.news(), {}, soon());
    runner_.reset();
    return true;
  }

  void check_scratch() {
    if (!next_scratch_look_.has_passed()) return;
    const auto excess = find_excess(workspace_.scratch(), scratch_limits);
    if (excess && had_excess_) blame("was ended for " + *excess);
    had_excess_ = excess.has_value();
    next_scratch_look_ = Deadline::after_seconds(scratch_interval_s);
  }

  // While a runner works, its judge only sleeps.
  void count_time() {
    next_time_look_ = Deadline::after_seconds(time_interval_s);
    const bool is_runners_turn = runner_ && !runner_->is_paused;
    if (is_runners_turn) {
      judge_work_.resume();
      const double earlier_s = runner_->work.total_s();
      if (runner_->process.look()) runner_->work.note(runner_->process.activity());
      runners_s_ += runner_->work.total_s() - earlier_s;
    } else if (judge_.look()) {
      judge_work_.note(judge_.activity());
    }
  }

  void check_time() const {
    if (judge_work_.total_s() > limits_.own_s) {
      blame(
          fmt::format("ran for over {} s; try a smaller size or a longer timeout", limits_.own_s));
    }
    if (runners_s_ > limits_.runners_s) {
      blame(fmt::format("kept its answer running for over {} s", limits_.runners_s));
    }
    if (services_.compiling_s() > limits_.compiling_s) {
      blame(fmt::format("and its answer took over {} s to compile", limits_.compiling_s));
    }
  }

  const Job& job_;
  const Channel& fork_server_;
  SentProblemLimits limits_;
  // Before the processes, so that it is removed after they have gone.
  ScratchFolder folder_;
  Workspace workspace_;
  Json bounds_;
  SupervisorServices services_;
  ForkedChild judge_;
  std::optional<RelayedRunner> runner_;
  WorkClock judge_work_;
  double runners_s_ = 0;
  Deadline next_time_look_ = Deadline::after_seconds(time_interval_s);
  Deadline next_scratch_look_ = Deadline::after_seconds(scratch_interval_s);
  bool had_excess_ = false;
};

// A fault of the machine passes, so one that is claimed twice is the problem's.
JobResult run_supervised(const Job& job, const Channel& fork_server,
                         const SentProblemLimits& limits, bool has_gpu) {
  try {
    return Supervision(job, fork_server, limits, has_gpu).run();
  } catch (const ClaimedFault&) {
    return Supervision(job, fork_server, limits, has_gpu).run();
  }
}

}  // namespace

JobResult supervise(const Job& job, const Channel& fork_server, const SentProblemLimits& limits) {
  if (job.is<task::AuditProblem, task::RunReference>()) {
    throw UsageError("a problem that was sent can only be described, tried and judged");
  }
  const bool is_evaluation = job.is<task::Evaluate>();
  const bool needs_gpu =
      cuda_index(job.settings.device) && job.is<task::Evaluate, task::TryProblem>();
  if (!needs_gpu) return run_supervised(job, fork_server, limits, /*has_gpu=*/false);

  // A judge that can open the GPU must have the turn for all its life. So another goes first,
  // without either, and leaves what is slow in the cache.
  Job first = job;
  first.task = is_evaluation ? Task(task::Compile()) : task::Describe();
  JobResult failure = run_supervised(first, fork_server, limits, /*has_gpu=*/false);
  if (std::holds_alternative<Verdict>(failure)) return failure;
  const Stopwatch since_asking;
  const auto turn = take_gpu_turn(job.gpu.uuid, is_evaluation ? GpuUse::exclusive : GpuUse::shared);
  const double waited_s = since_asking.elapsed_us() / 1e6;
  JobResult result = run_supervised(job, fork_server, limits, /*has_gpu=*/true);
  if (auto* verdict = std::get_if<Verdict>(&result); verdict != nullptr && verdict->card_use) {
    verdict->card_use->waited_s = waited_s;
    verdict->card_use->held_s = since_asking.elapsed_us() / 1e6 - waited_s;
  }
  return result;
}

}  // namespace warpmark
