#include "harness/worker.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <cstdlib>

#include "core/locations.h"
#include "core/text.h"
#include "sandbox/fork_server.h"

namespace warpmark {
namespace {

// Compilers and answers have deadlines of their own. This one is for a reference that hangs.
constexpr double judge_allowance_s = 1800;

// API keys and all else stay out, since every runner is a copy of the worker.
std::vector<std::string> worker_environment() {
  std::vector<std::string> environment{"OMP_NUM_THREADS=1", "CUDA_CACHE_DISABLE=1"};
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LD_LIBRARY_PATH", "TMPDIR"}) {
    if (const char* value = std::getenv(name))
      environment.push_back(fmt::format("{}={}", name, value));
  }
  return environment;
}

std::string absolute_or_empty(const std::filesystem::path& path) {
  return path.empty() ? path : std::filesystem::absolute(path);
}

}  // namespace

struct Worker::State {
  explicit State(std::pair<Channel, Channel> ends)
      : requests(std::move(ends.first)),
        process({.arguments = {helper_program("warpmark-worker")},
                 .environment = worker_environment(),
                 .output = output.descriptor(),
                 .passed = ends.second.descriptor()}) {}

  std::string cache = cache_folder();
  OutputCapture output;
  Channel requests;
  Process process;
};

Worker::Worker() : state_(std::make_unique<State>(Channel::make_pair())) {}

Worker::~Worker() {
  // Closing tells it to collect its children and leave; if it does not, it is killed.
  state_->requests = Channel(FileDescriptor());
  state_->process.wait(Deadline::after_seconds(10));
}

Json Worker::perform(Job job) const {
  job.cache_folder = state_->cache;
  const auto deadline = Deadline::after_seconds(judge_allowance_s + job.settings.timeout_s);
  const ForkedChild judge(state_->requests, judge_role);
  judge.channel().send(job, {state_->requests.descriptor()}, deadline);
  const auto received = judge.channel().receive(deadline);
  const auto* reply = std::get_if<Message>(&received);
  if (reply == nullptr) {
    const auto status = judge.wait(Deadline::after_seconds(5));
    throw std::runtime_error(fmt::format(
        "the judge{} {}: {}", job.problem.id.empty() ? "" : " of problem " + job.problem.id,
        status ? status->describe() : "did not answer",
        trim(judge.output().tail(500) + state_->output.tail(500))));
  }
  if (reply->body.contains("usage_error"))
    throw UsageError(reply->body["usage_error"].get<std::string>());
  if (reply->body.contains("error"))
    throw std::runtime_error(reply->body["error"].get<std::string>());
  return reply->body.at("result");
}

DeviceInfo Worker::probe(const Settings& settings) const {
  return perform({.kind = JobKind::probe, .settings = settings});
}

ProblemDescription Worker::describe(const ProblemFile& problem, const Settings& settings) const {
  return perform({.kind = JobKind::describe, .settings = settings, .problem = problem});
}

void Worker::try_problem(const ProblemFile& problem, const Settings& settings,
                         const GpuSpec& gpu) const {
  perform({.kind = JobKind::try_problem, .settings = settings, .problem = problem, .gpu = gpu});
}

Audit Worker::audit(const ProblemFile& problem, const Settings& settings,
                    const GpuSpec& gpu) const {
  return perform({.kind = JobKind::audit, .settings = settings, .problem = problem, .gpu = gpu});
}

Json Worker::run_reference(const ProblemFile& problem, const Settings& settings, const GpuSpec& gpu,
                           const std::filesystem::path& tensors,
                           const std::filesystem::path& outputs) const {
  return perform({.kind = JobKind::run_reference,
                  .settings = settings,
                  .problem = problem,
                  .gpu = gpu,
                  .tensors_path = absolute_or_empty(tensors),
                  .outputs_path = absolute_or_empty(outputs)});
}

Verdict Worker::evaluate(const ProblemFile& problem, const std::string& answer,
                         const Settings& settings, const GpuSpec& gpu,
                         const std::filesystem::path& failure_folder) const {
  try {
    return perform({.kind = JobKind::evaluate,
                    .settings = settings,
                    .problem = problem,
                    .answer = answer,
                    .gpu = gpu,
                    .outputs_path = absolute_or_empty(failure_folder)});
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    return {Status::harness_error, error.what()};
  }
}

std::optional<Verdict> Worker::compile(const ProblemFile& problem, const std::string& answer,
                                       const Settings& settings, const GpuSpec& gpu) const {
  const Json failure = perform({.kind = JobKind::compile,
                                .settings = settings,
                                .problem = problem,
                                .answer = answer,
                                .gpu = gpu});
  return failure.is_null() ? std::nullopt : std::optional(failure.get<Verdict>());
}

// Closing would not do, since each judge has a copy of the socket.
void Worker::abandon() const { shutdown(state_->requests.descriptor(), SHUT_RDWR); }

}  // namespace warpmark
