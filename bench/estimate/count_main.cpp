// estimate-count PTX TIMES: runs each launch that estimate-measure printed in the emulator, and
// prints it again with its counters.

#include <fmt/format.h>

#include "bench/estimate/launch_case.h"
#include "core/support/files.h"
#include "device/operators/counters_json.h"

namespace warpmark {
namespace {

template <class Value>
std::span<const std::byte> bytes_of(const Value& value) {
  return std::as_bytes(std::span(&value, 1));
}

void count_launches(const std::string& ptx, std::vector<Json> lines) {
  auto loaded = emulator::Module::load(ptx);
  if (const auto* fault = std::get_if<emulator::Fault>(&loaded))
    throw std::runtime_error(fault->message);
  std::array<std::vector<std::byte>, 3> buffers;
  for (auto& buffer : buffers) buffer.assign(case_buffer_bytes, std::byte{case_fill_byte});
  const std::array pointers{buffers[0].data(), buffers[1].data(), buffers[2].data()};

  for (Json& line : lines) {
    const LaunchCase launch = line;
    emulator::Launch emulated{.grid = {launch.blocks}, .block = {launch.threads}};
    for (std::byte* const& pointer : pointers) {
      emulated.arguments.push_back(bytes_of(pointer));
      emulated.memory.push_back({pointer, case_buffer_bytes, "a buffer"});
    }
    for (const int* size : {&launch.m, &launch.n, &launch.k})
      emulated.arguments.push_back(bytes_of(*size));
    const auto report = std::get<emulator::Module>(loaded).run(launch.kernel, emulated);
    if (report.fault) throw std::runtime_error(launch.kernel + ": " + report.fault->message);
    line["counters"] = report.counters;
    fmt::print("{}\n", dump_json(line));
  }
}

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) {
  using namespace warpmark;
  try {
    if (argc != 3) throw UsageError("usage: estimate-count PTX TIMES");
    count_launches(read_file(argv[1]), read_json_lines(argv[2]));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
