// mbarrier, the barrier in shared memory behind cuda::barrier and cuda::pipeline.

#include <cstring>

#include "emulator/execution/async_copies.h"
#include "emulator/execution/memory_access.h"
#include "emulator/instructions/families.h"
#include "emulator/instructions/lanewise.h"

namespace warpmark::emulator {
namespace {

// PTX leaves the layout open. An arrival's token is the state that it found.
struct State {
  U64 pending : 20;
  U64 expected : 20;
  // Announced less delivered, which wraps while the deliveries are ahead.
  U64 awaited_bytes : 23;
  U64 phase : 1;

  void end_phase_if_complete() {
    if (pending != 0 || awaited_bytes != 0) return;
    pending = expected;
    phase ^= 1;
  }
};
static_assert(sizeof(State) == 8);

enum class Operation : U32 { arrive, arrive_and_drop, test_wait, try_wait };

Access access_of(const Instruction& instruction, AccessKind kind) {
  return {instruction, instruction.address, kind, sizeof(State)};
}

void initialise(Warp& warp, const Instruction& instruction, LaneMask mask) {
  LaneBytes values{};
  for (const int lane : Lanes(mask)) {
    const U32 count = (*warp.rows(instruction.sources[0]))[lane];
    const State state{count & 0xFFFFF, count & 0xFFFFF, 0, 0};
    std::memcpy(&values[lane], &state, sizeof(state));
  }
  write_lanes(warp, access_of(instruction, AccessKind::write), mask, values);
}

// Source 0 is the number of arrivals, and source 1 that of the bytes announced with them.
void arrive(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const LanePointers pointers = resolve(warp, access_of(instruction, AccessKind::atomic), mask);
  for (const int lane : Lanes(mask)) {
    const U32 count = (*warp.rows(instruction.sources[0]))[lane];
    State state;
    std::memcpy(&state, pointers[lane], sizeof(state));
    write_lane(warp.rows(instruction.destinations[0]), lane, std::bit_cast<U64>(state));
    if (static_cast<Operation>(instruction.variant) == Operation::arrive_and_drop) {
      state.expected -= count;
    }
    state.pending -= count;
    state.awaited_bytes += (*warp.rows(instruction.sources[1]))[lane];
    state.end_phase_if_complete();
    std::memcpy(pointers[lane], &state, sizeof(state));
  }
}

template <bool Counts>
void arrive_after_copies(Warp& warp, const Instruction& instruction, LaneMask mask) {
  finish_all_copies(warp, mask);
  if (Counts) return arrive(warp, instruction, mask);
  release_within_block(warp);
}

template <bool ByParity>
void test_phase(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const LanePointers pointers = resolve(warp, access_of(instruction, AccessKind::atomic), mask);
  const Row* given = warp.rows(instruction.sources[0]);
  LaneMask completed = 0;
  for (const int lane : Lanes(mask)) {
    State state;
    std::memcpy(&state, pointers[lane], sizeof(state));
    const U32 awaited =
        ByParity ? (*given)[lane] & 1 : std::bit_cast<State>(read_lane<U64>(given, lane)).phase;
    if (state.phase != awaited) completed |= lane_bit(lane);
  }
  write_predicate(*warp.rows(instruction.destinations[0]), completed, mask);
}

void take_barrier_address(Decoder& decoder) {
  require(decoder.take("b64"));
  decoder.instruction.address = decoder.next_address(decoder.take_space());
}

void decode_mbarrier(Decoder& decoder) {
  Instruction& instruction = decoder.instruction;
  if (const auto step = decoder.take_any({"init", "inval"})) {
    take_barrier_address(decoder);
    if (*step == 0) instruction.sources[0] = decoder.source(decoder.next_operand(), b32_type);
    instruction.execute = *step == 0 ? initialise : do_nothing;
    return;
  }
  decoder.ignore({"acquire", "release", "relaxed", "cta", "noComplete"});
  const bool announces_bytes = decoder.take("expect_tx");
  const auto form = decoder.take_any({"arrive", "arrive_drop", "test_wait", "try_wait"});
  require(form || announces_bytes);
  instruction.variant = form.value_or(0);
  const bool waits = static_cast<Operation>(instruction.variant) >= Operation::test_wait;
  if (form) decoder.bind(waits ? type_of<bool>() : b64_type, {});
  take_barrier_address(decoder);
  if (announces_bytes) {
    instruction.sources[0] = decoder.symbols.literal(form ? 1 : 0);
    instruction.sources[1] = decoder.source(decoder.next_operand(), b32_type);
    instruction.execute = arrive;
    return;
  }
  if (!waits) {
    instruction.sources[0] = decoder.operands_left() == 0
                                 ? decoder.symbols.literal(1)
                                 : decoder.source(decoder.next_operand(), b32_type);
    instruction.execute = arrive;
    return;
  }
  const bool by_parity = decoder.take("parity");
  instruction.sources[0] = decoder.source(decoder.next_operand(), by_parity ? b32_type : b64_type);
  // How long try_wait may block is only a hint.
  if (decoder.operands_left() != 0) decoder.next_operand();
  instruction.flow = Flow::poll;
  instruction.execute = by_parity ? test_phase<true> : test_phase<false>;
}

}  // namespace

// The copies are complete already, so without `.noinc` the extra arrival cancels out.
void decode_arrival_after_copies(Decoder& decoder) {
  require(decoder.take("arrive"));
  take_barrier_address(decoder);
  decoder.instruction.sources[0] = decoder.symbols.literal(1);
  decoder.instruction.execute =
      decoder.take("noinc") ? arrive_after_copies<true> : arrive_after_copies<false>;
}

void deliver_bytes(Warp& warp, const Instruction& copy, const Address& barrier, int lane,
                   U32 size_bytes) {
  std::byte* place =
      resolve(warp, {copy, barrier, AccessKind::atomic, sizeof(State)}, lane_bit(lane))[lane];
  State state;
  std::memcpy(&state, place, sizeof(state));
  state.awaited_bytes -= size_bytes;
  state.end_phase_if_complete();
  std::memcpy(place, &state, sizeof(state));
}

void add_arrival_barrier_opcodes(OpcodeTable& table) { table["mbarrier"] = decode_mbarrier; }

}  // namespace warpmark::emulator
