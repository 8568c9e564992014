// Moves fragments between memory and registers: wmma.load, wmma.store, ldmatrix and its kin.

#include <algorithm>
#include <cstring>

#include "emulator/execution/memory_access.h"
#include "emulator/instructions/families.h"
#include "emulator/instructions/fragments.h"

namespace warpmark::emulator {
namespace {

constexpr U32 tile_line_bytes = 16;

// A line is a row or a column, whichever is contiguous in memory.
void plan_accesses_by_line(Fragment& fragment, bool by_column, int run, int lanes_in_line) {
  const int line_count = by_column ? fragment.width : fragment.height;
  const int line_length = by_column ? fragment.height : fragment.width;
  for (int first_line = 0; first_line < line_count; first_line += warp_size / lanes_in_line) {
    const int lane_count = std::min((line_count - first_line) * lanes_in_line, warp_size);
    for (int first = 0; first < line_length; first += lanes_in_line * run) {
      MatrixPlaces places{};
      for (int lane = 0; lane < lane_count; ++lane) {
        const int line = first_line + lane / lanes_in_line;
        const int along = first + lane % lanes_in_line * run;
        places[lane] = static_cast<U16>(by_column ? along * fragment.width + line
                                                  : line * fragment.width + along);
      }
      fragment.accesses.emplace_back(low_bits(lane_count), places);
    }
  }
}

// Chooses the accesses that ptxas does, so that alignment, sectors and bank conflicts are a GPU's.
// Returns how many elements a lane moves at once.
int plan_accesses(Fragment& fragment, MatrixRole role, bool by_column, Space space) {
  const int bits = bits_of(fragment.element);
  const std::size_t per_lane = fragment.height * fragment.width / warp_size;
  const bool is_factor = role != MatrixRole::accumulator;
  const bool has_runs = per_lane > 1 && fragment.places[1][0] == (by_column ? fragment.width : 1);
  if (space == Space::shared && is_factor && (bits == 16 || (bits == 8 && has_runs))) {
    const int run = 8 * static_cast<int>(tile_line_bytes) / bits;
    plan_accesses_by_line(fragment, by_column, run, 1);
    return run;
  }
  if (bits == 16) {
    plan_accesses_by_line(fragment, by_column, 2, lanes_per_line);
    return 2;
  }
  const int run = !has_runs ? 1 : is_factor && bits == 8 ? 4 : 2;
  for (std::size_t index = 0; index < per_lane; index += run) {
    fragment.accesses.emplace_back(all_lanes, fragment.places[index]);
  }
  return run;
}

struct Piece {
  const Access& access;
  LaneMask lanes;
  const MatrixPlaces& places;
  // In the matrix, from one of a lane's elements to the next.
  int step;
  int element_bytes;
  int element_count;
};

template <class Visit>
void for_each_piece(Warp& warp, const Instruction& instruction, AccessKind kind, Visit visit) {
  const Fragment& fragment = warp.block.program.fragments[instruction.target];
  const bool by_column = instruction.is_transposed;
  const int element_bytes = bits_of(fragment.element) / 8;
  const int run = instruction.element_count;
  const int width_shift = std::countr_zero(static_cast<U32>(fragment.width));
  Address address = instruction.address;
  address.base = discard_rows;
  const Access access{instruction, address, kind, static_cast<U32>(run * element_bytes)};
  const Row* base = warp.rows(instruction.address.base);
  const Row& strides = *warp.rows(instruction.sources[0]);
  for (const auto& [lanes, places] : fragment.accesses) {
    for (int lane = 0; lane < warp_size; ++lane) {
      const U64 row = places[lane] >> width_shift;
      const U64 column = places[lane] & (fragment.width - 1);
      const U64 index = by_column ? column * strides[lane] + row : row * strides[lane] + column;
      write_lane(warp.rows(discard_rows), lane,
                 read_bits(base, lane, address.is_wide) + index * element_bytes);
    }
    visit(Piece{access, lanes, places, by_column ? fragment.width : 1, element_bytes, run});
  }
}

template <class Bits>
void copy_to_matrix(const Piece& piece, const LanePointers& pointers, MatrixBits& matrix) {
  for (const int lane : Lanes(piece.lanes)) {
    for (int i = 0; i < piece.element_count; ++i) {
      Bits bits = 0;
      std::memcpy(&bits, pointers[lane] + i * sizeof(Bits), sizeof(Bits));
      matrix[piece.places[lane] + i * piece.step] = bits;
    }
  }
}

void load_fragment(Warp& warp, const Instruction& instruction, LaneMask /*mask*/) {
  MatrixBits matrix;
  for_each_piece(warp, instruction, AccessKind::read, [&](const Piece& piece) {
    constexpr std::array by_size = {copy_to_matrix<U8>, copy_to_matrix<U16>, copy_to_matrix<U32>,
                                    copy_to_matrix<U64>};
    by_size.at(std::countr_zero(static_cast<U32>(piece.element_bytes)))(
        piece, resolve(warp, piece.access, piece.lanes), matrix);
  });
  write_fragment(warp, warp.block.program.fragments[instruction.target], matrix);
}

void store_fragment(Warp& warp, const Instruction& instruction, LaneMask /*mask*/) {
  MatrixBits matrix;
  read_fragment(warp, warp.block.program.fragments[instruction.target], matrix);
  for_each_piece(warp, instruction, AccessKind::write, [&](const Piece& piece) {
    LaneBytes values{};
    for (const int lane : Lanes(piece.lanes)) {
      for (int i = 0; i < piece.element_count; ++i) {
        std::memcpy(&values[lane][i * piece.element_bytes],
                    &matrix[piece.places[lane] + i * piece.step], piece.element_bytes);
      }
    }
    write_lanes(warp, piece.access, piece.lanes, values);
  });
}

// An 8 × 8 matrix of 16-bit elements. As a register, lane i has its i-th pair.
using Tile = std::array<std::array<U16, tile_lines>, tile_lines>;

Tile transposed(const Tile& tile, bool is_wanted) {
  if (!is_wanted) return tile;
  Tile result;
  for (int row = 0; row < tile_lines; ++row) {
    for (int column = 0; column < tile_lines; ++column) result[row][column] = tile[column][row];
  }
  return result;
}

// Each of the first 8, 16 or 32 lanes gives the address of one row.
LaneMask lanes_with_rows(const Instruction& instruction) {
  return static_cast<LaneMask>(low_bits(tile_lines * instruction.element_count));
}

void load_tiles(Warp& warp, const Instruction& instruction, LaneMask /*mask*/) {
  const LanePointers pointers =
      resolve(warp, {instruction, instruction.address, AccessKind::read, tile_line_bytes},
              lanes_with_rows(instruction));
  for (int i = 0; i < instruction.element_count; ++i) {
    Tile tile;
    for (int row = 0; row < tile_lines; ++row) {
      std::memcpy(&tile[row], pointers[i * tile_lines + row], tile_line_bytes);
    }
    *warp.rows(instruction.destinations[i]) =
        std::bit_cast<Row>(transposed(tile, instruction.is_transposed));
  }
}

void store_tiles(Warp& warp, const Instruction& instruction, LaneMask /*mask*/) {
  LaneBytes values{};
  for (int i = 0; i < instruction.element_count; ++i) {
    const Tile tile = transposed(std::bit_cast<Tile>(*warp.rows(instruction.sources[i])),
                                 instruction.is_transposed);
    std::memcpy(&values[i * tile_lines], &tile, sizeof(tile));
  }
  write_lanes(warp, {instruction, instruction.address, AccessKind::write, tile_line_bytes},
              lanes_with_rows(instruction), values);
}

void transpose_tile(Warp& warp, const Instruction& instruction, LaneMask /*mask*/) {
  *warp.rows(instruction.destinations[0]) =
      std::bit_cast<Row>(transposed(std::bit_cast<Tile>(*warp.rows(instruction.sources[0])), true));
}

void decode_wmma(Decoder& decoder) {
  if (decoder.take("mma")) return decode_matrix_product(decoder);
  Instruction& instruction = decoder.instruction;
  const bool loads = decoder.take_one({"store", "load"}) == 1;
  const auto role = static_cast<MatrixRole>(std::min(decoder.take_one({"a", "b", "c", "d"}), 2U));
  const MatrixShape shape = take_shape(decoder);
  const auto element = take_element(decoder);
  require(element && bits_of(*element) >= 8);
  const bool by_column = instruction.is_transposed = decoder.take_one({"row", "col"}) == 1;
  const Space space = decoder.take_space();
  if (!loads) instruction.address = decoder.next_address(space);
  instruction.target = take_fragment(decoder, shape, role, *element, loads);
  if (loads) instruction.address = decoder.next_address(space);
  Fragment& fragment = decoder.symbols.program().fragments.back();
  instruction.sources[0] =
      decoder.operands_left() != 0
          ? decoder.source(decoder.next_operand(), b32_type)
          : decoder.symbols.literal(by_column ? fragment.height : fragment.width);
  instruction.element_count = static_cast<U8>(plan_accesses(fragment, role, by_column, space));
  make_warp_wide(decoder, loads ? with_whole_warp<load_fragment> : with_whole_warp<store_fragment>);
}

void take_tile_modifiers(Decoder& decoder) {
  require(decoder.take("m8n8") && decoder.take("b16"));
  decoder.instruction.is_transposed = decoder.take("trans");
}

void decode_ldmatrix_or_stmatrix(Decoder& decoder) {
  Instruction& instruction = decoder.instruction;
  const bool loads = decoder.opcode() == "ldmatrix";
  take_tile_modifiers(decoder);
  instruction.element_count = static_cast<U8>(1 << decoder.take_one({"x1", "x2", "x4"}));
  const Space space = decoder.take_space();
  if (!loads) instruction.address = decoder.next_address(space);
  const auto tiles = decoder.next_elements(instruction.element_count);
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    if (loads) instruction.destinations[i] = decoder.destination(tiles[i], b32_type);
    if (!loads) instruction.sources[i] = decoder.source(tiles[i], b32_type);
  }
  if (loads) instruction.address = decoder.next_address(space);
  make_warp_wide(decoder, loads ? with_whole_warp<load_tiles> : with_whole_warp<store_tiles>);
}

void decode_movmatrix(Decoder& decoder) {
  take_tile_modifiers(decoder);
  require(decoder.instruction.is_transposed);
  decoder.bind(b32_type, {b32_type});
  make_warp_wide(decoder, with_whole_warp<transpose_tile>);
}

}  // namespace

void add_matrix_opcodes(OpcodeTable& table) {
  table.insert({{"mma", decode_matrix_product},
                {"wmma", decode_wmma},
                {"ldmatrix", decode_ldmatrix_or_stmatrix},
                {"stmatrix", decode_ldmatrix_or_stmatrix},
                {"movmatrix", decode_movmatrix}});
}

}  // namespace warpmark::emulator
