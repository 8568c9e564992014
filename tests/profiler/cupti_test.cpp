// The recorder against a fake CUPTI that delivers CUPTI's real record structs.

#include <gmock/gmock.h>

#include <deque>

#include "profiler/cupti_recorder.h"

namespace warpmark {
namespace {

// The newest that these headers have, to show that the fields we read have not moved.
#if CUDA_VERSION >= 13010
using KernelRecord = CUpti_ActivityKernel11;
#elif CUDA_VERSION >= 13000
using KernelRecord = CUpti_ActivityKernel10;
#else
using KernelRecord = CUpti_ActivityKernel9;
#endif

struct FakeCupti {
  std::deque<std::shared_ptr<void>> records;
  std::shared_ptr<void> delivered;
  std::size_t dropped = 0;
  std::set<CUpti_ActivityKind> enabled;
  CUpti_ActivityKind refused_kind = CUPTI_ACTIVITY_KIND_INVALID;
  CUptiResult subscribe_result = CUPTI_SUCCESS;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
} fake;

template <class Record>
void queue(CUpti_ActivityKind kind, std::uint64_t start_ns, std::uint64_t end_ns) {
  auto record = std::make_shared<Record>();
  record->kind = kind;
  record->start = start_ns;
  record->end = end_ns;
  fake.records.push_back(record);
}

void queue_kernel(std::uint64_t start_ns, std::uint64_t end_ns, const char* name = nullptr) {
  queue<KernelRecord>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, start_ns, end_ns);
  static_cast<KernelRecord*>(fake.records.back().get())->name = name;
}

Cupti fake_cupti() {
  fake = {};
  Cupti cupti;
  cupti.cuptiSubscribe = [](auto...) { return fake.subscribe_result; };
  cupti.cuptiActivityEnable = [](auto kind) {
    if (kind == fake.refused_kind) return CUPTI_ERROR_NOT_COMPATIBLE;
    fake.enabled.insert(kind);
    return CUPTI_SUCCESS;
  };
  cupti.cuptiActivityDisable = [](auto kind) {
    fake.enabled.erase(kind);
    return CUPTI_SUCCESS;
  };
  cupti.cuptiActivityRegisterCallbacks = [](auto request, auto complete) {
    fake.request = request;
    fake.complete = complete;
    return CUPTI_SUCCESS;
  };
  cupti.cuptiActivityFlushAll = [](std::uint32_t) {
    std::uint8_t* buffer = nullptr;
    std::size_t size_bytes = 0;
    std::size_t max_records = 0;
    fake.request(&buffer, &size_bytes, &max_records);
    fake.complete(nullptr, 0, buffer, size_bytes, fake.records.size());
    return CUPTI_SUCCESS;
  };
  cupti.cuptiActivityGetNextRecord = [](std::uint8_t*, std::size_t, CUpti_Activity** record) {
    if (fake.records.empty()) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    fake.delivered = fake.records.front();
    fake.records.pop_front();
    *record = static_cast<CUpti_Activity*>(fake.delivered.get());
    return CUPTI_SUCCESS;
  };
  cupti.cuptiActivityGetNumDroppedRecords = [](CUcontext, std::uint32_t, std::size_t* dropped) {
    *dropped = std::exchange(fake.dropped, 0);
    return CUPTI_SUCCESS;
  };
  return cupti;
}

TEST(CuptiRecorder, SpansKernelsCopiesAndFillsWithTheirGaps) {
  const auto recorder = CuptiRecorder::start(fake_cupti());
  queue_kernel(5000, 6000);
  queue<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, 9000, 12500);
  queue<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, 2000, 3000);
  queue<CUpti_ActivityAPI>(CUPTI_ACTIVITY_KIND_DRIVER, 1, 99999);
  EXPECT_EQ(recorder->take_span().duration_us(), 10.5);
  queue_kernel(20000, 21000);
  EXPECT_EQ(recorder->take_span().duration_us(), 1);
  EXPECT_EQ(recorder->take_span().duration_us(), std::nullopt);
}

TEST(CuptiRecorder, SpansOverlappingStreamsAndTellsWhoseKernelsTookTheTime) {
  const auto recorder = CuptiRecorder::start(fake_cupti());
  queue_kernel(1000, 2000, "_Z3ownv");
  queue_kernel(1500, 3500, "gemm");
  queue<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, 8000, 9000);
  const ActivitySpan span = recorder->take_span();
  EXPECT_EQ(span.duration_us(), 8);
  EXPECT_EQ(span.share_of({"_Z3ownv"}), 500.0 / 3500);
  EXPECT_EQ(span.share_of({"_Z3ownv", "gemm"}), 2500.0 / 3500);
  queue_kernel(1000, 5000, "gemm");
  queue_kernel(2000, 4000, "_Z3ownv");
  EXPECT_EQ(recorder->take_span().share_of({"_Z3ownv"}), 0);
}

