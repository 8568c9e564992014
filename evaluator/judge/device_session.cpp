#include "evaluator/judge/device_session.h"

namespace warpmark {
namespace {

// Each job leaves its problem's library loaded, and LibTorch keeps plans for its shapes.
constexpr int max_jobs = 100;

}  // namespace

Device& DeviceSession::open(const Job& job, const Builder& builder, GpuUse use) {
  if (is_open()) {
    note_progress(/*is_on_device=*/true);
    wait_for_ending_runner();
    return *device_;
  }
  const bool is_card = cuda_index(job.settings.device).has_value();
  // All that needs no turn comes first.
  const auto kernels = is_card ? builder.compile_check_kernels(job.gpu.compute_capability) : "";
  note_progress(/*is_on_device=*/true);
  reach_device(job.settings);
  note_progress(/*is_on_device=*/false);

  const Stopwatch since_asking;
  uuid_ = job.gpu.uuid;
  turn_ = take_gpu_turn(uuid_, job.may_stay ? GpuUse::exclusive : use);
  waited_s_ = since_asking.elapsed_us() / 1e6;
  note_progress(/*is_on_device=*/true);
  phases_ = {};
  device_ = open_device(job.settings);
  if (is_card) kernels_.emplace(*device_, kernels);
  return *device_;
}

void DeviceSession::end_job(bool may_stay, CardUse& use) {
  if (may_stay && !is_awaited()) {
    device_->release_cached_memory();
  } else {
    close();
  }
  use.waited_s = waited_s_;
  use.earlier_jobs = jobs_;
  use.phases_s = phases_.seconds();
  use.held_s = 0;
  for (const auto& [phase, seconds] : use.phases_s) use.held_s += seconds;
}

void DeviceSession::turn_to_next_job() {
  if (++jobs_ == max_jobs) close();
  waited_s_ = 0;
  phases_ = {};
}

void DeviceSession::close() {
  wait_for_ending_runner();
  kernels_.reset();
  device_.reset();
  turn_ = {};
}

void DeviceSession::let_end(EndingRunner runner) {
  if (runner.handle) runner.handle->kill();
  wait_for_ending_runner();
  ending_.emplace(std::move(runner));
}

void DeviceSession::wait_for_ending_runner() {
  const auto phase = phases_.enter(Phase::runners);
  ending_.reset();
}

}  // namespace warpmark
