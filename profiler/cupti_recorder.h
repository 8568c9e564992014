#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <memory>
#include <mutex>
#include <optional>

#include "profiler/activity_span.h"

namespace warpmark {

// clang-format off
#define WARPMARK_CUPTI_CALLS(X) \
  X(cuptiSubscribe) X(cuptiUnsubscribe) X(cuptiActivityRegisterCallbacks) X(cuptiActivityEnable) \
  X(cuptiActivityDisable) X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord) \
  X(cuptiActivityGetNumDroppedRecords)
// clang-format on

struct Cupti {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WARPMARK_DECLARE_CALL(call) decltype(&::call) call = nullptr;
  WARPMARK_CUPTI_CALLS(WARPMARK_DECLARE_CALL)
#undef WARPMARK_DECLARE_CALL
};

// The CUPTI that LibTorch has loaded, since a process can have only one; else the toolkit's.
std::optional<Cupti> load_cupti();

// CUPTI has two ways to time a kernel, and each makes some calls slower than they are. On an H100:
//
//   concurrent   adds instructions to every block, which costs up to 7% where blocks are short;
//   serial       takes a time before and after the kernel, which costs about 2 us for each,
//                and lets no two kernels overlap.
enum class Tracing { off, concurrent, serial };

// The way that disturbs a call like `last` least. `now` is how that one was traced.
Tracing tracing_for(const ActivitySpan& last, Tracing now);

// Collects the device's activity records. One exists at a time.
class CuptiRecorder {
 public:
  // Null if CUPTI is missing or refused, as it is under another profiler.
  static std::unique_ptr<CuptiRecorder> start(const std::optional<Cupti>& cupti);
  ~CuptiRecorder();

  // It starts as concurrent. Change it only while the device is idle.
  Tracing tracing() const { return tracing_; }
  // False if CUPTI refuses, and then nothing is recorded.
  bool trace(Tracing tracing);

  // The span of what has run since the last call. Wait for the device first.
  ActivitySpan take_span();

 private:
  explicit CuptiRecorder(const Cupti& cupti);
  static void provide_buffer(std::uint8_t** buffer, std::size_t* size_bytes,
                             std::size_t* max_records);
  static void consume_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                             std::size_t size_bytes, std::size_t valid_bytes);

  Cupti cupti_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  Tracing tracing_ = Tracing::off;
  // CUPTI also delivers buffers from a thread of its own.
  std::mutex mutex_;
  ActivitySpan span_;
};

}  // namespace warpmark
