#pragma once

// What a CUtensorMap holds on the virtual device. A GPU's layout is secret, so no answer can rely
// on it: the host fills one in through cuTensorMapEncodeTiled, and a kernel with tensormap.replace.

#include <array>
#include <cstdint>

namespace warpmark::emulator {

inline constexpr int max_tensor_rank = 5;

// Dimensions count from the innermost. The codes are those of tensormap.replace.
struct TensorMap {
  std::uint64_t address = 0;
  // Of each dimension after the first.
  std::array<std::uint64_t, max_tensor_rank - 1> strides_bytes{};
  std::array<std::uint32_t, max_tensor_rank> sizes{};
  std::array<std::uint32_t, max_tensor_rank> box{};
  std::array<std::uint32_t, max_tensor_rank> element_steps{};
  std::uint32_t last_dimension = 0;
  std::uint32_t element_type = 0;
  std::uint32_t interleave = 0;
  std::uint32_t swizzle = 0;
  std::uint32_t fills_with_nan = 0;
  std::array<std::uint32_t, 2> unused{};

  // 0 for the types that a copy would convert.
  std::uint32_t element_bytes() const {
    // u8, u16, u32, s32, u64, s64, f16, f32, f32.ftz, f64, bf16
    constexpr std::array<std::uint32_t, 11> bytes{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2};
    return element_type < bytes.size() ? bytes[element_type] : 0;
  }
};
static_assert(sizeof(TensorMap) == 128);

}  // namespace warpmark::emulator
