// wgmma, with which four warps multiply matrices in shared memory, as the PTX ISA lays them out.
// Each warp works out its own 16 rows as soon as it gets here, so the waits have nothing left to
// do.

#include <fmt/format.h>

#include <cstring>

#include "emulator/execution/host_thread.h"
#include "emulator/execution/memory_access.h"
#include "emulator/instructions/families.h"
#include "emulator/instructions/tensor_core.h"
#include "emulator/memory/swizzle.h"

namespace warpmark::emulator {
namespace {

constexpr int rows_per_warp = 16;
constexpr U32 warps_per_group = 4;
// Along k, whatever the type.
constexpr int depth_bytes = 32;
constexpr int piece_bytes = 16;
// The columns that one Product holds.
constexpr int slice_width = 32;

// Sources 0 and 1 are the descriptors of a and b. Source 2 says whether the sum so far is added to,
// and source 3 holds these flags. The target's fragments are a, b, and then each slice of the sum;
// a factor in shared memory has no registers there.
enum Flag : U32 { negates = 1, transposes_left = 2, transposes_right = 4 };

// A matrix in shared memory. A line is a row of a, or a column of b.
class SharedMatrix {
 public:
  SharedMatrix(U64 descriptor, bool is_transposed)
      : start_(field(descriptor, 0)),
        leading_bytes_(field(descriptor, 16)),
        stride_bytes_(field(descriptor, 32)),
        first_line_(descriptor >> 49 & 7),
        row_bytes_(std::array<U32, 4>{16, 128, 64, 32}[descriptor >> 62]),
        is_transposed_(is_transposed) {}

  bool is_transposed() const { return is_transposed_; }

  // Of 16 bytes from this line and depth on. They run along the depth, or if transposed across
  // lines.
  U32 address_of(U32 line, U32 depth, U32 element_bytes) const {
    const bool is_swizzled = row_bytes_ != piece_bytes;
    U32 offset = 0;
    if (!is_transposed_) {
      const U32 piece = depth * element_bytes / piece_bytes;
      offset = line / 8 * stride_bytes_ + line % 8 * row_bytes_ +
               piece * (is_swizzled ? piece_bytes : leading_bytes_);
    } else {
      const U32 across_bytes = line * element_bytes;
      offset = across_bytes % row_bytes_ + depth % 8 * row_bytes_ +
               across_bytes / row_bytes_ * (is_swizzled ? leading_bytes_ : stride_bytes_) +
               depth / 8 * (is_swizzled ? stride_bytes_ : leading_bytes_);
    }
    return swizzled(start_ + offset, row_bytes_, first_line_);
  }

 private:
  static U32 field(U64 descriptor, int first_bit) {
    return (descriptor >> first_bit & 0x3FFF) << 4;
  }

