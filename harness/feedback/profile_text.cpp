#include "harness/feedback/profile_text.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/support/text.h"

namespace warpmark {
namespace {

constexpr std::size_t max_name_bytes = 90;
constexpr std::size_t shown_classes = 6;

// On one line, so that a name cannot pass for a row.
std::string shown(const std::string& text) { return replace_all(printable(text), "\n", " "); }

// "1.50 M"
std::string scaled(std::uint64_t count, std::string_view unit = "") {
  auto value = static_cast<double>(count);
  for (const std::string_view prefix : {"", "k", "M", "G", "T", "P", "E"}) {
    if (value < 999.5) return std::string(trim(fmt::format("{:.3g} {}{}", value, prefix, unit)));
    value /= 1000;
  }
  throw std::logic_error("a count is too large");
}

double percent(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string times(std::uint64_t count) { return count == 1 ? "" : fmt::format(" x{}", count); }

std::string format_mix(const KernelProfile& kernel) {
  std::vector<std::pair<std::string, std::uint64_t>> classes(kernel.instruction_mix.begin(),
                                                             kernel.instruction_mix.end());
  std::ranges::stable_sort(classes, std::greater(), [](const auto& entry) { return entry.second; });
  classes.resize(std::min(classes.size(), shown_classes));
  std::string text;
  for (const auto& [name, count] : classes) {
    text += fmt::format("{} {:.0f}% {}", text.empty() ? ":" : ",",
                        percent(count, kernel.counters->warp_instructions), shown(name));
  }
  return text;
}

std::string format_counters(const KernelProfile& kernel) {
  const KernelCounters& counters = *kernel.counters;
  std::string text =
      fmt::format("    global        {} in sectors for {} requested; {} of device memory\n",
                  scaled(32 * counters.global_sectors, "B"),
                  scaled(counters.global_requested_bytes, "B"), scaled(kernel.memory_bytes, "B"));
  if (counters.shared_wavefronts > 0) {
    text += fmt::format("    shared        {} wavefronts, {:.0f}% of them from bank conflicts\n",
                        scaled(counters.shared_wavefronts),
                        percent(counters.conflict_wavefronts, counters.shared_wavefronts));
  }
  text += fmt::format("    divergence    {:.0f}% of branches; {:.0f}% of lanes active\n",
                      percent(counters.divergent_branches, counters.branches),
                      percent(counters.lane_instructions, 32 * counters.warp_instructions));
  text += fmt::format(
      "    arithmetic    {}{}\n", scaled(kernel.flops, "FLOP"),
      kernel.tensor_core_flops == 0
          ? ""
          : fmt::format(", and {} on tensor cores", scaled(kernel.tensor_core_flops, "FLOP")));
  text += fmt::format("    instructions  {}{}\n", scaled(counters.warp_instructions),
                      format_mix(kernel));
  if (kernel.lines.empty()) return text;
  const auto row = [&](const auto&... cells) {
    text +=
        fmt::format(fmt::runtime("    {:>4}  {:>12}  {:>7}  {:>14}  {:>14}  {:>18}\n"), cells...);
  };
  row("line", "instructions", "sectors", "excess sectors", "bank conflicts", "divergent branches");
  for (const auto& [line, counted] : kernel.lines) {
    row(line, scaled(counted.warp_instructions), scaled(counted.global_sectors),
        scaled(counted.excess_sectors), scaled(counted.conflict_wavefronts),
        scaled(counted.divergent_branches));
  }
  return text;
}

std::string format_kernel(const KernelProfile& kernel) {
  std::string text =
      fmt::format("  {}{}: {:.1f} us\n", shown(truncate_text(kernel.name, max_name_bytes)),
                  times(kernel.launches), kernel.time_us);
  if (!kernel.diagnosis.empty()) text += fmt::format("    {}\n", kernel.diagnosis);
  text += fmt::format("    launch        grid ({}), block ({}), {} registers, {} shared\n",
                      fmt::join(kernel.grid, ","), fmt::join(kernel.block, ","), kernel.registers,
                      scaled(kernel.shared_bytes, "B"));
  if (!kernel.is_own) return text;
  text += fmt::format("    occupancy     {:.0f}%, limited by {}\n", 100 * kernel.occupancy,
                      replace_all(kernel.occupancy_limit, "_", " "));
  text += fmt::format("    spills        {} stored, {} loaded\n",
                      scaled(kernel.spill_store_bytes, "B"), scaled(kernel.spill_load_bytes, "B"));
  return text + (kernel.counters ? format_counters(kernel) : "");
}

}  // namespace

std::vector<std::string> format_call_entries(const CallProfile& call) {
  std::vector<std::string> entries;
  entries.reserve(call.kernels.size() + call.operators.size() + 1);
  for (const KernelProfile& kernel : call.kernels) entries.push_back(format_kernel(kernel));
  for (const OperatorProfile& op : call.operators) {
    entries.push_back(fmt::format("  {}{}: {}{}, {}\n",
                                  shown(truncate_text(op.name, max_name_bytes)), times(op.calls),
                                  op.time_us ? fmt::format("{:.1f} us, ", *op.time_us) : "",
                                  scaled(op.flops, "FLOP"), scaled(op.bytes, "B")));
  }
  if (call.omitted > 0) entries.push_back(fmt::format("  and {} more\n", call.omitted));
  return entries;
}

std::string format_profile_summary(const Profile& profile) {
  const Roofline& roofline = profile.roofline;
  std::string text = fmt::format("diagnosis: {}\n", shown(profile.diagnosis));
  text += fmt::format("roofline: at least {:.2f} us; {} take {:.2f} us", roofline.bound_us(),
                      scaled(roofline.bytes, "B"), roofline.memory_us);
  if (roofline.flops > 0) {
    text += fmt::format(", and {} of products take {:.2f} us", scaled(roofline.flops, "FLOP"),
                        roofline.compute_us);
  }
  text += '\n';
  for (const std::string& note : profile.notes) text += fmt::format("note: {}\n", shown(note));
  return text;
}

std::string format_profile(const Profile& profile) {
  const char* label =
      profile.counter_source == CounterSource::emulator ? " (times are estimates)" : "";
  return fmt::format("{0}\nanswer{1}\n{2}\nreference{1}\n{3}", format_profile_summary(profile),
                     label, fmt::join(format_call_entries(profile.answer), ""),
                     fmt::join(format_call_entries(profile.reference), ""));
}

}  // namespace warpmark
