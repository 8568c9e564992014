#pragma once

// How the emulator leaves a launch at a fault. It is thrown from deep inside an instruction, and
// becomes a Fault before it reaches the emulator's caller.

#include <exception>
#include <string>
#include <utility>

#include "emulator/emulator.h"

namespace warpmark::emulator {

struct Instruction;

// Carries a fault out of the parser or a lane loop. It never leaves the emulator: Module returns
// the fault as a value.
class Stop : public std::exception {
 public:
  Stop(FaultKind kind, std::string message, const Instruction* instruction = nullptr)
      : fault_{kind, std::move(message)}, instruction_(instruction) {}

  const Fault& fault() const { return fault_; }
  // Null unless one was running.
  const Instruction* instruction() const { return instruction_; }
  const char* what() const noexcept override { return fault_.message.c_str(); }

 private:
  Fault fault_;
  const Instruction* instruction_;
};

[[noreturn]] inline void stop_unsupported(std::string message) {
  throw Stop(FaultKind::unsupported, std::move(message));
}

}  // namespace warpmark::emulator
