#include <algorithm>
#include <stdexcept>

#include "compiler/source/device_half.h"
#include "compiler/source/host_half.h"
#include "tests/fuzz/targets.h"

namespace warpmark::fuzz {

// Compilers' messages are passed on with their line numbers, so both halves must keep them.
void split_source(std::string_view text) {
  const auto lines_of = [](std::string_view part) { return std::ranges::count(part, '\n'); };
  const Outline outline(text);
  overloaded_kernels(outline);
  if (lines_of(host_half(outline)) != lines_of(text)) {
    throw std::logic_error("the host half has moved a line");
  }
  const std::string device = device_half(outline);
  constexpr std::string_view marker = "\n#line 1 \"answer.cu\"\n";
  if (lines_of(device.substr(device.find(marker) + marker.size())) != lines_of(text) + 1) {
    throw std::logic_error("the device half has moved a line");
  }
}

}  // namespace warpmark::fuzz
