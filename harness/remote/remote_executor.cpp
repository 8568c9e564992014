#include "harness/remote/remote_executor.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/json.h"
#include "core/support/source_limit.h"
#include "harness/arguments/device_list.h"
#include "harness/remote/connection.h"
#include "harness/service/http.h"
#include "harness/service/protocol.h"
#include "harness/support/warning.h"

namespace warpmark {
namespace {

constexpr double greeting_timeout_s = 30;
// The server has the real deadlines, and a request may wait long in its queue. A host that has
// vanished is noticed sooner, by TCP's keepalive.
constexpr double work_allowance_s = 2 * 3600;
// Each takes a thread.
constexpr int max_requests_at_once = 256;

struct Evaluation {
  Verdict verdict;
  DeviceInfo device;
};

// From GET /v1/device.
struct ServerFacts {
  DeviceInfo device;
  int requests_at_once = 1;
  double max_timeout_s = 0;
};

ServerFacts ask_for_facts(RemoteConnection& connection) {
  try {
    const Json json = connection.call("/v1/device", nullptr, greeting_timeout_s);
    const Json& limits = json.at("limits");
    const int useful = std::min(json.at("capacity").get<int>(), limits.at("queue").get<int>());
    return {json.at("device"), std::clamp(useful, 1, max_requests_at_once), limits.at("timeout_s")};
  } catch (const Json::exception&) {
    throw UsageError(connection.url() +
                     " is not a `warpmark serve` of this version; check --remote");
  }
}

bool is_real(const DeviceInfo& device) { return means_real_cards(device.device); }

// Equal for devices whose times can be compared.
std::string kind_of(const DeviceInfo& device) {
  return (is_real(device) ? "a real " : "a virtual ") + device.gpu.name;
}

class RemoteExecutor : public Executor {
 public:
  RemoteExecutor(const RemoteOptions& options, ExecutorUse use)
      : use_(use), connection_(options, warn), server_(ask_for_facts(connection_)) {}

  // --device cannot choose here, but it can say which kind is expected.
  std::string device_for(const std::string& option) const {
    if (use_ == ExecutorUse::describing) return option;
    if (option != "auto" && option != "all") {
      if (means_real_cards(option) != is_real(server_.device)) throw_not("--device " + option);
      if (option != "virtual") warn(connection_.url() + " chooses among its own devices");
    }
    return worker_device(server_.device.device);
  }

  Conditions conditions(const SharedOptions& options) const {
    DeviceInfo device = server_.device;
    if (use_ == ExecutorUse::describing) {
      device.device = "virtual";
      device.gpu = load_gpu_spec(options.gpu.value_or(Settings().gpu));
    }
    Settings settings = settings_on(device, settings_of(options, is_real(device)));
    if (options.gpu && (is_real(device) || settings.gpu != device.gpu.name)) {
      throw_not("the virtual " + settings.gpu + " of --gpu");
    }
    if (use_ == ExecutorUse::judging && settings.timeout_s > server_.max_timeout_s) {
      throw UsageError(fmt::format(
          "{} gives an answer at most {} s, not {}; lower --timeout here, or raise it there",
          connection_.url(), server_.max_timeout_s, settings.timeout_s));
    }
    settings.gpu = device.gpu.name;
    device.device = settings.device;
    return {settings, device};
  }

  Judging judging(const SharedOptions& options, const Workload& workload) const override {
    const Conditions resolved = conditions(options);
    return {resolved,
            {.evaluate =
                 [this](const JudgeRequest& task) {
                   Evaluation evaluation = request_verdict(
                       *task.problem, task.answer, task.settings, task.was_prompted_at_size);
                   task.note_device(evaluation.device);
                   return evaluation.verdict;
                 },
             .abandon = [this] { connection_.close("judging was stopped"); },
             .evaluations_at_once =
                 workload.is_one_answer ? 1 : workload.jobs.value_or(server_.requests_at_once),
             .devices = {resolved.device}}};
  }

  ProblemDescription describe(const ProblemFile& problem, const Settings& settings) const override {
    service::DescriptionRequest request{service::requested(problem), service::requested(settings)};
    // It changes no description, and may be meant for another machine.
    request.settings.timeout_s.reset();
    return post("/v1/describe", request, settings);
  }

  void try_problem(const ProblemFile& problem, const Settings& settings,
                   const GpuSpec& /*gpu*/) const override {
    post("/v1/describe",
         service::DescriptionRequest{service::requested(problem), service::requested(settings),
                                     true},
         settings);
  }

 private:
  [[noreturn]] void throw_not(const std::string& expected) const {
    throw UsageError(
        fmt::format("{} judges on {}, which is not {}; a server chooses its own device",
                    connection_.url(), kind_of(server_.device), expected));
  }

  Json post(const std::string& path, const Json& body, const Settings& settings) const {
    try {
      return connection_.call(path, body, work_allowance_s + settings.timeout_s);
    } catch (const RemoteRefusal&) {
      throw;
    } catch (const std::exception& error) {
      if (connection_.why_closed().empty()) throw;
      throw NoDeviceLeft(error.what());
    }
  }

  Evaluation request_verdict(const ProblemFile& problem, const std::string& answer,
                             const Settings& settings, bool was_prompted_at_size) const {
    const service::EvaluationRequest request{.problem = service::requested(problem),
                                             .settings = service::requested(settings),
                                             .answer = answer,
                                             .is_code = true,
                                             .was_prompted_at_size = was_prompted_at_size,
                                             .feedback = Feedback::none};
    try {
      return read_evaluation(post("/v1/evaluate", request, settings));
    } catch (const RemoteRefusal& refusal) {
      // Only this one says that the problem is faulty.
      if (refusal.http_status() == service::http::unprocessable) throw;
      // No compiler takes such an answer, so it fails whatever a server's limit is.
      if (refusal.http_status() == service::http::too_large && answer.size() > max_source_bytes) {
        return {{Status::compile_error, over_source_limit("answer")}, server_.device};
      }
      throw std::runtime_error(connection_.url() + " refused the request: " + refusal.what());
    }
  }

  Evaluation read_evaluation(const Json& json) const {
    Evaluation evaluation;
    try {
      evaluation = {json.get<Verdict>(), json.at("device")};
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("{} sent a verdict that cannot be read: {}",
                                           connection_.url(), error.what()));
    }
    if (kind_of(evaluation.device) != kind_of(server_.device)) {
      connection_.close(fmt::format("{} judged on {}, and now on {}; bring the first back",
                                    connection_.url(), kind_of(server_.device),
                                    kind_of(evaluation.device)));
      throw NoDeviceLeft(connection_.why_closed());
    }
    return evaluation;
  }

  ExecutorUse use_;
  mutable RemoteConnection connection_;
  ServerFacts server_;
};

}  // namespace

std::unique_ptr<Executor> open_executor(SharedOptions& options, ExecutorUse use) {
  if (!options.remote) return std::make_unique<LocalExecutor>();
  auto executor = std::make_unique<RemoteExecutor>(options.remote.value(), use);
  options.device = executor->device_for(options.device);
  return executor;
}

}  // namespace warpmark
