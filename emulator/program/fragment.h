#pragma once

// A matrix that is spread over the registers of a warp, as tensor-core instructions have it.

#include <array>
#include <utility>
#include <vector>

#include "emulator/program/lanes.h"

namespace warpmark::emulator {

enum class Element : U8 { f16, bf16, tf32, f32, f64, e4m3, e5m2, s32, s8, u8, s4, u4 };

constexpr int bits_of(Element element) {
  constexpr std::array bits = {16, 16, 32, 32, 64, 8, 8, 32, 8, 8, 4, 4};
  return bits.at(static_cast<std::size_t>(element));
}

// Each is row * width + column.
using MatrixPlaces = std::array<U16, warp_size>;

struct Fragment {
  Element element = Element::f32;
  int height = 0;
  int width = 0;
  std::vector<RowIndex> registers;
  // For each element that the registers hold, low bits first. Later ones may repeat earlier ones.
  std::vector<MatrixPlaces> places;
  // For a load or a store: each access that it makes, with the first element that a lane reaches.
  std::vector<std::pair<LaneMask, MatrixPlaces>> accesses;
};

}  // namespace warpmark::emulator
