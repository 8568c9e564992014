#include "profiler/profile_builder.h"

#include <algorithm>
#include <functional>
#include <set>

#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr std::size_t worst_lines_per_measure = 3;

KernelCounters as_profiled(const emulator::Counters& counted) {
  return {.warp_instructions = counted.warp_instructions,
          .lane_instructions = counted.active_lanes,
          .branches = counted.branches,
          .divergent_branches = counted.divergent_branches,
          .global_requested_bytes = counted.global_requested_bytes,
          .global_sectors = counted.global_sectors,
          .excess_sectors = counted.global_sectors - counted.ideal_global_sectors,
          .shared_wavefronts = counted.shared_wavefronts,
          .conflict_wavefronts = counted.shared_wavefronts - counted.ideal_shared_wavefronts};
}

std::string bounded(const std::string& name) { return name.substr(0, max_profile_name_bytes); }

// "void scale<float>(float*, int)" becomes "scale<float>".
std::string without_signature(std::string name) {
  if (name.starts_with("void ")) name.erase(0, std::string_view("void ").size());
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (std::size_t i = name.size(); i-- > 0;) {
    depth += name[i] == ')' ? 1 : name[i] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

std::vector<LineProfile> worst_of(std::vector<LineProfile> lines) {
  std::set<int> kept;
  const auto keep_worst = [&](auto measure) {
    const auto of_line = [&](const LineProfile& line) {
      return std::invoke(measure, line.counters);
    };
    std::ranges::stable_sort(lines, std::greater(), of_line);
    for (std::size_t i = 0; i < std::min(worst_lines_per_measure, lines.size()); ++i) {
      if (of_line(lines[i]) > 0) kept.insert(lines[i].line);
    }
  };
  keep_worst(&KernelCounters::warp_instructions);
  keep_worst(&KernelCounters::global_sectors);
  keep_worst(&KernelCounters::excess_sectors);
  keep_worst(&KernelCounters::conflict_wavefronts);
  keep_worst(&KernelCounters::divergent_branches);
  std::erase_if(lines, [&](const LineProfile& line) { return !kept.contains(line.line); });
  std::ranges::sort(lines, {}, &LineProfile::line);
  return lines;
}

template <class Entry, class Key, class Cost>
std::vector<Entry> costliest(const std::map<Key, Entry>& entries, Cost cost,
                             std::uint64_t& omitted) {
  std::vector<Entry> sorted;
  sorted.reserve(entries.size());
  for (const auto& [key, entry] : entries) sorted.push_back(entry);
  std::ranges::stable_sort(sorted, std::greater(), cost);
  sorted.resize(std::min(sorted.size(), max_profile_entries));
  omitted += entries.size() - sorted.size();
  return sorted;
}

void add_rest(CallProfile& call, double total_us) {
  if (call.operators.size() == max_profile_entries) {
    call.operators.pop_back();
    ++call.omitted;
  }
  double rest_us = total_us;
  for (const KernelProfile& kernel : call.kernels) rest_us -= kernel.time_us;
  for (const OperatorProfile& op : call.operators) rest_us -= op.time_us.value_or(0);
  // Less is a matter of rounding.
  if (rest_us < 1e-9 * total_us) return;
  call.operators.push_back(
      {.name = call.omitted > 0 ? "gaps, and the rows left out" : "gaps between steps",
       .calls = 1,
       .time_us = rest_us});
}

bool is_time(double time_us) { return time_us >= 0 && time_us < 1e11; }

bool is_well_formed(const KernelProfile& kernel) {
  constexpr std::uint32_t max_threads = 1024;
  constexpr std::size_t max_classes = 32;
  const auto is_side = [](std::uint32_t side) { return side >= 1 && side <= max_threads; };
  const auto is_class = [](const auto& entry) { return entry.first.size() <= 32; };
  return std::max(kernel.name.size(), kernel.symbol.size()) <= max_profile_name_bytes &&
         std::ranges::all_of(kernel.block, is_side) && kernel.threads_per_block() <= max_threads &&
         kernel.launches >= 1 && is_time(kernel.time_us) && kernel.registers <= 256 &&
         kernel.shared_bytes <= 1 << 20 && kernel.lines.size() <= max_profile_lines &&
         kernel.instruction_mix.size() <= max_classes &&
         std::ranges::all_of(kernel.instruction_mix, is_class);
}

}  // namespace

void ProfileBuilder::add(const OperatorWork& work, std::optional<double> time_us) {
  add(OperatorProfile{bounded(work.name), 1,
                      static_cast<std::uint64_t>(work.flops + work.plan.other_flops),
                      static_cast<std::uint64_t>(work.bytes), time_us});
}

void ProfileBuilder::add(const HostWork& work, double time_us) {
  // In the order of HostWorkKind.
  constexpr std::array names{"operators on the CPU", "host code", "copy between host and GPU",
                             "wait for the GPU", "cudaMalloc or cudaFree"};
  if (work.kind == HostWorkKind::wait) return;
  add(OperatorProfile{names.at(static_cast<std::size_t>(work.kind)), 1,
                      static_cast<std::uint64_t>(work.flops),
                      static_cast<std::uint64_t>(work.bytes), time_us});
}

void ProfileBuilder::add(const EmulatedWork& work, double time_us) {
  const KernelResources& resources = work.resources;
  const emulator::Counters& counted = work.counters;
  if (work.blocks == 0)
    return add(OperatorProfile{"copy or fill", 1, 0, counted.footprint_bytes, time_us});
  KernelProfile launch{.symbol = work.kernel,
                       .grid = {work.grid.x, work.grid.y, work.grid.z},
                       .block = {work.block.x, work.block.y, work.block.z},
                       .time_us = time_us,
                       .registers = static_cast<std::uint32_t>(resources.registers_per_thread),
                       .shared_bytes = static_cast<std::uint32_t>(resources.static_shared_bytes +
                                                                  work.dynamic_shared_bytes),
                       .counters = as_profiled(counted),
                       .memory_bytes = counted.footprint_bytes,
                       .flops = counted.flops,
                       .tensor_core_flops = counted.tensor_core_flops,
                       .is_triton = work.is_triton};
  for (std::size_t i = 0; i < counted.instruction_mix.size(); ++i) {
    if (counted.instruction_mix[i] == 0) continue;
    const std::string name(emulator::name_of(static_cast<emulator::InstructionClass>(i)));
    launch.instruction_mix[name] = counted.instruction_mix[i];
  }
  for (const emulator::LineCounters& line : work.lines) {
    if (line.source_line == 0) continue;
    launch.lines.push_back({static_cast<int>(line.source_line), as_profiled(line.counters)});
  }
  add(std::move(launch));
}

void ProfileBuilder::add(const Activity& activity, KernelProfile counted) {
  const double time_us = static_cast<double>(activity.end_ns - activity.start_ns) / 1000;
  if (activity.kind != ActivityKind::kernel) {
    const std::uint64_t passes = activity.kind == ActivityKind::copy ? 2 : 1;
    return add(OperatorProfile{"copy or fill", 1, 0, passes * activity.bytes, time_us});
  }
  counted.symbol = activity.name;
  counted.grid = activity.grid;
  counted.block = activity.block;
  counted.time_us = time_us;
  counted.registers = activity.registers;
  counted.shared_bytes = activity.shared_bytes;
  add(std::move(counted));
}

void ProfileBuilder::add(KernelProfile launch) {
  KernelProfile& sum = kernels_[{launch.symbol, launch.grid, launch.block, launch.shared_bytes}];
  if (sum.launches == 0) {
    sum = std::move(launch);
    sum.launches = 1;
    return;
  }
  ++sum.launches;
  sum.time_us += launch.time_us;
  if (sum.counters && launch.counters) *sum.counters += *launch.counters;
  sum.memory_bytes += launch.memory_bytes;
  sum.flops += launch.flops;
  sum.tensor_core_flops += launch.tensor_core_flops;
  for (const auto& [name, count] : launch.instruction_mix) sum.instruction_mix[name] += count;
  for (const LineProfile& line : launch.lines) {
    const auto same = std::ranges::find(sum.lines, line.line, &LineProfile::line);
    if (same == sum.lines.end()) {
      sum.lines.push_back(line);
    } else {
      same->counters += line.counters;
    }
  }
}

void ProfileBuilder::add(const OperatorProfile& call) {
  OperatorProfile& sum = operators_[call.name];
  sum.name = call.name;
  sum.calls += call.calls;
  sum.flops += call.flops;
  sum.bytes += call.bytes;
  if (call.time_us) sum.time_us = sum.time_us.value_or(0) + *call.time_us;
}

CallProfile ProfileBuilder::finish(std::optional<double> total_us) const {
  CallProfile call;
  call.kernels = costliest(kernels_, &KernelProfile::time_us, call.omitted);
  call.operators = costliest(
      operators_,
      [](const OperatorProfile& op) { return std::tuple(op.time_us, op.flops, op.bytes); },
      call.omitted);
  if (total_us) add_rest(call, *total_us);
  for (KernelProfile& kernel : call.kernels) {
    kernel.name = bounded(without_signature(demangle(kernel.symbol)));
    kernel.symbol = bounded(kernel.symbol);
    kernel.lines = worst_of(std::move(kernel.lines));
  }
  return call;
}

bool is_well_formed(const CallProfile& call) {
  return std::max(call.kernels.size(), call.operators.size()) <= max_profile_entries &&
         std::ranges::all_of(call.kernels,
                             [](const auto& kernel) { return is_well_formed(kernel); }) &&
         std::ranges::all_of(call.operators, [](const OperatorProfile& op) {
           return op.name.size() <= max_profile_name_bytes && is_time(op.time_us.value_or(0));
         });
}

}  // namespace warpmark
