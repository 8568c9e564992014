#pragma once

// Makes a handler from a function of one lane's values. The function's signature gives the
// operands, and a bool result is a predicate. It may take the instruction first, to read its modes.

#include <type_traits>
#include <utility>

#include "emulator/execution/warp.h"
#include "emulator/instructions/decoder.h"

namespace warpmark::emulator {

using Modes = const Instruction&;

template <Handler Body>
WARPMARK_AVX2 void with_avx2(Warp& warp, const Instruction& instruction, LaneMask mask) {
  Body(warp, instruction, mask);
}

// `Body` must be WARPMARK_INLINE.
template <Handler Body>
Handler fastest(Decoder& decoder) {
  return decoder.symbols.program().host_vectors == HostVectors::avx2 ? with_avx2<Body> : Body;
}

inline void do_nothing(Warp& /*warp*/, const Instruction& /*instruction*/, LaneMask /*mask*/) {}

template <class T>
constexpr Type type_of() {
  if (std::is_same_v<T, bool>) return {TypeKind::predicate, 1};
  return {std::is_floating_point_v<T> ? TypeKind::ieee : TypeKind::bits, sizeof(T)};
}

template <class Operation, class Result, class... Arguments>
struct LaneLoops {
  static constexpr bool is_worth_vectorising = ((sizeof(Arguments) >= 4) && ...);

  static void bind(Decoder& decoder) { decoder.bind(type_of<Result>(), {type_of<Arguments>()...}); }

  template <std::size_t... Index>
  WARPMARK_INLINE static Result apply(const Row* rows, const Instruction& instruction, int lane,
                                      std::index_sequence<Index...> /*indices*/) {
    if constexpr (std::is_invocable_v<Operation, Arguments...>) {
      return Operation{}(read_lane<Arguments>(rows + instruction.sources[Index], lane)...);
    } else {
      return Operation{}(instruction,
                         read_lane<Arguments>(rows + instruction.sources[Index], lane)...);
    }
  }

  WARPMARK_INLINE static void all(Warp& warp, const Instruction& instruction, LaneMask mask) {
    constexpr std::index_sequence_for<Arguments...> indices;
    const Row* rows = warp.rows(0);
    Row* destination = warp.rows(instruction.destinations[0]);
    if constexpr (std::is_same_v<Result, bool>) {
      LaneMask holds = 0;
      for (int lane = 0; lane < warp_size; ++lane) {
        holds |= lane_bits[lane] & (apply(rows, instruction, lane, indices) ? all_lanes : 0);
      }
      write_predicate(*destination, holds, mask);
    } else {
      std::array<Row, rows_of<Result>> results;
      for (int lane = 0; lane < warp_size; ++lane) {
        write_lane(results.data(), lane, apply(rows, instruction, lane, indices));
      }
      for (int row = 0; row < rows_of<Result>; ++row) {
        write_row(destination[row], results[row], mask);
      }
    }
  }

  static void active(Warp& warp, const Instruction& instruction, LaneMask mask) {
    Row* destination = warp.rows(instruction.destinations[0]);
    for (const int lane : Lanes(mask)) {
      const Result result =
          apply(warp.rows(0), instruction, lane, std::index_sequence_for<Arguments...>{});
      if constexpr (std::is_same_v<Result, bool>) {
        write_predicate(*destination, result ? all_lanes : 0, lane_bit(lane));
      } else {
        write_lane(destination, lane, result);
      }
    }
  }
};

template <class Operation, class Result, class... Arguments>
LaneLoops<Operation, Result, Arguments...> loops_for(Result (Operation::*)(Arguments...) const);
template <class Operation, class Result, class... Arguments>
LaneLoops<Operation, Result, Arguments...> loops_for(Result (Operation::*)(Modes, Arguments...)
                                                         const);
template <class Operation>
using LoopsFor = decltype(loops_for(&Operation::operator()));

// The operation also runs on the stale values of idle lanes, so it must be defined for all values.
template <class Operation>
Handler vectorised_handler(Decoder& decoder, Operation /*operation*/) {
  using Loops = LoopsFor<Operation>;
  if constexpr (Loops::is_worth_vectorising) {
    return fastest<Loops::all>(decoder);
  } else {
    return Loops::active;
  }
}

template <class Operation>
void vectorised(Decoder& decoder, Operation operation) {
  LoopsFor<Operation>::bind(decoder);
  decoder.instruction.execute = vectorised_handler(decoder, operation);
}

// For operations that are rare, or that have no vector form.
template <class Operation>
void lane_by_lane(Decoder& decoder, Operation /*operation*/) {
  LoopsFor<Operation>::bind(decoder);
  decoder.instruction.execute = LoopsFor<Operation>::active;
}

// Calls `visit` with a value of the C++ type that has the size of `type`, and no sign.
template <class Visit>
void visit_unsigned(Type type, Visit visit) {
  require(type.is_integer() && type.size_bytes >= 2);
  if (type.size_bytes == 2) return visit(U16{});
  return type.size_bytes == 4 ? visit(U32{}) : visit(U64{});
}

// The same, with the sign of `type`.
template <class Visit>
void visit_integer(Type type, Visit visit) {
  visit_unsigned(type, [&]<class T>(T value) {
    return type.is_signed() ? visit(std::make_signed_t<T>{}) : visit(value);
  });
}

template <class Visit>
void visit_float(Type type, Visit visit) {
  require(type == f32_type || type == f64_type);
  return type == f32_type ? visit(float{}) : visit(double{});
}

}  // namespace warpmark::emulator
