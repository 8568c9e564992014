#include "harness/judging/swapped_sizes.h"

#include <algorithm>
#include <bit>
#include <set>

namespace warpmark {
namespace {

struct Limits {
  double bytes;
  double flops;

  bool admit(const ProblemDescription& problem) const {
    return problem.tensor_bytes() <= bytes && problem.flops <= flops;
  }
};

// Every wrong answer pays for a round at each size, so these are about 0.1 s and 1 s of emulation.
constexpr Limits cheap{16 << 20, 1.5e8};
constexpr Limits affordable{128 << 20, 1e9};

// By what the dimensions of each kind must leave the same remainders as at the full size. Shapes
// tell the kinds apart, and names play no part.
struct Tiles {
  // An input's first extent, its others, and those of weights and all the rest.
  std::int64_t batch;
  std::int64_t data;
  std::int64_t model;
};

// Leaves the full value.
constexpr std::int64_t all = INT64_MAX;

// The least from `small` on that leaves the full size's remainder by `tile`, and so by every tile
// that divides it. A power of two stays one.
std::int64_t with_same_remainder(std::int64_t small, std::int64_t full, std::int64_t tile) {
  if (small >= full) return small;
  const std::int64_t value = small + (full - small) % tile;
  const bool is_power_of_two = std::has_single_bit(static_cast<std::uint64_t>(full));
  return is_power_of_two
             ? static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)))
             : value;
}

struct Extent {
  std::string name;
  std::int64_t full;
  std::int64_t tile;
  std::int64_t value;
};

// Extents that differ at the full size must differ here, or an answer that takes one for the other
// would pass. Those of one tile keep their order too, so that it stays in bounds if it does there.
Dims kept_apart(std::vector<Extent> extents) {
  std::ranges::stable_sort(extents, {}, &Extent::full);
  Dims dims;
  for (Extent& extent : extents) {
    const auto clashes = [&](const Extent& other) {
      if (other.full >= extent.full) return false;
      const bool is_ordered = other.tile == extent.tile && other.value < other.full;
      return is_ordered ? other.value >= extent.value : other.value == extent.value;
    };
    while (extent.value < extent.full && std::ranges::any_of(extents, clashes)) {
      extent.value = with_same_remainder(extent.value + 1, extent.full, extent.tile);
    }
    dims[extent.name] = extent.value;
  }
  return dims;
}

// Each extent at the small size, with what it is at the full one.
using Growths = std::set<std::pair<std::int64_t, std::int64_t>>;

Growths growths_of(const std::vector<TensorDescription>& small,
                   const std::vector<TensorDescription>& full,
                   std::size_t leading_axes = SIZE_MAX) {
  Growths growths;
  for (const TensorDescription& tensor : small) {
    const auto grown = std::ranges::find(full, tensor.name, &TensorDescription::name);
    if (grown == full.end()) continue;
    for (std::size_t axis = 0;
         axis < std::min({tensor.shape.size(), grown->shape.size(), leading_axes}); ++axis) {
      growths.emplace(tensor.shape[axis], grown->shape[axis]);
    }
  }
  return growths;
}

}  // namespace

bool is_affordable(const ProblemDescription& problem) { return affordable.admit(problem); }

std::vector<Dims> swapped_sizes(const ProblemDescription& small, const ProblemDescription& full,
                                const Describer& describe) {
  if (small.dims == full.dims) return {};
  if (cheap.admit(full)) return {full.dims};
  const Growths of_weights = growths_of(small.weights, full.weights);
  const Growths of_batch = growths_of(small.inputs, full.inputs, /*leading_axes=*/1);
  const Growths of_inputs = growths_of(small.inputs, full.inputs);
  const auto with_tiles = [&](Tiles tiles) {
    std::vector<Extent> extents;
    for (const auto& [name, value] : full.dims) {
      const std::pair growth(small.dims.contains(name) ? small.dims.at(name) : value, value);
      const bool is_data = of_inputs.contains(growth) && !of_weights.contains(growth);
      const std::int64_t tile = !is_data                    ? tiles.model
                                : of_batch.contains(growth) ? tiles.batch
                                                            : tiles.data;
      extents.push_back({name, value, tile, with_same_remainder(growth.first, value, tile)});
    }
    return kept_apart(std::move(extents));
  };

  std::vector<Dims> sizes;
  const auto add_first_within = [&](const Limits& limits, std::initializer_list<Tiles> candidates) {
    std::set<Dims> tried{small.dims};
    for (const Tiles tiles : candidates) {
      const Dims dims = with_tiles(tiles);
      if (std::ranges::count(sizes, dims) > 0) return;
      if (!tried.insert(dims).second) continue;
      const auto problem = dims == full.dims ? std::optional(full) : describe(dims);
      if (problem && limits.admit(*problem)) return sizes.push_back(dims);
    }
  };
  const Limits near_small{std::max(cheap.bytes, 4 * small.tensor_bytes()),
                          std::max(2 * cheap.flops, 4 * small.flops)};
  // A matrix product often takes its rows in groups of eight tiles.
  add_first_within(near_small, {{1024, 256, 256}, {256, 256, 256}, {32, 32, 32}, {4, 4, 4}});
  add_first_within(affordable, {{all, all, all},
                                {4, all, all},
                                {32, 4096, all},
                                {4, 32, all},
                                {1, 1, all},
                                {32, 4096, 1024},
                                {256, 256, 256}});
  return sizes;
}

}  // namespace warpmark
