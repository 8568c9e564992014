#include "harness/judging/judging.h"

#include <fmt/format.h>

#include "core/support/files.h"
#include "core/support/locations.h"
#include "harness/support/parallel.h"

namespace warpmark {
namespace {

int compilations_ahead_of(const std::vector<DeviceInfo>& devices, const Settings& settings,
                          int jobs) {
  const int count = static_cast<int>(devices.size());
  if (!cuda_index(settings.device)) return count * jobs;
  // Half the cores, less one for each card, whose timed calls must not wait for a core.
  // Where cores are short, idle cards would be the greater loss.
  return std::max((count + 1) / 2, usable_cores() / 2 - count);
}

}  // namespace

Judging set_up_judging(const SharedOptions& options, const Worker& worker,
                       const Workload& workload) {
  const auto [conditions, devices] =
      resolve_devices(options, worker, workload.is_one_answer ? Wanted::one : Wanted::all);
  Judges judges{.compile =
                    [&worker](const JudgeRequest& request) {
                      return worker.compile(*request.problem, request.answer,
                                            settings_on(*request.device, request.settings),
                                            request.device->gpu);
                    },
                .evaluate =
                    [&worker](const JudgeRequest& request) {
                      return worker.evaluate(*request.problem, request.answer,
                                             settings_on(*request.device, request.settings),
                                             request.device->gpu, request.failure_folder,
                                             request.was_prompted_at_size);
                    },
                .abandon = [&worker] { worker.abandon(); },
                .evaluations_at_once =
                    workload.is_one_answer ? 1 : jobs_at_once(workload.jobs, devices.front()),
                .devices = devices};
  // Numbered virtual devices are scheduled as cards are.
  if (devices.front().device != "virtual") {
    judges.compilations_at_once =
        compilations_ahead_of(devices, conditions.settings, judges.evaluations_at_once);
    judges.check = [&worker](const DeviceInfo& device) {
      const Verdict verdict = judge_known_answer(worker, device);
      if (verdict.status == Status::correct) return;
      throw std::runtime_error(
          fmt::format("a correct answer gets {}: {}", name_of(verdict.status), verdict.message));
    };
  }
  return {conditions, std::move(judges)};
}

Verdict judge_known_answer(const Worker& worker, const DeviceInfo& device) {
  const auto folder = shared_path("prompts/examples");
  return worker.evaluate(Catalog::built_in().find(folder / "scaled_sigmoid.cpp"),
                         read_file(folder / "scaled_sigmoid.cu"),
                         settings_on(device, {.gpu = device.gpu.name, .timeout_s = 20}),
                         device.gpu);
}

void spread_over(const std::vector<DeviceInfo>& devices, int jobs, std::size_t count,
                 const std::function<void(std::size_t, const DeviceInfo&)>& work) {
  const std::size_t stride = devices.size();
  std::atomic<bool> has_failed = false;
  for_each_in_parallel(stride, stride, [&](std::size_t device) {
    for_each_in_parallel((count + stride - 1 - device) / stride, jobs, [&](std::size_t turn) {
      try {
        if (!has_failed) work(turn * stride + device, devices[device]);
      } catch (...) {
        has_failed = true;
        throw;
      }
    });
  });
}

}  // namespace warpmark
