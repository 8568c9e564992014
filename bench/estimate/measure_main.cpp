// estimate-measure IMAGE LAUNCHES: times each launch on GPU 0 as an answer is timed, by CUPTI's
// span with a cold L2, and prints it again with its median time.

#include <array>
#include <cstdio>
#include <memory>

#include "bench/estimate/launch_case.h"
#include "core/support/files.h"
#include "core/support/statistics.h"
#include "device/cuda/cuda_driver.h"
#include "profiler/cupti_recorder.h"

namespace warpmark {
namespace {

constexpr int repetitions = 21;

void require(CUresult result) {
  if (result != CUDA_SUCCESS) throw std::runtime_error("CUDA error " + std::to_string(result));
}

class Bench {
 public:
  explicit Bench(const std::string& image) {
    require(driver_.cuInit(0));
    CUcontext context = nullptr;
    require(driver_.cuDevicePrimaryCtxRetain(&context, 0));
    // The module and the buffers go with it.
    context_ = {context, [this](CUcontext) { driver_.cuDevicePrimaryCtxRelease(0); }};
    require(driver_.cuCtxSetCurrent(context));
    require(driver_.cuDeviceGetName(name_.data(), static_cast<int>(name_.size()), 0));
    require(driver_.cuDeviceGetAttribute(&l2_bytes_, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 0));
    require(driver_.cuModuleLoadData(&module_, image.c_str()));
    require(driver_.cuMemAlloc(&ballast_, 2L * l2_bytes_));
    for (CUdeviceptr& buffer : buffers_) {
      require(driver_.cuMemAlloc(&buffer, case_buffer_bytes));
      require(driver_.cuMemsetD8Async(buffer, case_fill_byte, case_buffer_bytes, nullptr));
    }
    recorder_ = CuptiRecorder::start(load_cupti());
    if (!recorder_) throw std::runtime_error("CUPTI is refused");
  }

  Json measure(LaunchCase launch) {
    CUfunction function = nullptr;
    require(driver_.cuModuleGetFunction(&function, module_, launch.kernel.c_str()));
    CUfunction wake_up = nullptr;
    require(driver_.cuModuleGetFunction(&wake_up, module_, "wake_up"));
    std::array<void*, 6> arguments{&buffers_[0], &buffers_[1], &buffers_[2],
                                   &launch.m,    &launch.n,    &launch.k};
    std::vector<double> times_us;
    ActivitySpan span;
    for (int repetition = 0; repetition < repetitions; ++repetition) {
      require(driver_.cuMemsetD8Async(ballast_, 0, 2L * l2_bytes_, nullptr));
      require(driver_.cuCtxSynchronize());
      recorder_->take_span();
      // As in CuptiTimer: the first launch after a flush is slow, and would hold up the second.
      require(driver_.cuLaunchKernel(wake_up, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
      require(driver_.cuCtxSynchronize());
      for (unsigned i = 0; i < launch.launches; ++i) {
        require(driver_.cuLaunchKernel(function, launch.blocks, 1, 1, launch.threads, 1, 1, 0,
                                       nullptr, arguments.data(), nullptr));
      }
      require(driver_.cuCtxSynchronize());
      span = recorder_->take_span();
      span.drop_earliest();
      times_us.push_back(span.duration_us().value());
      recorder_->trace(tracing_for(span, recorder_->tracing()));
    }
    const Activity kernel = span.activities().at(0);
    Json line = launch;
    line.update({{"gpu", name_.data()},
                 {"registers", kernel.registers},
                 {"shared_bytes", kernel.shared_bytes},
                 {"time_us", median(times_us)}});
    return line;
  }

 private:
  CudaDriver driver_ = load_cuda_driver();
  std::shared_ptr<CUctx_st> context_;
  std::array<char, 256> name_{};
  int l2_bytes_ = 0;
  CUmodule module_ = nullptr;
  CUdeviceptr ballast_ = 0;
  std::array<CUdeviceptr, 3> buffers_{};
  std::unique_ptr<CuptiRecorder> recorder_;
};

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) {
  using namespace warpmark;
  try {
    if (argc != 3) throw UsageError("usage: estimate-measure IMAGE LAUNCHES");
    Bench bench(read_file(argv[1]));
    for (const Json& launch : read_json_lines(argv[2]))
      std::puts(bench.measure(launch).dump().c_str());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
