// Hopper's bulk copies (TMA) between global and shared memory, of plain bytes and of boxes of a
// tensor, and the instructions that make a tensor's map. A block is a cluster of its own.
//
// The bytes move at once, as accesses of the warp that asks, so bounds and races are checked as for
// any other. An mbarrier then hands them on.

#include <fmt/format.h>

#include <cstring>

#include "emulator/execution/memory_access.h"
#include "emulator/instructions/families.h"
#include "emulator/instructions/lanewise.h"
#include "emulator/memory/swizzle.h"
#include "emulator/tensor_map.h"

namespace warpmark::emulator {
namespace {

constexpr U32 piece_bytes = 16;
constexpr U32 box_alignment_bytes = 128;
constexpr U32 map_alignment_bytes = 64;

// The instruction's address is in shared memory, and its source address is in global memory or is
// the map's. Source 0 is the size of a plain copy; sources 1 and 2 add up to the barrier's address.
enum Direction : U32 { to_shared, to_global };

U64 address_in(Warp& warp, const Address& address, int lane) {
  return read_bits(warp.rows(address.base), lane, address.is_wide) + address.offset_bytes;
}

// Moves pieces of one size, 32 at a time.
class Mover {
 public:
  Mover(Warp& warp, const Instruction& instruction, U32 size_bytes, std::byte filling = {})
      : warp_(warp), instruction_(instruction), size_bytes_(size_bytes), filling_(filling) {}

  // No global address means a piece outside the tensor, which is filled in or left out.
  void add(U64 shared, std::optional<U64> global) {
    shared_[count_] = shared;
    global_[count_] = global.value_or(0);
    if (global) inside_ |= lane_bit(count_);
    if (++count_ == warp_size) finish();
  }

  void finish() {
    const auto all = static_cast<LaneMask>(low_bits(std::exchange(count_, 0)));
    const LaneMask inside = std::exchange(inside_, 0);
    const bool loads = instruction_.variant == to_shared;
    LaneBytes values;
    for (const int lane : Lanes(all & ~inside)) values[lane].fill(filling_);
    if (inside != 0) {
      const Address from = point_at(loads ? Space::global : Space::shared);
      const LanePointers places =
          resolve(warp_, {instruction_, from, AccessKind::read, size_bytes_}, inside);
      for (const int lane : Lanes(inside))
        std::memcpy(values[lane].data(), places[lane], size_bytes_);
    }
    if (const LaneMask written = loads ? all : inside; written != 0) {
      const Address to = point_at(loads ? Space::shared : Space::global);
      write_lanes(warp_, {instruction_, to, AccessKind::write, size_bytes_}, written, values);
    }
  }

 private:
  Address point_at(Space space) {
    const auto& addresses = space == Space::shared ? shared_ : global_;
    for (int lane = 0; lane < warp_size; ++lane)
      write_lane(warp_.rows(scratch_rows), lane, addresses[lane]);
    return {scratch_rows, space == Space::global, space};
  }

