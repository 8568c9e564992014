#include "emulator/program/special_registers.h"

namespace warpmark::emulator {
namespace {

using Place = const ThreadPlace&;

U32 own_bit(Place place) { return U32{1} << place.index_in_block % warp_size; }

}  // namespace

Dim3 thread_index(const ThreadPlace& place) {
  const Dim3& block = place.launch.block;
  const U32 index = place.index_in_block;
  return {index % block.x, index / block.x % block.y, index / block.x / block.y};
}

SpecialRegister find_special_register(std::string_view name) {
  static const std::map<std::string_view, SpecialRegister> registers = {
      {"%tid.x", [](Place p) { return thread_index(p).x; }},
      {"%tid.y", [](Place p) { return thread_index(p).y; }},
      {"%tid.z", [](Place p) { return thread_index(p).z; }},
      {"%ntid.x", [](Place p) { return p.launch.block.x; }},
      {"%ntid.y", [](Place p) { return p.launch.block.y; }},
      {"%ntid.z", [](Place p) { return p.launch.block.z; }},
      {"%nctaid.x", [](Place p) { return p.launch.grid.x; }},
      {"%nctaid.y", [](Place p) { return p.launch.grid.y; }},
      {"%nctaid.z", [](Place p) { return p.launch.grid.z; }},
      {"%laneid", [](Place p) { return p.index_in_block % warp_size; }},
      {"%warpid", [](Place p) { return p.index_in_block / warp_size; }},
      {"%nwarpid", [](Place) { return U32{64}; }},
      // Blocks run one after another, as on a GPU with a single multiprocessor.
      {"%smid", [](Place) { return U32{0}; }},
      {"%nsmid", [](Place) { return U32{1}; }},
      {"%lanemask_eq", [](Place p) { return own_bit(p); }},
      {"%lanemask_lt", [](Place p) { return own_bit(p) - 1; }},
      {"%lanemask_le", [](Place p) { return own_bit(p) * 2 - 1; }},
      {"%lanemask_ge", [](Place p) { return ~(own_bit(p) - 1); }},
      {"%lanemask_gt", [](Place p) { return ~(own_bit(p) * 2 - 1); }},
      {"%dynamic_smem_size",
       [](Place p) { return static_cast<U32>(p.launch.dynamic_shared_bytes); }},
  };
  const auto found = registers.find(name);
  return found == registers.end() ? nullptr : found->second;
}

}  // namespace warpmark::emulator
