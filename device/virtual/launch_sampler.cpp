#include "device/virtual/launch_sampler.h"

#include <bit>

namespace warpmark {
namespace {

// In warp instructions: some tens of milliseconds for a launch, and half as much once that many of
// those have been spent.
constexpr std::uint64_t first_launch_budget = 1'000'000;
constexpr std::uint64_t halving_instructions = 4'000'000;
// More than the layers of one shape in a network. After those, 16 are sampled as the count doubles.
constexpr std::uint64_t launches_all_sampled = 32;
// Of the others, three blocks are checked for faults, while this lasts.
constexpr std::uint64_t max_glance_instructions = 6'000'000;
// What starting a sample takes, in the same unit.
constexpr std::uint64_t instructions_to_start = 500;

}  // namespace

emulator::SampleReport LaunchSampler::sample(emulator::Module& image, const std::string& kernel,
                                             const emulator::Launch& launch) {
  Launches& alike = launches_[{&image, kernel, launch.grid.volume(), launch.block.volume()}];
  const std::uint64_t spacing = std::bit_floor(2 * ++alike.count / launches_all_sampled | 1);
  if (alike.count % spacing != 0) {
    if (glance_instructions_ >= max_glance_instructions) return {.launch = alike.latest_sample};
    emulator::SampleReport glance = image.sample(kernel, launch, /*instruction_budget=*/0);
    glance_instructions_ += glance.instructions_run + instructions_to_start;
    if (!glance.launch.fault) glance.launch = alike.latest_sample;
    return glance;
  }
  emulator::SampleReport report = image.sample(
      kernel, launch, first_launch_budget / (1 + instructions_run_ / halving_instructions));
  instructions_run_ += report.instructions_run;
  alike.latest_sample = report.launch;
  return report;
}

}  // namespace warpmark
