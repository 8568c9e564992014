#include <gtest/gtest.h>

#include "compiler/compiler.h"
#include "compiler/toolchain/artifacts.h"
#include "core/support/files.h"
#include "core/support/locations.h"
#include "profiler/gpu_monitor.h"
#include "profiler/timer.h"

namespace warpmark {
namespace {

class GpuTimers : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_nvidia_driver()) GTEST_SKIP() << "this machine has no GPU";
    device = open_device({.device = "cuda:0"});
    require_success(device->allocate(buffer, size_bytes));
  }

  // CUPTI is off while the events time it.
  double cupti_over_events(const std::function<void()>& call) const {
    const auto median_us = [&](TimingSource source) {
      const auto timer = make_timer(*device, source, {});
      EXPECT_EQ(name_of(timer->source()), name_of(source));
      std::vector<double> times_us(11);
      for (double& time_us : times_us) time_us = timer->measure(call).device_us.value();
      std::printf("%s: %.1f us\n", name_of(source).c_str(), median(times_us));
      return median(times_us);
    };
    const double events_us = median_us(TimingSource::events);
    return median_us(TimingSource::cupti) / events_us;
  }

  static constexpr std::size_t size_bytes = std::size_t{4} << 30;
  std::unique_ptr<Device> device;
  void* buffer = nullptr;
};

TEST_F(GpuTimers, CuptiAgreesWithEventsOnFills) {
  const auto fills = [&] {
    for (int fill = 0; fill < 3; ++fill) device->fill(buffer, 1, size_bytes, nullptr);
  };
  EXPECT_NEAR(cupti_over_events(fills), 1, 0.02);
  EXPECT_GE(GpuMonitor(load_nvml(), device->gpu().uuid).processes(), 1U);
}

// One element a thread is what models write most, and what concurrent tracing slows most.
TEST_F(GpuTimers, CuptiAgreesWithEventsOnMillionsOfBlocks) {
  const ProblemDescription problem{.inputs = {{"x", {1}, "float32"}}};
  const auto folder =
      std::get<std::filesystem::path>(Compiler(cache_folder())
                                          .compile_answer(
                                              R"(extern "C" __global__ void relu(float* x) {
           x += blockIdx.x * blockDim.x + threadIdx.x;
           *x = fmaxf(*x, 0);
         }
         torch::Tensor forward(torch::Tensor x) { return x; })",
                                              problem, device->gpu().compute_capability));
  require_success(device->load_kernels(read_file(folder / artifact::cubin), ""));
  for (const unsigned threads : {256, 1024}) {
    const KernelLaunch launch{.kernel = "relu",
                              .grid = static_cast<unsigned>(size_bytes / sizeof(float) / threads),
                              .block = threads,
                              .arguments = {std::as_bytes(std::span(&buffer, 1))}};
    EXPECT_NEAR(cupti_over_events([&] { require_success(device->launch(launch)); }), 1, 0.02);
  }
}

}  // namespace
}  // namespace warpmark