TEST(CuptiRecorder, ListsEachLaunchInTheOrderOfItsIssue) {
  const auto recorder = CuptiRecorder::start(fake_cupti());
  queue_kernel(1000, 2000, "_Z3ownv");
  auto& kernel = *static_cast<KernelRecord*>(fake.records.back().get());
  kernel.correlationId = 8;
  kernel.gridX = 2, kernel.gridY = 3, kernel.gridZ = 4;
  kernel.blockX = 5, kernel.blockY = 6, kernel.blockZ = 7;
  kernel.registersPerThread = 40;
  kernel.staticSharedMemory = 100, kernel.dynamicSharedMemory = 28;
  queue<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, 3000, 4000);
  auto& copy = *static_cast<CUpti_ActivityMemcpy6*>(fake.records.back().get());
  copy.correlationId = 7;
  copy.bytes = 4096;

  const std::vector<Activity> activities = recorder->take_span().activities();
  ASSERT_EQ(activities.size(), 2U);
  EXPECT_EQ(activities[0].kind, ActivityKind::copy);
  EXPECT_EQ(activities[0].bytes, 4096U);
  using testing::ElementsAre;
  EXPECT_THAT(activities[1],
              testing::FieldsAre(ActivityKind::kernel, 1000, 2000, 8, 0, "_Z3ownv",
                                 ElementsAre(2, 3, 4), ElementsAre(5, 6, 7), 40, 128, 0, false));
}

TEST(CuptiRecorder, GivesNoTimeWhenARecordIsUntimedOrDropped) {
  const auto recorder = CuptiRecorder::start(fake_cupti());
  queue_kernel(1000, 2000);
  queue_kernel(0, 0);
  EXPECT_EQ(recorder->take_span().duration_us(), std::nullopt);
  queue_kernel(1000, 2000);
  fake.dropped = 1;
  EXPECT_EQ(recorder->take_span().duration_us(), std::nullopt);
}

TEST(CuptiRecorder, TracesOneWayAtATimeAndNeverCopiesAlone) {
  using testing::UnorderedElementsAre;
  const auto recorder = CuptiRecorder::start(fake_cupti());
  EXPECT_THAT(fake.enabled, testing::Contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  EXPECT_TRUE(recorder->trace(Tracing::serial));
  EXPECT_THAT(fake.enabled,
              UnorderedElementsAre(CUPTI_ACTIVITY_KIND_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                   CUPTI_ACTIVITY_KIND_MEMSET));
  queue<KernelRecord>(CUPTI_ACTIVITY_KIND_KERNEL, 1000, 4000);
  EXPECT_EQ(recorder->take_span().duration_us(), 3);
  fake.refused_kind = CUPTI_ACTIVITY_KIND_MEMSET;
  EXPECT_FALSE(recorder->trace(Tracing::concurrent));
  EXPECT_THAT(fake.enabled, testing::IsEmpty());
}

TEST(CuptiRecorder, TracesSeriallyOnlyLongKernelsOfOneStream) {
  const auto recorder = CuptiRecorder::start(fake_cupti());
  const auto after_two = [&](std::uint64_t each_us, Tracing now, std::uint32_t stream = 0,
                             std::uint32_t graph = 0) {
    queue_kernel(1000, 1000 + 1000 * each_us);
    queue_kernel(900'000, 900'000 + 1000 * each_us);
    auto& second = *static_cast<KernelRecord*>(fake.records.back().get());
    second.streamId = stream;
    second.graphId = graph;
    return tracing_for(recorder->take_span(), now);
  };
  EXPECT_EQ(after_two(100, Tracing::concurrent), Tracing::serial);
  EXPECT_EQ(after_two(99, Tracing::concurrent), Tracing::concurrent);
  EXPECT_EQ(after_two(99, Tracing::serial), Tracing::serial);
  EXPECT_EQ(after_two(49, Tracing::serial), Tracing::concurrent);
  EXPECT_EQ(after_two(500, Tracing::serial, /*stream=*/1), Tracing::concurrent);
  EXPECT_EQ(after_two(500, Tracing::serial, /*stream=*/0, /*graph=*/1), Tracing::concurrent);
  EXPECT_EQ(tracing_for({}, Tracing::serial), Tracing::concurrent);
}

TEST(CuptiRecorder, LeavesOutTheKernelThatWokeTheCard) {
  const auto recorder = CuptiRecorder::start(fake_cupti());
  queue_kernel(9000, 12000);
  queue_kernel(1000, 2000);
  ActivitySpan span = recorder->take_span();
  span.drop_earliest();
  EXPECT_EQ(span.duration_us(), 3);
}

TEST(CuptiRecorder, DoesNotStartBesideAnotherClient) {
  const Cupti cupti = fake_cupti();
  fake.subscribe_result = CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  EXPECT_EQ(CuptiRecorder::start(cupti), nullptr);
}

TEST(CuptiRecorder, FindsEveryCallInTheRealLibrary) { EXPECT_TRUE(load_cupti()); }

}  // namespace
}  // namespace warpmark
