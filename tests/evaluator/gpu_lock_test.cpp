#include "evaluator/judge/gpu_lock.h"

#include <gtest/gtest.h>

#include <future>

#include "core/support/files.h"
#include "tests/support/processes.h"

namespace warpmark {
namespace {

TEST(TurnOnACard, ForATimedJobWaitsForEveryOtherOnThatCardAlone) {
  const TemporaryFolder folder;
  const auto take = [&](const char* uuid, GpuUse use) {
    return take_gpu_turn(uuid, use, folder.path());
  };
  std::future<FileDescriptor> timed;
  {
    const FileDescriptor first = take("GPU-1", GpuUse::shared);
    const FileDescriptor second = take("GPU-1", GpuUse::shared);
    EXPECT_TRUE(take("GPU-2", GpuUse::exclusive).is_open());
    timed = std::async(std::launch::async, take, "GPU-1", GpuUse::exclusive);
    EXPECT_EQ(timed.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  }
  EXPECT_TRUE(timed.get().is_open());
}

TEST(TurnOnACard, IsAwaitedOnlyWhileAnotherWaits) {
  const TemporaryFolder folder;
  const auto take = [&] { return take_gpu_turn("GPU-1", GpuUse::exclusive, folder.path()); };
  const auto is_awaited = [&] { return is_gpu_awaited("GPU-1", folder.path()); };
  std::future<FileDescriptor> next;
  {
    const FileDescriptor first = take();
    EXPECT_FALSE(is_awaited());
    next = std::async(std::launch::async, take);
    EXPECT_TRUE(soon(is_awaited));
    EXPECT_FALSE(is_gpu_awaited("GPU-2", folder.path()));
  }
  const FileDescriptor second = next.get();
  EXPECT_FALSE(is_awaited());
}

}  // namespace
}  // namespace warpmark
