#include "emulator/execution/call_stack.h"

#include <fmt/format.h>

#include <algorithm>

#include "emulator/execution/warp.h"

namespace warpmark::emulator {
namespace {

constexpr std::size_t max_call_depth = 1024;

void copy_slots(const std::byte* from_frame, const std::vector<Slot>& from, std::byte* to_frame,
                const std::vector<Slot>& to) {
  for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
    std::copy_n(from_frame + from[i].offset_bytes, std::min(from[i].size_bytes, to[i].size_bytes),
                to_frame + to[i].offset_bytes);
  }
}

std::size_t callee_of(Warp& warp, const Instruction& call, const CallSite& site, int lane) {
  if (!site.callees) return site.callee;
  const auto found = site.callees->find(read_lane<U64>(warp.rows(call.sources[0]), lane));
  if (found == site.callees->end()) {
    warp.fail(call, lane, FaultKind::illegal_address, "illegal call",
              "through a pointer that is not that of a device function");
  }
  return found->second;
}

}  // namespace

U64 frame_offset(Warp& warp, const Function& function, int lane) {
  return (*warp.rows(function.frame_pointer))[lane] - first_window_offset;
}

void CallStack::reset(U64 kernel_frame_bytes, std::byte garbage) {
  memory_.assign(kernel_frame_bytes, garbage);
  frames_.clear();
  saved_registers_.clear();
}

void CallStack::save_registers(Warp& warp, const Function& function, int lane) {
  saved_registers_.push_back((*warp.rows(function.frame_pointer))[lane]);
  for (const RowIndex row : function.rows) saved_registers_.push_back((*warp.rows(row))[lane]);
  for (const RowIndex row : function.predicate_rows) {
    saved_registers_.push_back(warp.predicate(row));
  }
}

void CallStack::restore_registers(Warp& warp, const Function& function, int lane) {
  const std::size_t first =
      saved_registers_.size() - 1 - function.rows.size() - function.predicate_rows.size();
  const U32* saved = &saved_registers_[first];
  (*warp.rows(function.frame_pointer))[lane] = *saved++;
  for (const RowIndex row : function.rows) (*warp.rows(row))[lane] = *saved++;
  for (const RowIndex row : function.predicate_rows) {
    write_predicate(*warp.rows(row), *saved++, lane_bit(lane));
  }
  saved_registers_.resize(first);
}

U32 CallStack::call(Warp& warp, const Instruction& instruction, int lane) {
  const Program& program = warp.block.program;
  const CallSite& site = program.call_sites[instruction.target];
  const std::size_t function = callee_of(warp, instruction, site, lane);
  const Function& callee = program.functions[function];
  const U64 start = align_up(memory_.size(), callee.frame_alignment_bytes);
  const U64 saved_bytes = saved_registers_.size() * sizeof(U32);
  if (frames_.size() == max_call_depth ||
      start + callee.frame_bytes + saved_bytes > max_stack_bytes) {
    warp.fail(instruction, lane, FaultKind::illegal_address, "stack overflow",
              fmt::format("{} calls deep", frames_.size()));
  }
  const bool is_recursive = std::ranges::find(frames_, function, &Frame::function) != frames_.end();
  if (is_recursive) save_registers(warp, callee, lane);
  frames_.push_back({&instruction, function, memory_.size(), is_recursive});
  memory_.resize(start + callee.frame_bytes, warp.block.launch.garbage.value_or(poison));
  copy_slots(memory_.data() + frame_offset(warp, program.functions[site.caller], lane),
             site.arguments, memory_.data() + start, callee.parameters);
  (*warp.rows(callee.frame_pointer))[lane] = static_cast<U32>(first_window_offset + start);
  return callee.entry;
}

U32 CallStack::leave(Warp& warp, int lane) {
  const Program& program = warp.block.program;
  const Frame frame = frames_.back();
  frames_.pop_back();
  const CallSite& site = program.call_sites[frame.call->target];
  const Function& callee = program.functions[frame.function];
  const U64 start = frame_offset(warp, callee, lane);
  if (frame.is_recursive) restore_registers(warp, callee, lane);
  copy_slots(memory_.data() + start, callee.results,
             memory_.data() + frame_offset(warp, program.functions[site.caller], lane),
             site.results);
  memory_.resize(frame.previous_size_bytes);
  return static_cast<U32>(frame.call - program.instructions.data()) + 1;
}

U32 CallStack::innermost_source_line() const {
  U32 line = 0;
  for (const Frame& frame : frames_) {
    if (frame.call->source_line != 0) line = frame.call->source_line;
  }
  return line;
}

}  // namespace warpmark::emulator
