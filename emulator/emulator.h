#pragma once

// Executes PTX on the CPU. Kernels work on the caller's memory in place, and every access is
// checked against the regions that the caller names.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace warpmark::emulator {

struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  std::uint64_t volume() const { return std::uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

struct MemoryRegion {
  std::byte* base = nullptr;
  std::size_t size_bytes = 0;
  // For messages: "input 'x'", "a tensor of shape [32, 512]".
  std::string name;
  // Kept only so that an access can name it. Its bytes are never touched.
  bool is_freed = false;
  // The address by which kernels know the first byte. 0 means `base` itself.
  std::uint64_t address = 0;
};

// Some seconds of work, and far more than a block needs at the sizes that suit an emulator.
inline constexpr std::uint64_t default_block_instruction_budget = 1'000'000'000;
// So many FLOPs of a tensor core count as one more instruction, since they take as long to emulate.
inline constexpr std::uint64_t tensor_core_flops_per_instruction = 32;
inline constexpr std::size_t max_printed_bytes = 16 << 10;

// The caller has already checked the shape against the GPU's limits.
struct Launch {
  Dim3 grid;
  Dim3 block;
  std::size_t dynamic_shared_bytes = 0;
  // The bytes of each kernel parameter, in order.
  std::vector<std::span<const std::byte>> arguments;
  // In any order, and not overlapping. The module's own variables are added to them.
  std::vector<MemoryRegion> memory;
  // Lets the grid synchronise. The emulator supplies the workspace that a driver would.
  bool is_cooperative = false;
  // In warp instructions. Blocks that wait for each other share one budget.
  std::uint64_t block_instruction_budget = default_block_instruction_budget;
  // 0 means one for each core. Results do not depend on it, and no thread outlives the launch.
  unsigned host_threads = 0;
  // A GPU's warps leave a barrier together, so one seldom overwrites shared memory that the others
  // are about to read. With this, such a race is still reported, but memory ends as it would there.
  bool settles_races_in_step = false;
  // What each byte of a register or of local memory holds until it is written. Without it,
  // registers start at zero, and local memory as NaNs.
  std::optional<std::byte> garbage;
  // With this, a float32 that half precision cannot hold loses two more bits, and always towards
  // zero, so that no mean hides the loss. It is set to true if that happens.
  std::atomic<bool>* has_coarsened_half = nullptr;
  // Costs a screen on every region.
  bool reports_accesses = false;
  // What messages call the file of the answer's lines.
  std::string_view source_name = "answer.cu";
  // In blocks, if the launch or the kernel names it. It divides the grid.
  std::optional<Dim3> cluster;

  Dim3 cluster_shape() const { return cluster.value_or(Dim3{}); }
};

enum class InstructionClass : std::uint8_t {
  // With logic, and comparisons of integers.
  integer,
  fp16,
  fp32,
  fp64,
  special_function,
  tensor_core,
  conversion,
  // With reads of kernel parameters. ptxas removes most of these.
  move,
  // With accesses through generic addresses.
  global_memory,
  shared_memory,
  // Local and constant.
  other_memory,
  // Shuffles, votes and the like.
  warp,
  // With fences.
  barrier,
  control,
};
inline constexpr std::size_t instruction_class_count = 14;

// "integer", "tensor_core" and so on.
std::string_view name_of(InstructionClass instruction_class);

// What a launch did, summed over its warps.
struct Counters {
  std::uint64_t warp_instructions = 0;
  // Of those, by the unit that limits them.
  std::uint64_t fp64_instructions = 0;
  std::uint64_t special_function_instructions = 0;
  // What divisions and roots add, which are routines in machine code.
  std::uint64_t extra_machine_instructions = 0;
  // 32-byte sectors that global accesses touched, counted once for each warp instruction.
  std::uint64_t global_sectors = 0;
  // Passes through shared memory, counting bank conflicts.
  std::uint64_t shared_wavefronts = 0;
  // Those of them that ptxas is likely to save, by joining neighbouring loads into a wide one.
  std::uint64_t joined_wavefronts = 0;
  // Atomic operations on global memory, counted for each lane.
  std::uint64_t global_atomics = 0;
  // Those of them whose whole warp has one address.
  std::uint64_t uniform_atomics = 0;
  // Those of them that must take turns: the most in any region, for each sector that it has.
  std::uint64_t atomics_per_sector = 0;
  // The sizes of the regions read and of those written, each capped at the bytes of its sectors
  // accessed: what a cold cache has to move at least.
  std::uint64_t footprint_bytes = 0;
  // The same without the cap, or 0 in a sample whose blocks differ too much to tell the footprint.
  std::uint64_t touched_regions_bytes = 0;
  // What later loops read again after the first. Only a sample counts it.
  std::uint64_t reread_bytes = 0;
  // The most instructions, and the most global loads, that any one warp executed.
  std::uint64_t longest_warp_instructions = 0;
  std::uint64_t longest_warp_global_loads = 0;
  // The same for stretches without a branch or a barrier that hold a global load, since the loads
  // of one stretch can be in flight together; and for block barriers.
  std::uint64_t longest_warp_load_batches = 0;
  std::uint64_t longest_warp_barriers = 0;

  // `warp_instructions`, indexed by InstructionClass.
  std::array<std::uint64_t, instruction_class_count> instruction_mix{};
  // The lanes that each instruction was issued for: 32 in a full warp that has not diverged.
  std::uint64_t active_lanes = 0;
  // Branches, and those on which the lanes parted.
  std::uint64_t branches = 0;
  std::uint64_t divergent_branches = 0;
  // Warp instructions that reached global memory, and the bytes that their lanes asked for.
  std::uint64_t global_requests = 0;
  std::uint64_t global_requested_bytes = 0;
  // The fewest sectors that could hold each request's bytes, and never more than it touched.
  std::uint64_t ideal_global_sectors = 0;
  // Warp instructions that reached shared memory, and their passes if no bank had a conflict.
  std::uint64_t shared_requests = 0;
  std::uint64_t ideal_shared_wavefronts = 0;
  // Floating-point operations, a multiply-add being two: of ordinary units, and of tensor cores.
  std::uint64_t flops = 0;
  std::uint64_t tensor_core_flops = 0;
};

struct LineCounters {
  // In the answer's source; 0 for code that has no line there.
  std::uint32_t source_line = 0;
  // The footprint and the longest warp belong to no line, and are 0.
  Counters counters;
};

enum class FaultKind {
  // Valid on a GPU, but not implemented here. Never the answer's fault.
  unsupported,
  illegal_address,
  misaligned_address,
  // `trap`, or a failed device-side assertion.
  trap,
  deadlock,
  // Unknown kernel, or arguments that do not match its parameters.
  invalid_launch,
  // A block used up its instruction budget.
  endless,
};

struct Fault {
  FaultKind kind;
  // Names the construct or the access, with the source line, block and thread where there is one.
  std::string message;
  // Of an `unsupported` one in a sample: it is another fault, which real values might not cause.
  bool is_excused = false;
};

enum class HazardKind {
  uninitialised_read,
  shared_race,
  global_race,
  // A read of what cp.async or a bulk copy fills, before the wait for it.
  unfinished_copy,
  // Lanes that exchange data through shared memory with no __syncwarp between.
  warp_synchronous,
  // A use of wgmma's registers, before the wait for it.
  unfinished_product,
  // wgmma or a bulk copy reads what a thread wrote, with no fence.proxy.async between.
  unfenced_write,
  // A use of another block's shared memory, when that block may have exited.
  exited_block,
};

struct OtherByte {
  // As kernels know it.
  std::uint64_t address;
  std::byte actual;
  std::byte other;
};

inline constexpr std::size_t max_variant_bytes = 1 << 20;

// How things would stand if a doubtful read or a race had gone another way.
struct Variant {
  // The bytes of global memory that would differ, up to `max_variant_bytes`.
  std::vector<OtherByte> bytes;
  bool faults = false;
};

// A mistake that does not stop the kernel, and that a GPU may hide.
struct Hazard {
  HazardKind kind;
  // Otherwise it is only a warning.
  bool can_change_result = false;
  std::uint32_t source_line = 0;
  // Complete in itself, like a fault's.
  std::string message;
  // The message without its conclusion.
  std::string description;
  // How it can change the result.
  std::vector<Variant> variants;
};

struct AddressRange {
  std::uint64_t begin;
  std::uint64_t end;
};

// Of global memory, as kernels know it. Each list is in rising order.
struct Accesses {
  std::vector<AddressRange> reads;
  std::vector<AddressRange> writes;
  std::vector<AddressRange> atomics;
};

struct LaunchReport {
  // With a fault, the counters are empty.
  std::optional<Fault> fault;
  Counters counters;
  // The lines that ran, in rising order.
  std::vector<LineCounters> lines;
  // At most one for each kind and line. Those that can change the result come first.
  std::vector<Hazard> findings;
  // What printf wrote, in the order of the blocks, cut at `max_printed_bytes`.
  std::string printed;
  // If the launch asks for them.
  Accesses accesses;
};

// In a sample, a region of over `max_solid_bytes` is hollow: its accesses are checked and counted
// where they go, but reach only its first `tile_bytes`, and at most as many again behind those.
inline constexpr std::size_t max_solid_bytes = 128 << 10;
inline constexpr std::size_t tile_bytes = 16 << 10;

struct SampleReport {
  // Scaled up to the whole grid, and without findings. A fault that other values in memory might
  // not cause is `unsupported`, as is whatever else keeps the sample from being taken.
  LaunchReport launch;
  std::uint64_t instructions_run = 0;
  // By the region's address, if every block wrote as much of it as any is likely to.
  std::map<std::uint64_t, std::uint64_t> most_written_bytes;
  // Whether those would be the same with other values, and with no turn of a loop skipped.
  bool are_writes_certain = false;
};

struct KernelInfo {
  std::size_t static_shared_bytes = 0;
  // From __cluster_dims__.
  std::optional<Dim3> required_cluster;
  // Whether it has griddepcontrol.wait anywhere.
  bool waits_for_earlier_grid = false;
};

// The host's vector instructions that the emulator uses. Results do not depend on them.
enum class HostVectors { baseline, avx2 };

// The fastest that this processor has.
HostVectors best_host_vectors();

inline constexpr std::uint64_t variables_span_bytes = std::uint64_t{1} << 34;

// A loaded PTX module and its __device__ and __constant__ variables.
class Module {
 public:
  // An instruction that is not implemented faults only when a thread reaches it.
  static std::variant<Module, Fault> load(std::string_view ptx);
  // Unless `variables_address` is 0, kernels know the variables by addresses from there on, within
  // `variables_span_bytes`. Otherwise they know them by the host's.
  static std::variant<Module, Fault> load(std::string_view ptx, HostVectors host_vectors,
                                          std::uint64_t variables_address = 0);

  Module(Module&&) noexcept;
  Module& operator=(Module&&) noexcept;
  ~Module();

  // Names are the mangled ones in the PTX.
  std::optional<KernelInfo> kernel(const std::string& name) const;
  std::optional<std::span<std::byte>> variable(const std::string& name);
  // Of one that exists.
  std::uint64_t address_of_variable(const std::string& name) const;

  // Runs the kernel to its end. The same launch always gives the same result.
  LaunchReport run(const std::string& kernel, const Launch& launch);
  // Runs some blocks, the first and last among them, with long loops cut short. More of them run
  // while `instruction_budget` lasts. What the kernel leaves in memory means nothing.
  SampleReport sample(const std::string& kernel, const Launch& launch,
                      std::uint64_t instruction_budget);
  // Turns variants of memory as it is into those after the launch, and leaves memory unchanged.
  // A byte that no longer has its `actual` value is dropped.
  void follow(const std::string& kernel, const Launch& launch, std::span<Variant* const> variants);

 private:
  struct State;
  explicit Module(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace warpmark::emulator
