#pragma once

#include <cupti_activity.h>

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace warpmark {

enum class ActivityKind { kernel, copy, fill };

// What one of CUPTI's records says.
struct Activity {
  ActivityKind kind = ActivityKind::kernel;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  // Grows in the order in which the host issued the work.
  std::uint32_t correlation = 0;
  // Of a copy or a fill.
  std::uint64_t bytes = 0;
  // Of a kernel. The name is mangled.
  std::string name;
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t registers = 0;
  std::uint32_t shared_bytes = 0;
  // Of any kind.
  std::uint32_t stream = 0;
  bool is_in_graph = false;
};

// From the first start to the last end of kernels, copies and fills, gaps included.
class ActivitySpan {
 public:
  // Ignores records of other kinds.
  void add(const CUpti_Activity& record);
  void mark_incomplete() { is_complete_ = false; }
  void drop_earliest();

  // Nothing if there was no activity, or if any of it went unrecorded.
  std::optional<double> duration_us() const;
  // The share of the busy time in which only kernels with these mangled names ran. One that idles
  // on another stream, beside a library's, therefore gains none.
  std::optional<double> share_of(const std::set<std::string>& kernels) const;
  // The mean time of its activities, if they were all launched one by one on a single stream.
  std::optional<double> mean_step_us() const;
  // In the order of their issue.
  std::vector<Activity> activities() const;

 private:
  void add(Activity activity);

  std::vector<Activity> activities_;
  bool is_complete_ = true;
};

}  // namespace warpmark
