#include "harness/judging/worker.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "core/support/locations.h"
#include "core/support/nvcc_location.h"
#include "core/support/text.h"
#include "harness/judging/cases.h"
#include "harness/judging/several_shapes.h"
#include "harness/support/warning.h"
#include "sandbox/folders/cache_limit.h"
#include "sandbox/machine_fault.h"
#include "sandbox/processes/fork_server.h"
#include "sandbox/sent_problem.h"

namespace warpmark {
namespace {

constexpr const char* cpp_worker = "warpmark-worker";

// Compilers and answers have limits of their own. This one is for a judge that gives no sign of
// life, as when its reference hangs.
constexpr double judge_allowance_s = 3600;
// One hang may be an answer's doing, and end with its process.
constexpr int hangs_of_a_lost_card = 2;

// With the pauses, that is half a minute for a shortage of memory to pass.
constexpr int max_tries = 20;
constexpr std::chrono::milliseconds first_pause(10);
constexpr std::chrono::milliseconds longest_pause(2500);

// Where Transformers keeps its models. Its token is elsewhere.
std::optional<std::string> model_cache_folder() {
  const std::array<std::pair<const char*, const char*>, 4> places{
      {{"HF_HUB_CACHE", ""},
       {"HF_HOME", "/hub"},
       {"XDG_CACHE_HOME", "/huggingface/hub"},
       {"HOME", "/.cache/huggingface/hub"}}};
  for (const auto& [name, suffix] : places) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0')
      return std::filesystem::absolute(value).string() + suffix;
  }
  return std::nullopt;
}

// API keys and all else stay out, since every runner is a copy of the worker.
std::vector<std::string> worker_environment() {
  std::vector<std::string> environment{"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1",
                                       "CUDA_CACHE_DISABLE=1", nvcc_environment()};
  // Or cuBLAS's workspace, which is kept for good, could split a block of gigabytes and pin it.
  environment.emplace_back("PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:256");
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LD_LIBRARY_PATH", "TMPDIR", "HF_HUB_OFFLINE",
        "HF_HUB_DISABLE_XET", "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT", "SSL_CERT_DIR",
        "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "WARPMARK_PACKAGES"}) {
    if (const char* value = std::getenv(name))
      environment.push_back(fmt::format("{}={}", name, value));
  }
  if (const auto folder = model_cache_folder()) environment.push_back("HF_HUB_CACHE=" + *folder);
  return environment;
}

// The code of any other problem could leave something behind that changes the next verdict.
bool is_built_in(const ProblemFile& problem) {
  return language_of(problem.path) == Language::cpp &&
         problem.path.parent_path().parent_path() == shared_path("problems");
}

void warn_unless_it_left(const ForkedChild& judge, const std::optional<JobReply>& reply) {
  std::string failure;
  if (reply) {
    const auto& failed = std::get<JobFailure>(*reply);
    if (failed.kind == JobFailure::Kind::own_error) failure = failed.message;
  } else if (const auto status = judge.wait(Deadline::after_seconds(5));
             status && status->code() != 0) {
    failure = "it " + status->describe();
  }
  if (!failure.empty()) warn("a judge failed, so a new one takes its job: " + failure);
}

[[noreturn]] void throw_end_of(const ForkedChild& judge, const Job& job,
                               const OutputCapture& parent_output) {
  const auto status = judge.wait(Deadline::after_seconds(30));
  const std::string message = fmt::format(
      "the judge{} {}: {}", job.problem.id.empty() ? "" : " of problem " + job.problem.id,
      status ? status->describe() : "has gone",
      trim(judge.output().tail(500) + parent_output.tail(500)));
  // Without a status, its parent has gone too. SIGBUS comes from a library that was cut short.
  if (!status || status->was_killed_from_outside() || status->signal() == SIGBUS)
    throw MachineFault(message);
  throw std::runtime_error(message);
}

