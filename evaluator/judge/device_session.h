#pragma once

// A judge's turn on its device, with the context and kernels that it has there.
//
// Making a CUDA context, loading cuBLAS and cuDNN into it and ending it take half a second. A judge
// never runs an answer's code, so where the job allows, it keeps all that for the next job. It then
// keeps the turn too, since an idle context would pass for a stranger in another judge's timing. It
// gives up both as soon as another judge waits.

#include <functional>
#include <memory>
#include <optional>

#include "compiler/builder.h"
#include "evaluator/judge/gpu_lock.h"
#include "evaluator/judge/phase_clock.h"
#include "evaluator/judge/runner_handle.h"
#include "evaluator/protocol/job.h"
#include "evaluator/runner/tensor_exchange.h"
#include "reference/check_kernels.h"

namespace warpmark {

// A runner that has been killed, and the memory that it may have open until it has gone.
struct EndingRunner {
  std::vector<TensorExchange> memory;
  // Last, so that it is waited for first.
  std::unique_ptr<RunnerHandle> handle;
};

class DeviceSession {
 public:
  // `report` gets signs of life, by which a judge that a hung card holds is told from a slow one.
  explicit DeviceSession(std::function<void(bool is_on_device)> report = [](bool) {})
      : report_(std::move(report)) {}

  void note_progress(bool is_on_device) const { report_(is_on_device); }

  bool is_open() const { return device_ != nullptr; }

  // Waits for the turn and opens the device, unless an earlier job has left them.
  Device& open(const Job& job, const Builder& builder, GpuUse use);
  // Closes it unless `may_stay`. Fills in the seconds since the turn began or the last job ended.
  void end_job(bool may_stay, CardUse& use);
  // After every job, ended or not, that leaves it open. It closes once it has had enough of them.
  void turn_to_next_job();
  void close();
  // Whether another judge waits for the card.
  bool is_awaited() const { return is_gpu_awaited(uuid_); }

  PhaseClock& phases() { return phases_; }

  // A runner takes 50 ms to leave a card, which the judge can spend on other work.
  void let_end(EndingRunner runner);
  void wait_for_ending_runner();

 private:
  std::function<void(bool is_on_device)> report_;
  std::string uuid_;
  int jobs_ = 0;
  double waited_s_ = 0;
  PhaseClock phases_;
  // Each ends before those above it.
  FileDescriptor turn_;
  std::unique_ptr<Device> device_;
  std::optional<CheckKernels> kernels_;
  std::optional<EndingRunner> ending_;
};

}  // namespace warpmark
