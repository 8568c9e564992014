#pragma once

// The processor time of an answer's own host code, between its calls of LibTorch and of the device.
//
// All else in an estimate is counted, and repeats to the last bit. This is measured, so stretches
// that are too short to hold real work are left out, and for most answers it is 0.

#include <cstddef>

namespace warpmark {

class EmulationMeter;

// While it lives, this process stands in for the GPU or for a library, and that time is not
// counted.
class OffHostClock {
 public:
  OffHostClock();
  ~OffHostClock();
  OffHostClock(const OffHostClock&) = delete;
  OffHostClock& operator=(const OffHostClock&) = delete;
};

// From now on, and for the rest of the process's life.
void report_emulation_to(EmulationMeter& meter);

void start_host_clock();
// Gives the time since the start.
double stop_host_clock_us();

// The host has been given values that were computed, and may work on them or steer by them.
void note_read_back(std::size_t size_bytes);
// What is read after the first error cannot have caused it.
void note_first_error();
// Whether values were read before any error, and since the last call of this.
bool take_read_back();

}  // namespace warpmark