// These take a card for seconds at a time. torch.compile, an audit and a sent problem take longer.
bool reports_often(const Job& job) {
  return job.settings.baseline == Baseline::eager &&
         job.is<task::Evaluate, task::TryProblem, task::InspectDevice>();
}

double off_device_allowance_s(const Job& job) {
  // A sent problem's supervisor has limits of its own, which must come first.
  const auto sent = SentProblemLimits::for_timeout(job.settings.timeout_s);
  return judge_allowance_s + (is_sent(job.problem)
                                  ? 2 * (sent.own_s + sent.runners_s + sent.compiling_s)
                                  : job.settings.timeout_s);
}

std::string without_seed(Settings settings) {
  settings.seed = 0;
  return dump_json(settings);
}

std::string absolute_or_empty(const std::filesystem::path& path) {
  return path.empty() ? path : std::filesystem::absolute(path);
}

}  // namespace

// One warm parent.
class Worker::Parent {
 public:
  explicit Parent(const char* program) : Parent(program, Channel::make_pair()) {}
  Parent(const Parent&) = delete;
  Parent& operator=(const Parent&) = delete;
  ~Parent() {
    keepers_.clear();
    dismiss();
    // If it does not collect its children and leave, it is killed.
    process_.wait(Deadline::after_seconds(10));
  }

  const Channel& requests() const { return requests_; }
  const OutputCapture& output() const { return output_; }
  bool has_ended() { return process_.wait(Deadline::after_seconds(0)).has_value(); }
  // Closing would not do, since each judge has a copy of the socket.
  void dismiss() const { shutdown(requests_.descriptor(), SHUT_RDWR); }

  // From now on, and for as long as this lives.
  void keep_open(const std::string& card) const {
    const std::scoped_lock lock(keepers_mutex_);
    const auto [keeper, is_new] = keepers_.try_emplace(card, requests_, keeper_role);
    if (is_new) keeper->second.channel().send(card);
  }

 private:
  Parent(const char* program, std::pair<Channel, Channel> ends)
      : requests_(std::move(ends.first)),
        process_({.arguments = {helper_program(program)},
                  .environment = worker_environment(),
                  .output = output_.descriptor(),
                  .passed = ends.second.descriptor()}) {}

  OutputCapture output_;
  Channel requests_;
  Process process_;
  mutable std::mutex keepers_mutex_;
  mutable std::map<std::string, ForkedChild> keepers_;
};

Worker::Worker(KeptJudges kept, SilenceLimit silence)
    : cache_(cache_folder()), kept_(kept), silence_(silence) {
  // Refuses a bad one before any work is done.
  cache_limit_bytes();
}

Worker::~Worker() = default;

std::shared_ptr<const Worker::Parent> Worker::parent_for(Language language) const {
  const std::scoped_lock lock(mutex_);
  if (is_abandoned_) throw std::runtime_error("judging was stopped");
  if (language == Language::python) require_python();
  auto& parent = parents_[language];
  // A server must outlive one that was killed, as for want of memory.
  if (!parent || parent->has_ended()) {
    const char* program = language == Language::python ? python_worker : cpp_worker;
    parent = std::make_shared<Parent>(program);
  }
  return parent;
}

std::unique_ptr<ForkedChild> Worker::take_idle_judge(const Settings& settings) const {
  const std::scoped_lock lock(mutex_);
  const auto idle = idle_judges_.find(settings.device);
  if (idle == idle_judges_.end() || idle->second.settings != without_seed(settings)) return nullptr;
  return std::move(idle_judges_.extract(idle).mapped().process);
}

void Worker::keep_idle_judge(const Settings& settings, std::unique_ptr<ForkedChild> judge) const {
  IdleJudge idle{without_seed(settings), std::move(judge)};
  const std::scoped_lock lock(mutex_);
  // The one before it is waited for once the lock is free.
  std::swap(idle_judges_[settings.device], idle);
}

