#include "device/runtime/kernel_limits.h"

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <sstream>

#include "core/support/files.h"
#include "core/support/text.h"
#include "device/runtime/occupancy.h"

namespace warpmark {
namespace {

cudaError_t code_of(const DeviceResult& result) { return result ? result->code : cudaSuccess; }

cudaError_t cooperative_code(const KernelLimits& limits, KernelLaunch launch, unsigned blocks) {
  launch.grid = blocks;
  launch.is_cooperative = true;
  return code_of(limits.check(launch));
}

// Registers go to warps in units of 256, from four files of 16,384. Each block takes 1 KiB of
// shared memory besides its own.
TEST(Occupancy, NamesWhatRunsOutFirst) {
  using testing::FieldsAre;
  const GpuSpec h100 = load_gpu_spec("H100");
  EXPECT_THAT(occupancy_of(h100, {256, 32}), FieldsAre(8, 1, OccupancyLimit::threads));
  EXPECT_THAT(occupancy_of(h100, {32, 32}), FieldsAre(32, 0.5, OccupancyLimit::blocks));
  EXPECT_THAT(occupancy_of(h100, {256, 33}), FieldsAre(6, 0.75, OccupancyLimit::registers));
  EXPECT_THAT(occupancy_of(h100, {256, 32, 56 << 10}),
              FieldsAre(4, 0.5, OccupancyLimit::shared_memory));
  EXPECT_EQ(occupancy_of(h100, {256, 32, (56 << 10) + 1}).blocks_per_multiprocessor, 3);
  EXPECT_EQ(occupancy_of(h100, {256, 32, std::int64_t{1} << 32}).blocks_per_multiprocessor, 0);
  EXPECT_EQ(occupancy_of(load_gpu_spec("L40S"), {256, 32}).blocks_per_multiprocessor, 6);
}

TEST(KernelLimits, RegistersAndLaunchBoundsLimitTheBlock) {
  const GpuSpec gpu = load_gpu_spec("H100");
  const KernelLimits hungry(gpu, {.registers_per_thread = 65});
  EXPECT_EQ(hungry.attributes().maxThreadsPerBlock, 896);
  EXPECT_EQ(code_of(hungry.check({.block = 896})), cudaSuccess);
  EXPECT_EQ(code_of(hungry.check({.block = 897})), cudaErrorLaunchOutOfResources);
  const KernelLimits bounded(gpu, {.registers_per_thread = 64, .max_threads_per_block = 256});
  EXPECT_EQ(code_of(bounded.check({.block = {16, 16}})), cudaSuccess);
  EXPECT_THAT(bounded.check({.block = {16, 17}})->message, testing::HasSubstr("bounds__(256)"));
}

TEST(KernelLimits, SharedMemoryDependsOnTheOptInAndTheGpu) {
  for (const auto& [name, most_bytes] : {std::pair("H100", 227 << 10), {"L40S", 99 << 10}}) {
    const GpuSpec gpu = load_gpu_spec(name);
    KernelLimits limits(gpu, {.registers_per_thread = 32, .static_shared_bytes = 1024});
    EXPECT_FALSE(limits.check({.dynamic_shared_bytes = 47 << 10}));
    EXPECT_TRUE(limits.check({.dynamic_shared_bytes = (47 << 10) + 1}));
    EXPECT_TRUE(limits.allow_dynamic_shared(most_bytes - 1023));
    EXPECT_FALSE(limits.allow_dynamic_shared(most_bytes - 1024));
    EXPECT_FALSE(limits.check({.dynamic_shared_bytes = std::size_t(most_bytes - 1024)}));
  }
}

TEST(KernelLimits, ACooperativeGridMustBeResident) {
  const GpuSpec gpu = load_gpu_spec("H100");
  const KernelLimits limits(gpu, {.registers_per_thread = 32});
  EXPECT_EQ(cooperative_code(limits, {.block = 1024}, 2 * 132), cudaSuccess);
  EXPECT_EQ(cooperative_code(limits, {.block = 1024}, 2 * 132 + 1),
            cudaErrorCooperativeLaunchTooLarge);
}

// Follows what launch_limits/record.cu printed, a line at a time.
class Replay {
 public:
  void follow(const std::string& line) {
    SCOPED_TRACE(line);
    std::istringstream fields(line);
    std::string kind;
    fields >> kind;
    if (kind == "gpu") read_gpu(fields);
    if (kind == "kernel") check_kernel(fields);
    if (kind == "allow") {
      const int size_bytes = next(fields);
      EXPECT_EQ(code_of(limits_->allow_dynamic_shared(size_bytes)), next(fields));
    }
    if (kind == "launch") check_launch(fields);
  }

  int launches() const { return launches_; }

 private:
  static int next(std::istream& fields) {
    int value = 0;
    EXPECT_TRUE(fields >> value);
    return value;
  }

  void read_gpu(std::istream& fields) {
    fields >> gpu_.compute_capability >> gpu_.multiprocessors >>
        gpu_.max_threads_per_multiprocessor >> gpu_.max_shared_bytes_per_block >>
        gpu_.registers_per_multiprocessor >> gpu_.shared_bytes_per_multiprocessor >>
        gpu_.reserved_shared_bytes_per_block;
  }

  void check_kernel(std::istream& fields) {
    KernelResources resources;
    fields >> resources.registers_per_thread >> resources.static_shared_bytes >>
        resources.max_threads_per_block;
    limits_.emplace(gpu_, resources);
    EXPECT_EQ(limits_->attributes().maxThreadsPerBlock, next(fields));
    EXPECT_EQ(limits_->attributes().maxDynamicSharedSizeBytes, next(fields));
  }

  void check_launch(std::istream& fields) {
    ++launches_;
    KernelLaunch launch;
    fields >> launch.grid.x >> launch.grid.y >> launch.grid.z >> launch.block.x >> launch.block.y >>
        launch.block.z >> launch.dynamic_shared_bytes;
    const int blocks = next(fields);
    const auto threads = static_cast<int>(launch.block.x * launch.block.y * launch.block.z);
    // Negative if the query failed.
    if (blocks >= 0) {
      EXPECT_EQ(limits_->blocks_per_multiprocessor(threads, launch.dynamic_shared_bytes), blocks);
    }
    const int error = next(fields);
    EXPECT_EQ(code_of(limits_->check(launch)), error);
    for (int extra = 0; extra < 2 && error == cudaSuccess; ++extra) {
      EXPECT_EQ(cooperative_code(*limits_, launch, blocks * gpu_.multiprocessors + extra),
                next(fields));
    }
  }

  GpuSpec gpu_;
  std::optional<KernelLimits> limits_;
  int launches_ = 0;
};

TEST(KernelLimits, AgreeWithWhatRealGpusDid) {
  if (CUDART_VERSION < 13000) GTEST_SKIP() << "the recordings are of the CUDA 13 runtime";
  int recordings = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(WARPMARK_TESTS_DIR "/device/launch_limits")) {
    if (entry.path().extension() != ".txt") continue;
    SCOPED_TRACE(entry.path().filename());
    ++recordings;
    Replay replay;
    for (const std::string& line : split(read_file(entry.path()), '\n')) replay.follow(line);
    EXPECT_GT(replay.launches(), 0);
  }
  EXPECT_GT(recordings, 0);
}

}  // namespace
}  // namespace warpmark
