#pragma once

// The steps of a call on the virtual device, as the estimate needs them.

#include <nlohmann/json_fwd.hpp>
#include <variant>

#include "core/verdict/kernel_resources.h"
#include "device/device.h"
#include "device/operators/operator_work.h"
#include "emulator/emulator.h"

namespace warpmark {

// One launch, or one copy or fill within the device.
struct EmulatedWork {
  std::uint64_t blocks = 0;
  emulator::Counters counters;
  // The mangled name. It and the rest are empty for a copy or a fill.
  std::string kernel;
  emulator::Dim3 grid;
  emulator::Dim3 block;
  std::size_t dynamic_shared_bytes = 0;
  std::vector<emulator::LineCounters> lines;
  ImageIndex image = 0;
  bool is_triton = false;
  std::string specialisation;
  // The device does not know these, and leaves them to whoever takes the work.
  KernelResources resources;
};

using CallStep = std::variant<OperatorWork, EmulatedWork, HostWork>;

// With all that the estimate reads, and no more.
nlohmann::json step_json(const CallStep& step);
CallStep step_of(const nlohmann::json& json);

}  // namespace warpmark
