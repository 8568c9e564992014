#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/settings/device_info.h"

namespace warpmark {

// The part of a sweep that one of several processes does. By default it is the whole.
struct SweepShare {
  // Empty for the whole sweep.
  std::function<bool(const std::string& problem_id, int sample)> filter;
  // Called before anything is stored or bought. May throw.
  std::function<void(const DeviceInfo&)> on_device = [](const DeviceInfo&) {};
  // Called several times a second.
  std::function<void(std::int64_t steps_left)> on_progress = [](std::int64_t) {};

  bool is_whole() const { return !filter; }
  bool holds(const std::string& problem_id, int sample) const {
    return is_whole() || filter(problem_id, sample);
  }
  bool holds_any(const std::string& problem_id, int samples) const {
    for (int sample = 0; sample < samples; ++sample) {
      if (holds(problem_id, sample)) return true;
    }
    return false;
  }
};

}  // namespace warpmark