  U32 start_;
  U32 leading_bytes_;
  U32 stride_bytes_;
  U32 first_line_;
  U32 row_bytes_;
  bool is_transposed_;
};

// A descriptor keeps 18 bits of an address, and so loses the gaps between shared variables.
U32 with_gaps(const Program& program, U32 address) {
  const U32 offset = (address - first_window_offset) & 0x3FFFF;
  U64 full = first_window_offset + offset;
  U64 nearest = 0;
  for (const SharedVariable& variable : program.shared_variables) {
    if (variable.offset_bytes > offset || variable.offset_bytes < nearest) continue;
    nearest = variable.offset_bytes;
    full = variable.address + offset - nearest;
  }
  return static_cast<U32>(full);
}

struct Lines {
  int first;
  int count;
  // In the matrix that is filled, from one line to the next and from one depth to the next.
  int line_step;
  int depth_step;
};

WARPMARK_INLINE void read_lines(Warp& warp, const Instruction& instruction,
                                const SharedMatrix& matrix, Element element, Lines lines,
                                MatrixBits& bits) {
  const int element_bytes = bits_of(element) / 8;
  const int per_piece = piece_bytes / element_bytes;
  const int pieces = lines.count * depth_bytes / piece_bytes;
  // Eight neighbouring lanes take the eight rows of one tile, as ldmatrix's would.
  const auto start_of = [&](int piece) {
    return matrix.is_transposed()
               ? std::pair(piece / 16 * 8, piece % 16)
               : std::pair(piece / 16 * 8 + piece % 8, piece / 8 % 2 * per_piece);
  };
  const int step = matrix.is_transposed() ? lines.line_step : lines.depth_step;
  const Address address{scratch_rows, false, Space::shared};
  for (int first = 0; first < pieces; first += warp_size) {
    const auto lanes = static_cast<LaneMask>(low_bits(std::min<int>(pieces - first, warp_size)));
    for (const int lane : Lanes(lanes)) {
      const auto [line, depth] = start_of(first + lane);
      (*warp.rows(scratch_rows))[lane] = with_gaps(
          warp.block.program, matrix.address_of(lines.first + line, depth, element_bytes));
    }
    const LanePointers places =
        resolve(warp, {instruction, address, AccessKind::read, piece_bytes}, lanes);
    if (warp.block.host_thread.is_sampled()) continue;
    for (const int lane : Lanes(lanes)) {
      const auto [line, depth] = start_of(first + lane);
      std::array<U64, 2> words;
      std::memcpy(words.data(), places[lane], piece_bytes);
      for (int i = 0, bit = 0; i < per_piece; ++i, bit += 8 * element_bytes) {
        bits[line * lines.line_step + depth * lines.depth_step + i * step] =
            words[bit / 64] >> bit % 64 & low_bits(8 * element_bytes);
      }
    }
  }
}

WARPMARK_INLINE void multiply(Warp& warp, const Instruction& instruction, LaneMask /*mask*/) {
  const U32 place_in_group = warp.index() % warps_per_group;
  if ((warp.index() - place_in_group + warps_per_group) * warp_size >
      warp.block.launch.block.volume()) {
    warp.fail(instruction, 0, FaultKind::trap, "wgmma reached",
              "without the four warps that it needs");
  }
  warp.block.tensor_core_flops += U64{warp_size} * instruction.flops_per_lane;
  const Fragment* fragments = &warp.block.program.fragments[instruction.target];
  const Fragment& left = fragments[0];
  const Fragment& right = fragments[1];
  const U32 flags = (*warp.rows(instruction.sources[3]))[0];
  const auto matrix_of = [&](int source, Flag transposes) {
    return SharedMatrix(read_lane<U64>(warp.rows(instruction.sources[source]), 0),
                        (flags & transposes) != 0);
  };
  // No value means anything in a sample, but the reads are counted.
  const bool computes = !warp.block.host_thread.is_sampled();
  const int depth = left.width;
  Product product;
  MatrixBits bits;
  if (left.registers.empty()) {
    const Lines rows{static_cast<int>(place_in_group) * rows_per_warp, rows_per_warp, depth, 1};
    read_lines(warp, instruction, matrix_of(0, transposes_left), left.element, rows, bits);
  } else {
    read_fragment(warp, left, bits);
  }
  if (computes) decode_factor(bits, rows_per_warp * depth, left.element, product.a);
  for (int i = 0; computes && (flags & negates) != 0 && i < rows_per_warp * depth; ++i) {
    product.a.values[i] = -product.a.values[i];
  }

  // The group reads b once, so only one of its warps counts that.
  const U64 repeats = std::exchange(warp.repeats, place_in_group == 0 ? warp.repeats : 0);
  for (int column = 0; column < right.width; column += slice_width) {
    const Fragment& sum = fragments[2 + column / slice_width];
    read_lines(warp, instruction, matrix_of(1, transposes_right), right.element,
               {column, sum.width, 1, sum.width}, bits);
    if (!computes) continue;
    product.shape = {rows_per_warp, sum.width, depth};
    decode_factor(bits, depth * sum.width, right.element, product.b);
    read_fragment(warp, sum, bits);
    if (warp.predicate(instruction.sources[2]) == 0) bits.fill(0);
    decode_factor(bits, rows_per_warp * sum.width, sum.element, product.c);
    if (sum.element == Element::s32) {
      multiply_in_order(product, instruction, sum.element, bits);
    } else {
      multiply_narrow_floats(product, sum.element, sum.element, depth, bits);
    }
    write_fragment(warp, sum, bits);
  }
  warp.repeats = repeats;
}

int take_width(Decoder& decoder, int depth) {
  for (int width = 8; width <= 256; width += 8) {
    if (decoder.take(fmt::format("m64n{}k{}", width, depth))) return width;
  }
  require(false);
  return 0;
}

// The flags among the operands that follow the sum's scale.
U32 take_flags(Decoder& decoder, const Fragment& left) {
  const auto next_literal = [&] {
    require(decoder.peek_operand().kind == Operand::Kind::integer);
    return static_cast<S64>(decoder.next_operand().bits);
  };
  U32 flags = 0;
  for (int factor = 0; factor < 2 && !is_integer(left.element); ++factor) {
    if (next_literal() < 0) flags ^= negates;
  }
  if (bits_of(left.element) != 16) return flags;
  if (left.registers.empty() && next_literal() != 0) flags |= transposes_left;
  return next_literal() != 0 ? flags | transposes_right : flags;
}

void decode_product(Decoder& decoder) {
  Instruction& instruction = decoder.instruction;
  std::array<Element, 3> types{};
  for (Element& type : types) {
    const auto element = take_element(decoder);
    require(element.has_value());
    type = *element;
  }
  const auto [sum, left, right] = types;
  require(accumulates(sum, left) && accumulates(sum, right) && bits_of(left) == bits_of(right) &&
          bits_of(left) >= 8 && bits_of(left) <= 32);
  const int depth = 8 * depth_bytes / bits_of(left);
  const int width = take_width(decoder, depth);
  if (sum == Element::s32) instruction.saturates = decoder.take("satfinite");

  // A register holds this many columns of the sum, over all lanes.
  const int columns_per_register = 64 / bits_of(sum);
  const auto registers = decoder.next_elements(width / columns_per_register);
  std::vector<Fragment>& fragments = decoder.symbols.program().fragments;
  instruction.target = static_cast<U32>(fragments.size());
  if (decoder.peek_operand().kind == Operand::Kind::list) {
    take_fragment(decoder, {rows_per_warp, 8, depth}, MatrixRole::left, left, false);
  } else {
    instruction.sources[0] = decoder.source(decoder.next_operand(), b64_type);
    fragments.push_back({left, rows_per_warp, depth});
  }
  instruction.sources[1] = decoder.source(decoder.next_operand(), b64_type);
  fragments.push_back({right, depth, width});
  for (int column = 0; column < width; column += slice_width) {
    const int columns = std::min(slice_width, width - column);
    add_accumulator(
        decoder, {rows_per_warp, columns, depth}, sum,
        registers.subspan(column / columns_per_register, columns / columns_per_register));
  }
  instruction.sources[2] = decoder.predicate_source(decoder.next_operand());
  instruction.sources[3] =
      decoder.symbols.literal(take_flags(decoder, fragments[instruction.target]));
  make_warp_wide(decoder, decoder.symbols.program().host_vectors == HostVectors::avx2
                              ? with_whole_warp<with_avx2<multiply>>
                              : with_whole_warp<multiply>);
}

void decode_wgmma(Decoder& decoder) {
  if (decoder.take("mma_async")) return decode_product(decoder);
  if (decoder.take_one({"wait_group", "commit_group", "fence"}) == 0) decoder.next_operand();
  make_warp_wide(decoder, with_whole_warp<do_nothing>);
}

// Registers are not rationed here.
void decode_setmaxnreg(Decoder& decoder) {
  decoder.take_one({"inc", "dec"});
  decoder.source(decoder.next_operand(), decoder.take_type());
  make_warp_wide(decoder, with_whole_warp<do_nothing>);
}

}  // namespace

void add_warpgroup_opcodes(OpcodeTable& table) {
  table.insert({{"wgmma", decode_wgmma}, {"setmaxnreg", decode_setmaxnreg}});
}

}  // namespace warpmark::emulator
