#include "profiler/activity_span.h"

#include <algorithm>

namespace warpmark {
namespace {

template <class Record>
Activity read_transfer(ActivityKind kind, const CUpti_Activity& record) {
  const auto& transfer = reinterpret_cast<const Record&>(record);
  return {.kind = kind,
          .start_ns = transfer.start,
          .end_ns = transfer.end,
          .correlation = transfer.correlationId,
          .bytes = transfer.bytes,
          .stream = transfer.streamId,
          .is_in_graph = transfer.graphId != 0};
}

Activity read_kernel(const CUpti_Activity& record) {
  const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel9&>(record);
  const auto count = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
  return {.start_ns = kernel.start,
          .end_ns = kernel.end,
          .correlation = kernel.correlationId,
          .name = kernel.name == nullptr ? "" : kernel.name,
          .grid = {count(kernel.gridX), count(kernel.gridY), count(kernel.gridZ)},
          .block = {count(kernel.blockX), count(kernel.blockY), count(kernel.blockZ)},
          .registers = kernel.registersPerThread,
          .shared_bytes = count(kernel.staticSharedMemory + kernel.dynamicSharedMemory),
          .stream = kernel.streamId,
          .is_in_graph = kernel.graphId != 0};
}

// The time during which at least one runs.
std::uint64_t busy_ns(std::vector<Activity> activities) {
  std::ranges::sort(activities, {}, &Activity::start_ns);
  std::uint64_t total_ns = 0;
  std::uint64_t counted_until_ns = 0;
  for (const Activity& activity : activities) {
    if (activity.end_ns <= counted_until_ns) continue;
    total_ns += activity.end_ns - std::max(activity.start_ns, counted_until_ns);
    counted_until_ns = activity.end_ns;
  }
  return total_ns;
}

}  // namespace

// The CUPTI that LibTorch loaded may write newer versions of these records than our headers have.
// Each version has kept the fields that we read where they were.
void ActivitySpan::add(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return add(read_kernel(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return add(read_transfer<CUpti_ActivityMemcpy5>(ActivityKind::copy, record));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return add(read_transfer<CUpti_ActivityMemset4>(ActivityKind::fill, record));
    default:
      return;
  }
}

void ActivitySpan::add(Activity activity) {
  // CUPTI writes zeros where it could not take a time.
  if (activity.start_ns == 0 || activity.end_ns < activity.start_ns) return mark_incomplete();
  activities_.push_back(std::move(activity));
}

void ActivitySpan::drop_earliest() {
  if (activities_.empty()) return;
  activities_.erase(std::ranges::min_element(activities_, {}, &Activity::start_ns));
}

std::optional<double> ActivitySpan::duration_us() const {
  if (!is_complete_ || activities_.empty()) return std::nullopt;
  const std::uint64_t span_ns =
      std::ranges::max_element(activities_, {}, &Activity::end_ns)->end_ns -
      std::ranges::min_element(activities_, {}, &Activity::start_ns)->start_ns;
  if (span_ns == 0) return std::nullopt;
  return static_cast<double>(span_ns) / 1000;
}

std::optional<double> ActivitySpan::share_of(const std::set<std::string>& kernels) const {
  std::vector<Activity> others = activities_;
  std::erase_if(others, [&](const Activity& activity) { return kernels.contains(activity.name); });
  const std::uint64_t all_ns = busy_ns(activities_);
  if (!is_complete_ || all_ns == 0) return std::nullopt;
  return static_cast<double>(all_ns - busy_ns(std::move(others))) / static_cast<double>(all_ns);
}

std::optional<double> ActivitySpan::mean_step_us() const {
  const auto is_in_line = [&](const Activity& activity) {
    return activity.stream == activities_.front().stream && !activity.is_in_graph;
  };
  if (!is_complete_ || activities_.empty() || !std::ranges::all_of(activities_, is_in_line)) {
    return std::nullopt;
  }
  return static_cast<double>(busy_ns(activities_)) / 1000 / static_cast<double>(activities_.size());
}

std::vector<Activity> ActivitySpan::activities() const {
  std::vector<Activity> ordered = activities_;
  std::ranges::stable_sort(ordered, {}, &Activity::correlation);
  return ordered;
}

}  // namespace warpmark
