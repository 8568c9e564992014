#include "device/memory/host_clock.h"

#include <ctime>
#include <utility>

#include "device/memory/emulation_meter.h"
#include "device/memory/virtual_memory.h"

namespace warpmark {
namespace {

// Between two calls, Python takes tens of microseconds, and its collector up to a millisecond.
constexpr double min_stretch_us = 2000;
constexpr double min_stretch_with_data_us = 100;
// Less is a few numbers to steer by.
constexpr std::size_t min_data_bytes = 256;

struct Clock {
  bool is_running = false;
  int pauses = 0;
  double stretch_start_us = 0;
  double total_us = 0;
  std::size_t read_bytes = 0;
  bool has_read_back = false;
  bool has_error = false;
  EmulationMeter* meter = nullptr;
} host_clock;

// Of the process, so that the answer's threads count too.
double processor_us() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return 1e6 * static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1000;
}

void end_stretch(double now_us) {
  const double stretch_us = now_us - host_clock.stretch_start_us;
  const bool has_data = host_clock.read_bytes >= min_data_bytes;
  if (stretch_us >= (has_data ? min_stretch_with_data_us : min_stretch_us)) {
    host_clock.total_us += stretch_us;
  }
}

}  // namespace

OffHostClock::OffHostClock() {
  const auto locked = VirtualMemory::lock();
  if (host_clock.pauses++ > 0 || (!host_clock.is_running && host_clock.meter == nullptr)) return;
  const double now_us = processor_us();
  if (host_clock.is_running) end_stretch(now_us);
  if (host_clock.meter != nullptr) host_clock.meter->start_emulating(now_us / 1e6);
}

OffHostClock::~OffHostClock() {
  const auto locked = VirtualMemory::lock();
  if (--host_clock.pauses > 0 || (!host_clock.is_running && host_clock.meter == nullptr)) return;
  host_clock.stretch_start_us = processor_us();
  if (host_clock.meter != nullptr)
    host_clock.meter->stop_emulating(host_clock.stretch_start_us / 1e6);
}

void report_emulation_to(EmulationMeter& meter) { host_clock.meter = &meter; }

void start_host_clock() {
  const auto locked = VirtualMemory::lock();
  host_clock.is_running = true;
  host_clock.total_us = 0;
  host_clock.read_bytes = 0;
  host_clock.stretch_start_us = processor_us();
}

double stop_host_clock_us() {
  const OffHostClock ends_last_stretch;
  const auto locked = VirtualMemory::lock();
  host_clock.is_running = false;
  return host_clock.total_us;
}

void note_read_back(std::size_t size_bytes) {
  const auto locked = VirtualMemory::lock();
  host_clock.read_bytes += size_bytes;
  host_clock.has_read_back |= !host_clock.has_error;
}

void note_first_error() {
  const auto locked = VirtualMemory::lock();
  host_clock.has_error = true;
}

bool take_read_back() {
  const auto locked = VirtualMemory::lock();
  return std::exchange(host_clock.has_read_back, false);
}

}  // namespace warpmark
