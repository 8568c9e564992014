#include "compiler/toolchain/ptxas_report.h"

#include <algorithm>

#include "core/support/text.h"

namespace warpmark {
namespace {

// 400 for the label " bytes smem" in "Used 32 registers, 400 bytes smem"; 0 if it is missing.
std::int64_t number_before(std::string_view line, std::string_view label) {
  const std::size_t end = line.find(label);
  if (end == std::string_view::npos) return 0;
  line = line.substr(0, end);
  return parse_integer(line.substr(line.rfind(' ') + 1)).value_or(0);
}

std::string_view text_between(std::string_view text, std::string_view start, char end) {
  const std::size_t found = text.find(start);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(found + start.size());
  return text.substr(0, text.find(end));
}

int launch_bound(std::string_view ptx, const std::string& kernel) {
  const std::string_view head = text_between(ptx, ".entry " + kernel + "(", '{');
  const std::string_view extents = text_between(head, ".maxntid ", '\n');
  if (extents.empty()) return 0;
  std::int64_t threads = 1;
  for (const std::string& extent : split(extents, ',')) {
    threads *= parse_integer(trim(extent)).value_or(1);
  }
  return static_cast<int>(threads);
}

}  // namespace

ResourcesByKernel read_ptxas_report(std::string_view log, std::string_view ptx) {
  ResourcesByKernel kernels;
  KernelResources* kernel = nullptr;
  for (const std::string& line : split(log, '\n')) {
    const std::string name(text_between(line, "Compiling entry function '", '\''));
    if (!name.empty()) {
      kernel = &kernels[name];
      kernel->max_threads_per_block = launch_bound(ptx, name);
    } else if (kernel != nullptr && line.find(" bytes stack frame") != std::string::npos) {
      // The functions that a kernel calls follow it, each with a line of its own.
      kernel->stack_bytes = std::max(kernel->stack_bytes, number_before(line, " bytes stack"));
      kernel->spill_store_bytes += number_before(line, " bytes spill stores");
      kernel->spill_load_bytes += number_before(line, " bytes spill loads");
    } else if (kernel != nullptr && line.find(": Used ") != std::string::npos) {
      kernel->registers_per_thread = static_cast<int>(number_before(line, " registers"));
      kernel->barriers = static_cast<int>(number_before(line, " barriers"));
      kernel->static_shared_bytes = number_before(line, " bytes smem");
      kernel->stack_bytes = std::max(kernel->stack_bytes, number_before(line, " bytes cumulative"));
    }
  }
  return kernels;
}

}  // namespace warpmark
