#include "device/memory/virtual_memory.h"

#include <gmock/gmock.h>

#include <array>
#include <csignal>
#include <random>

#include "device/memory/host_access.h"
#include "device/virtual/virtual_streams.h"

namespace warpmark {
namespace {

TEST(VirtualMemory, FindsOnlyWhatOneLiveBlockHolds) {
  VirtualMemory memory;
  std::array<std::byte, 100> bytes{};
  std::byte* address = memory.map(bytes, "the block");
  EXPECT_EQ(memory.find(address + 60, 40), &bytes[60]);
  EXPECT_EQ(memory.find(address + 60, 41), nullptr);
  EXPECT_EQ(memory.find(address - 1, 1), nullptr);
  EXPECT_EQ(memory.find(address + 1, SIZE_MAX), nullptr);
  EXPECT_EQ(memory.describe(address - 4), "byte -4 of the block (100 bytes)");
  EXPECT_EQ(memory.describe(bytes.data()), "host memory");
  EXPECT_FALSE(memory.unmap(address + 1));
  EXPECT_TRUE(memory.unmap(address));
  EXPECT_FALSE(memory.unmap(address));
  EXPECT_EQ(memory.find(address, 1), nullptr);
  EXPECT_EQ(memory.describe(address + 8), "byte 8 of the block (100 bytes, already freed)");
}

TEST(VirtualMemory, KeepsLiveBlocksApartWhenItsAddressesRunOut) {
  VirtualMemory memory;
  std::mt19937_64 random(3);
  std::byte unread{};
  // 64 GiB each on average, so the range is used several times over.
  for (int step = 0; step < 2000; ++step) {
    const std::size_t size_bytes = 1 + random() % (std::size_t{1} << 30);
    const bool stays = step % 100 == 0;
    std::byte* address = memory.map({&unread, stays ? size_bytes : size_bytes << 7}, "block");
    ASSERT_TRUE(VirtualMemory::is_device_address(address));
    if (!stays) memory.unmap(address);
  }
  const auto regions = memory.regions();
  for (std::size_t i = 1; i < regions.size(); ++i) {
    EXPECT_GE(regions[i].address, regions[i - 1].address + regions[i - 1].size_bytes + (16 << 20));
  }
  EXPECT_EQ(std::ranges::count(regions, false, &emulator::MemoryRegion::is_freed), 20);
}

TEST(VirtualMemory, ASharedBufferKeepsItsAddressUntilItIsClosed) {
  VirtualMemory memory;
  std::array<std::byte, 100> bytes{};
  std::byte* address = memory.map_once(std::span(bytes).subspan(50), "input");
  EXPECT_EQ(memory.map_once(std::span(bytes).subspan(50), "input"), address);
  memory.unmap_within(bytes);
  EXPECT_EQ(memory.find(address, 1), nullptr);
}

TEST(VirtualMemory, PinsEachByteOnce) {
  VirtualMemory memory;
  std::array<std::byte, 100> bytes{};
  EXPECT_TRUE(memory.pin(std::span(bytes).first(50), "low"));
  EXPECT_FALSE(memory.pin(std::span(bytes).subspan(49), "overlapping"));
  EXPECT_TRUE(memory.pin(std::span(bytes).subspan(50), "high"));
  EXPECT_EQ(memory.find(&bytes[70], 30), &bytes[70]);
}

TEST(HostAccess, IsReportedOnceAndOtherFaultsStillCrash) {
  watch_for_host_access();
  std::array<std::byte, 8> bytes{std::byte{1}, std::byte{2}};
  const volatile std::byte* address = VirtualMemory::of_this_process().map(bytes, "the block");
  const std::byte seen = address[1];
  EXPECT_EQ(seen, std::byte{2});
  EXPECT_THAT(take_host_access()->message, testing::HasSubstr("read byte 1 of the block"));
  EXPECT_FALSE(take_host_access());
  VirtualMemory::of_this_process().unmap(const_cast<const std::byte*>(address));
  EXPECT_EXIT(raise(SIGSEGV), testing::KilledBySignal(SIGSEGV), "");
}

TEST(VirtualStreams, RefuseHandlesThatAreNotLive) {
  VirtualStreams streams;
  cudaStream_t stream = streams.create_stream();
  cudaEvent_t event = streams.create_event(cudaEventDefault);
  EXPECT_FALSE(streams.record(event, stream));
  EXPECT_FALSE(streams.record(event, cudaStreamPerThread));
  EXPECT_FALSE(streams.destroy(stream));
  EXPECT_EQ(streams.record(event, stream)->code, cudaErrorInvalidResourceHandle);
  EXPECT_FALSE(streams.destroy(event));
  EXPECT_EQ(streams.record(event, nullptr)->code, cudaErrorInvalidResourceHandle);
}

}  // namespace
}  // namespace warpmark
