#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "core/verdict/kernel_resources.h"
#include "core/verdict/profile.h"
#include "device/operators/work.h"
#include "profiler/activity_span.h"

namespace warpmark {

// What a finished profile holds at most.
constexpr std::size_t max_profile_entries = 32;
constexpr std::size_t max_profile_lines = 16;
constexpr std::size_t max_profile_name_bytes = 1000;

// Sums the steps of one call, by kernel and shape, and by operator.
class ProfileBuilder {
 public:
  void add(const OperatorWork& work, std::optional<double> time_us);
  void add(const EmulatedWork& work, double time_us);
  void add(const HostWork& work, double time_us);
  // `counted` has what the hardware counted of that launch, if anything.
  void add(const Activity& activity, KernelProfile counted = {});

  // With `total_us`, a last row makes the times add up to that.
  CallProfile finish(std::optional<double> total_us = std::nullopt) const;

 private:
  void add(KernelProfile launch);
  void add(const OperatorProfile& call);

  using Extent = std::array<std::uint32_t, 3>;
  std::map<std::tuple<std::string, Extent, Extent, std::uint32_t>, KernelProfile> kernels_;
  std::map<std::string, OperatorProfile> operators_;
};

// Whether finish() could have given it, so that nothing in it is out of all proportion.
bool is_well_formed(const CallProfile& call);

}  // namespace warpmark