  Warp& warp_;
  const Instruction& instruction_;
  U32 size_bytes_;
  std::byte filling_;
  std::array<U64, warp_size> shared_{};
  std::array<U64, warp_size> global_{};
  int count_ = 0;
  LaneMask inside_ = 0;
};

// These two return the number of bytes.
U32 copy_bytes(Warp& warp, const Instruction& instruction, int lane) {
  const U32 size_bytes = (*warp.rows(instruction.sources[0]))[lane];
  if (size_bytes % piece_bytes != 0) {
    warp.fail(instruction, lane, FaultKind::misaligned_address, "misaligned bulk copy",
              "whose size must be a multiple of 16 bytes");
  }
  const U64 shared = address_in(warp, instruction.address, lane);
  const U64 global = address_in(warp, instruction.source_address, lane);
  Mover mover(warp, instruction, piece_bytes);
  for (U64 done = 0; done < size_bytes; done += piece_bytes)
    mover.add(shared + done, global + done);
  mover.finish();
  return size_bytes;
}

TensorMap read_map(Warp& warp, const Instruction& instruction, int lane) {
  TensorMap map;
  Address address = instruction.source_address;
  for (U32 done = 0; done < sizeof(map); done += piece_bytes, address.offset_bytes += piece_bytes) {
    const Access read{instruction, address, AccessKind::read, piece_bytes,
                      done == 0 ? map_alignment_bytes : piece_bytes};
    std::memcpy(reinterpret_cast<std::byte*>(&map) + done,
                resolve(warp, read, lane_bit(lane))[lane], piece_bytes);
  }
  return map;
}

// Returns the number of elements in the box.
U32 check_map(Warp& warp, const Instruction& instruction, int lane, const TensorMap& map,
              std::size_t rank) {
  constexpr U32 max_box_extent = 256;
  constexpr U64 max_box_elements = 256 << 10;
  U64 elements = 1;
  bool is_valid = map.last_dimension + std::size_t{1} == rank;
  bool is_dense = map.interleave == 0;
  for (std::size_t i = 0; i < rank; ++i) {
    is_valid &= map.box[i] - 1 < max_box_extent;
    is_dense &= map.element_steps[i] == 1;
    elements *= map.box[i];
  }
  const U32 row_bytes = map.box[0] * map.element_bytes();
  if (!is_valid || elements > max_box_elements || row_bytes % piece_bytes != 0) {
    warp.fail(instruction, lane, FaultKind::trap, "tensor copy reached",
              fmt::format("with what is no valid tensor map of {} dimensions", rank));
  }
  if (!is_dense || row_bytes == 0 || map.swizzle > 3 ||
      (map.swizzle != 0 && row_bytes != piece_bytes << map.swizzle)) {
    warp.fail(
        instruction, lane, FaultKind::unsupported,
        "the virtual device does not support a tensor map that is interleaved, skips elements, "
        "converts them, or has rows narrower than its swizzle, reached");
  }
  return static_cast<U32>(elements);
}

U32 copy_box(Warp& warp, const Instruction& instruction, int lane) {
  const std::vector<RowIndex>& coordinates = warp.block.program.operand_lists[instruction.target];
  const TensorMap map = read_map(warp, instruction, lane);
  const U32 elements = check_map(warp, instruction, lane, map, coordinates.size());
  const auto start_of = [&](std::size_t i) -> S64 {
    return static_cast<S32>((*warp.rows(coordinates[i]))[lane]);
  };
  const auto box = static_cast<U32>(address_in(warp, instruction.address, lane));
  const U32 element_bytes = map.element_bytes();
  if (box % box_alignment_bytes != 0 || start_of(0) * element_bytes % piece_bytes != 0) {
    warp.fail(instruction, lane, FaultKind::misaligned_address, "misaligned tensor copy",
              "whose box must start at a multiple of 128 bytes in shared memory, and of 16 in the "
              "tensor");
  }
  const std::byte filling = map.fills_with_nan != 0 ? poison : std::byte{0};
  Mover pieces(warp, instruction, piece_bytes, filling);
  // For a piece that the tensor's edge cuts.
  Mover singles(warp, instruction, element_bytes, filling);
  const U32 per_piece = piece_bytes / element_bytes;
  for (U32 element = 0; element < elements; element += per_piece) {
    const S64 column = start_of(0) + element % map.box[0];
    U64 global = map.address + column * element_bytes;
    S64 inside = column < 0 ? 0 : std::clamp<S64>(map.sizes[0] - column, 0, per_piece);
    U32 rest = element / map.box[0];
    for (std::size_t i = 1; i < coordinates.size(); rest /= map.box[i++]) {
      const S64 index = start_of(i) + rest % map.box[i];
      if (index < 0 || index >= map.sizes[i]) inside = 0;
      global += index * map.strides_bytes[i - 1];
    }
    const U64 shared = swizzled(box + element * element_bytes, piece_bytes << map.swizzle);
    if (inside == 0 || inside == per_piece) {
      pieces.add(shared, inside == 0 ? std::nullopt : std::optional(global));
      continue;
    }
    for (S64 i = 0; i < per_piece; ++i) {
      const U64 offset = i * element_bytes;
      singles.add(shared + offset, i < inside ? std::optional(global + offset) : std::nullopt);
    }
  }
  pieces.finish();
  singles.finish();
  return elements * element_bytes;
}

template <U32 (*Copy)(Warp&, const Instruction&, int)>
void copy_in_bulk(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const Address barrier{instruction.sources[1], false, Space::shared,
                        (*warp.rows(instruction.sources[2]))[0]};
  for (const int lane : Lanes(mask)) {
    const U32 size_bytes = Copy(warp, instruction, lane);
    if (instruction.variant == to_shared)
      deliver_bytes(warp, instruction, barrier, lane, size_bytes);
  }
}

void take_box(Decoder& decoder) {
  decoder.ignore({"tile"});
  const Operand& place = decoder.next_operand();
  require(place.items.size() == 1 + decoder.take_one({"1d", "2d", "3d", "4d", "5d"}));
  decoder.instruction.source_address = decoder.address_of(place, Space::generic);
  std::vector<RowIndex> coordinates;
  coordinates.reserve(place.items.size());
  for (const Operand& item : place.items) coordinates.push_back(decoder.source(item, b32_type));
  decoder.keep_operands(std::move(coordinates));
}

// The variant is the field's size.
void replace_field(Warp& warp, const Instruction& instruction, LaneMask mask) {
  LaneBytes values{};
  for (const int lane : Lanes(mask)) {
    const U64 value = read_bits(warp.rows(instruction.sources[0]), lane, instruction.variant == 8);
    std::memcpy(values[lane].data(), &value, sizeof(value));
  }
  write_lanes(warp, {instruction, instruction.address, AccessKind::write, instruction.variant},
              mask, values);
}

void publish_map(Warp& warp, const Instruction& instruction, LaneMask mask) {
  const U64 shared = address_in(warp, instruction.address, first_lane(mask));
  const U64 global = address_in(warp, instruction.source_address, first_lane(mask));
  Mover mover(warp, instruction, piece_bytes);
  for (U32 done = 0; done < sizeof(TensorMap); done += piece_bytes)
    mover.add(shared + done, global + done);
  mover.finish();
  pass_fence(warp, instruction);
}

void decode_replacement(Decoder& decoder) {
  struct Field {
    std::string_view name;
    std::size_t offset_bytes;
    U32 size_bytes = 4;
    // 0 for one that is no list.
    U32 length = 0;
  };
  static constexpr std::array<Field, 10> fields{
      {{"global_address", offsetof(TensorMap, address), 8},
       {"global_stride", offsetof(TensorMap, strides_bytes), 8, max_tensor_rank - 1},
       {"global_dim", offsetof(TensorMap, sizes), 4, max_tensor_rank},
       {"box_dim", offsetof(TensorMap, box), 4, max_tensor_rank},
       {"element_stride", offsetof(TensorMap, element_steps), 4, max_tensor_rank},
       {"rank", offsetof(TensorMap, last_dimension)},
       {"elemtype", offsetof(TensorMap, element_type)},
       {"interleave_layout", offsetof(TensorMap, interleave)},
       {"swizzle_mode", offsetof(TensorMap, swizzle)},
       {"fill_mode", offsetof(TensorMap, fills_with_nan)}}};
  const auto* field =
      std::ranges::find_if(fields, [&](const Field& each) { return decoder.take(each.name); });
  require(field != fields.end() && decoder.take("tile") && decoder.take("b1024"));
  Instruction& instruction = decoder.instruction;
  instruction.address = decoder.next_address(decoder.take_space());
  instruction.address.offset_bytes += field->offset_bytes;
  if (field->length != 0) {
    const Operand& index = decoder.next_operand();
    require(index.kind == Operand::Kind::integer && index.bits < field->length);
    instruction.address.offset_bytes += index.bits * field->size_bytes;
  }
  const Type type = decoder.take_type();
  require(type.size_bytes == field->size_bytes);
  instruction.sources[0] = decoder.source(decoder.next_operand(), type);
  instruction.variant = field->size_bytes;
  instruction.execute = replace_field;
}

void decode_tensormap(Decoder& decoder) {
  if (decoder.take("replace")) return decode_replacement(decoder);
  require(decoder.take("cp_fenceproxy"));
  take_memory_ordering(decoder);
  decoder.ignore({"global", "shared::cta", "tensormap::generic", "sync", "aligned"});
  Instruction& instruction = decoder.instruction;
  instruction.source_address = decoder.next_address(Space::global);
  instruction.address = decoder.next_address(Space::shared);
  decoder.next_operand();
  instruction.variant = to_global;
  instruction.execute = publish_map;
}

}  // namespace

void decode_bulk_copy(Decoder& decoder) {
  Instruction& instruction = decoder.instruction;
  // A copy is complete already, and a prefetch never faults.
  if (decoder.take_any({"commit_group", "wait_group", "prefetch"})) {
    decoder.ignore(
        {"read", "tensor", "1d", "2d", "3d", "4d", "5d", "tile", "L2", "global", "L2::cache_hint"});
    while (decoder.operands_left() != 0) decoder.next_operand();
    instruction.execute = do_nothing;
    return;
  }
  instruction.variant = decoder.take_one({"mbarrier::complete_tx::bytes", "bulk_group"});
  require(decoder.take("global"));
  decoder.take_one({"shared::cluster", "shared::cta"});
  const bool is_of_tensor = decoder.take("tensor");
  const bool loads = instruction.variant == to_shared;
  if (loads) instruction.address = decoder.next_address(Space::shared);
  if (is_of_tensor) {
    take_box(decoder);
  } else {
    instruction.source_address = decoder.next_address(Space::global);
  }
  if (!loads) instruction.address = decoder.next_address(Space::shared);
  if (!is_of_tensor) instruction.sources[0] = decoder.source(decoder.next_operand(), b32_type);
  if (loads) {
    const Address barrier = decoder.next_address(Space::shared);
    instruction.sources[1] = barrier.base;
    instruction.sources[2] = decoder.symbols.literal(barrier.offset_bytes);
  }
  if (decoder.take("L2::cache_hint")) decoder.next_operand();
  instruction.execute = is_of_tensor ? copy_in_bulk<copy_box> : copy_in_bulk<copy_bytes>;
}

void add_bulk_copy_opcodes(OpcodeTable& table) { table["tensormap"] = decode_tensormap; }

}  // namespace warpmark::emulator
