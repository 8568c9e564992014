#pragma once

// Shares a probe's time among the launches of one call. A recurrent network has thousands, most of
// them alike.

#include <map>
#include <string>
#include <tuple>

#include "emulator/emulator.h"

namespace warpmark {

class LaunchSampler {
 public:
  // May repeat the counts of an earlier launch of that kernel in that shape. The report may then
  // know nothing of what was written.
  emulator::SampleReport sample(emulator::Module& image, const std::string& kernel,
                                const emulator::Launch& launch);

 private:
  struct Launches {
    std::uint64_t count = 0;
    emulator::LaunchReport latest_sample;
  };

  // The sizes are those of the grid and of a block.
  std::map<std::tuple<const emulator::Module*, std::string, std::uint64_t, std::uint64_t>, Launches>
      launches_;
  std::uint64_t instructions_run_ = 0;
  std::uint64_t glance_instructions_ = 0;
};

}  // namespace warpmark