JobResult Worker::perform(Job job) const {
  job.cache_folder = cache_;
  if (job.settings.size == Size::probed) job.settings.size = Size::small;
  job.may_stay = job.is<task::Evaluate, task::TryProblem>() &&
                 (cuda_index(job.settings.device) || kept_ == KeptJudges::everywhere) &&
                 is_built_in(job.problem);
  auto pause = first_pause;
  for (int tries = 1;; ++tries) {
    try {
      return perform_once(job);
    } catch (const MachineFault&) {
      if (tries == max_tries) throw;
    }
    std::this_thread::sleep_for(std::exchange(pause, std::min(2 * pause, longest_pause)));
  }
}

JobResult Worker::perform_once(const Job& job) const {
  const auto parent = parent_for(answer_language(job.problem.language(), job.settings));
  // A problem is described for a card on machines that have none, too.
  if (cuda_index(job.settings.device) && !job.is<task::Describe>()) {
    parent->keep_open(job.settings.device);
  }
  std::unique_ptr<ForkedChild> judge = job.may_stay ? take_idle_judge(job.settings) : nullptr;
  std::optional<JobReply> reply = judge ? reply_of(*judge, job, *parent) : std::nullopt;
  // It may have just left. And a failure counts only if a new judge has it too.
  if (!reply || !std::holds_alternative<JobDone>(*reply)) {
    if (judge) warn_unless_it_left(*judge, reply);
    judge.reset();
    judge = std::make_unique<ForkedChild>(parent->requests(), judge_role);
    reply = reply_of(*judge, job, *parent);
  }
  if (!reply) throw_end_of(*judge, job, parent->output());
  if (const auto* failure = std::get_if<JobFailure>(&*reply)) failure->raise();
  auto& done = std::get<JobDone>(*reply);
  if (done.stays) keep_idle_judge(job.settings, std::move(judge));
  if (const auto limit_bytes = cache_limit_bytes()) trim_cache_if_due(cache_, *limit_bytes);
  return std::move(done.result);
}

std::optional<JobReply> Worker::reply_of(const ForkedChild& judge, const Job& job,
                                         const Parent& parent) const {
  const std::string& device = job.settings.device;
  const bool is_watched =
      reports_often(job) && (cuda_index(device) || silence_.holds_on_virtual_device);
  if (is_watched) {
    // Another judge would hang too, or wait for the turn that the last one still has.
    const std::scoped_lock lock(mutex_);
    if (hangs_[device] >= hangs_of_a_lost_card) throw std::runtime_error(device + " has hung");
  }

  double allowance_s = off_device_allowance_s(job);
  bool is_on_card = false;
  judge.channel().send(job, {parent.requests().descriptor()}, Deadline::after_seconds(allowance_s));
  while (true) {
    auto received = judge.channel().receive(Deadline::after_seconds(allowance_s));
    auto* message = std::get_if<Message>(&received);
    if (message == nullptr && std::get<ChannelFailure>(received) == ChannelFailure::timed_out)
      break;
    if (message == nullptr) return std::nullopt;
    JobReply reply = decode_reply(message->body);
    const auto* sign = std::get_if<SignOfLife>(&reply);
    if (sign == nullptr) {
      const std::scoped_lock lock(mutex_);
      if (is_watched) hangs_.erase(device);
      return reply;
    }
    is_on_card = is_watched && sign->is_on_device;
    allowance_s =
        is_on_card ? silence_.seconds + 2 * job.settings.timeout_s : off_device_allowance_s(job);
  }
  judge.kill();
  if (is_on_card) {
    const int hangs = judge.wait(Deadline::after_seconds(30)) ? 1 : hangs_of_a_lost_card;
    const std::scoped_lock lock(mutex_);
    hangs_[device] += hangs;
  }
  throw std::runtime_error(
      fmt::format("the judge gave no sign of life for {:g} s; {}", allowance_s,
                  is_on_card ? device + " or the reference has hung" : "the reference may hang"));
}

DeviceInfo Worker::inspect_device(const Settings& settings) const {
  return std::get<DeviceInfo>(perform({task::InspectDevice(), settings}));
}

ProblemDescription Worker::describe(const ProblemFile& problem, const Settings& settings) const {
  auto description = std::get<ProblemDescription>(perform({task::Describe(), settings, problem}));
  if (settings.size != Size::probed) return description;
  Settings full = settings;
  full.size = Size::full;
  description.full = std::make_shared<ProblemDescription>(describe(problem, full));
  return description;
}

void Worker::try_problem(const ProblemFile& problem, const Settings& settings,
                         const GpuSpec& gpu) const {
  for (const Settings& at : listed_cases(settings)) perform({task::TryProblem(), at, problem, gpu});
}

Audit Worker::audit(const ProblemFile& problem, const Settings& settings,
                    const GpuSpec& gpu) const {
  return std::get<Audit>(perform({task::AuditProblem(), settings, problem, gpu}));
}

FileRun Worker::run_reference(const ProblemFile& problem, const Settings& settings,
                              const GpuSpec& gpu, const std::filesystem::path& tensors,
                              const std::filesystem::path& outputs) const {
  const task::RunReference run{absolute_or_empty(tensors), absolute_or_empty(outputs)};
  return std::get<FileRun>(perform({run, settings, problem, gpu}));
}

Verdict Worker::evaluate(const ProblemFile& problem, const std::string& answer,
                         const Settings& settings, const GpuSpec& gpu,
                         const std::filesystem::path& failure_folder,
                         bool was_prompted_at_size) const {
  const CaseJudges judges{
      .describe = [&](const Settings& at) { return describe(problem, at); },
      .check =
          [&](const Settings& at, bool keeps_failure) {
            const task::Evaluate check{keeps_failure ? absolute_or_empty(failure_folder) : ""};
            return std::get<Verdict>(perform({check, at, problem, gpu, answer}));
          },
      .probe = [&](const Settings& at) { return probe(problem, answer, at, gpu); }};
  const auto judge_one_shape = [&](const Settings& at, bool keeps_failure) {
    // A prompt names the reduced size of one case alone.
    const CaseOptions options{
        .is_small_size_binding = was_prompted_at_size && at.dims == settings.dims,
        .keeps_failure = keeps_failure && !failure_folder.empty(),
        .is_python = answer_language(problem.language(), at) == Language::python};
    Verdict verdict = at.size != Size::probed ? judges.check(at, keeps_failure)
                                              : judge_cases(judges, at, options);
    verdict.work.reset();
    verdict.is_excused_fault = false;
    if (cuda_index(at.device)) explain_on_virtual_device(verdict, judges, at, options);
    return verdict;
  };
  try {
    return judge_shapes({judges.describe, judge_one_shape}, settings);
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    return {Status::harness_error, error.what()};
  }
}

Verdict Worker::probe(const ProblemFile& problem, const std::string& answer,
                      const Settings& settings, const GpuSpec& gpu,
                      const std::filesystem::path& steps_file) const {
  const task::Probe probe{absolute_or_empty(steps_file)};
  return std::get<Verdict>(perform({probe, settings, problem, gpu, answer}));
}

std::optional<Verdict> Worker::compile(const ProblemFile& problem, const std::string& answer,
                                       const Settings& settings, const GpuSpec& gpu) const {
  const JobResult result = perform({task::Compile(), settings, problem, gpu, answer});
  const auto* failure = std::get_if<Verdict>(&result);
  return failure != nullptr ? std::optional(*failure) : std::nullopt;
}

void Worker::abandon() const {
  const std::scoped_lock lock(mutex_);
  is_abandoned_ = true;
  for (const auto& [language, parent] : parents_) {
    if (parent) parent->dismiss();
  }
}

}  // namespace warpmark
