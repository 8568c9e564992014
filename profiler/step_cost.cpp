#include "profiler/step_cost.h"

#include <algorithm>
#include <cmath>

#include "device/runtime/occupancy.h"

namespace warpmark {
namespace {

constexpr double sector_bytes = 32;
constexpr double lanes = 32;

template <class Integer>
double real(Integer count) {
  return static_cast<double>(count);
}

double cycles_to_us(double cycles, const GpuSpec& gpu) { return cycles / gpu.clock_ghz / 1000; }

// The slowest decides, but the three overlap less well the more alike they are.
double overlapped_us(double memory_us, double compute_us, double wait_us, double power) {
  return std::pow(
      std::pow(memory_us, power) + std::pow(compute_us, power) + std::pow(wait_us, power),
      1 / power);
}

// The share of them that stays in L2. It falls steeply once they outgrow it.
double share_in_cache(double bytes, const GpuSpec& gpu, const CostConstants& constants) {
  return 1 / (1 + std::pow(bytes / constants.half_cached_size / real(gpu.l2_bytes), 4));
}

// At the pace of a kernel that only streams.
double memory_us(double bytes, double cached_share, const GpuSpec& gpu,
                 const CostConstants& constants) {
  return transfer_us(bytes * (1 - cached_share), gpu) / constants.memory_share +
         cycles_to_us(bytes * cached_share / constants.cached_bytes_per_cycle / gpu.multiprocessors,
                      gpu);
}

// Rises from 0 towards 1, and passes a half at `half_rate_size`.
double saturation(double size, double half_rate_size) { return size / (size + half_rate_size); }

// The libraries give each row of a normalisation or a scan to one block, but split long sums.
std::int64_t serial_terms(const OperatorPlan& plan) {
  constexpr std::int64_t longest_unsplit_sum = 4096;
  const bool keeps_rows =
      plan.kind == OperatorKind::normalisation || plan.kind == OperatorKind::scan;
  return keeps_rows ? plan.depth : std::min(plan.depth, longest_unsplit_sum);
}

double library_compute_us(const OperatorWork& work, double share, const GpuSpec& gpu,
                          const CostConstants& constants) {
  const OperatorPlan& plan = work.plan;
  if (plan.kind == OperatorKind::pooling) {
    return arithmetic_us(2 * real(plan.results) * real(plan.depth), ArithmeticUnit::fp32, gpu) /
           share;
  }
  if (gpu.compute_capability == 89) share *= constants.ada_product_share;
  if (gpu.name == "L40S") share *= constants.l40s_clock_share;
  share *= saturation(real(plan.depth), constants.half_rate_depth);
  const double plain_us = arithmetic_us(real(work.flops), ArithmeticUnit::fp32, gpu) / share;
  const bool is_by_vector = plan.kind == OperatorKind::matrix_product && plan.width == 1;
  if (is_by_vector || plan.kind == OperatorKind::depthwise_convolution) return plain_us;
  // A faster unit needs wider tiles.
  const auto tiled_us = [&](ArithmeticUnit arithmetic, double width_factor) {
    return arithmetic_us(real(work.flops), arithmetic, gpu) / share /
           saturation(real(plan.width), width_factor * constants.half_rate_width);
  };
  if (plan.arithmetic == ArithmeticUnit::fp32 || plan.arithmetic == ArithmeticUnit::fp64) {
    return tiled_us(plan.arithmetic, 1);
  }
  return std::min(tiled_us(ArithmeticUnit::fp32, 1),
                  tiled_us(plan.arithmetic, 4) / constants.library_tensor_core_share);
}

std::uint64_t count_of(const emulator::Counters& counted, emulator::InstructionClass kind) {
  return counted.instruction_mix.at(static_cast<std::size_t>(kind));
}

// The cycles of the busiest unit, if one multiprocessor ran the whole grid.
double busy_cycles(const EmulatedWork& work, const GpuSpec& gpu, const CostConstants& constants) {
  const emulator::Counters& counted = work.counters;
  const std::uint64_t moves = count_of(counted, emulator::InstructionClass::move);
  const double wavefronts = real(counted.shared_wavefronts);
  const double shared_cycles = (1 - real(counted.joined_wavefronts) / std::max(1.0, wavefronts)) *
                               (wavefronts * constants.cycles_per_wavefront +
                                real(count_of(counted, emulator::InstructionClass::shared_memory)) *
                                    constants.cycles_per_shared_access);
  const double tensor_cycles = real(counted.tensor_core_flops) / gpu.fp16_tensor_flops_per_clock /
                               constants.tensor_core_share;
  const double other_cycles =
      std::max({(real(counted.warp_instructions - moves) +
                 real(counted.extra_machine_instructions) * constants.routine_length) *
                    constants.cycles_per_instruction,
                real(counted.flops) / gpu.fp32_flops_per_clock,
                real(counted.fp64_instructions) * 2 * lanes / gpu.fp64_flops_per_clock,
                real(counted.special_function_instructions) * constants.cycles_per_special_function,
                real(counted.global_requests) * constants.cycles_per_request +
                    real(counted.global_sectors) * constants.cycles_per_sector +
                    real(counted.global_sectors - counted.ideal_global_sectors) *
                        constants.cycles_per_excess_sector +
                    shared_cycles +
                    real(count_of(counted, emulator::InstructionClass::other_memory)) *
                        constants.cycles_per_local_access,
                real(work.blocks) * constants.cycles_per_block});
  return std::max(tensor_cycles, other_cycles * (work.is_triton ? constants.triton_cycles : 1));
}

double longest_warp_cycles(const emulator::Counters& counted, double cached_share,
                           const CostConstants& constants) {
  // A batch waits for memory if any of its sectors is new to the cache.
  const double loads_per_batch = real(counted.longest_warp_global_loads) /
                                 std::max(1.0, real(counted.longest_warp_load_batches));
  const double new_sectors_per_request =
      real(counted.footprint_bytes) / sector_bytes / std::max(1.0, real(counted.global_requests));
  const double missed_share =
      std::min(1.0, loads_per_batch * new_sectors_per_request) * (1 - cached_share / 2);
  return real(counted.longest_warp_instructions) * constants.wait_per_instruction +
         real(counted.longest_warp_barriers) * constants.wait_per_barrier +
         real(counted.longest_warp_load_batches) *
             (constants.wait_per_load_batch + missed_share * constants.wait_per_missed_batch);
}

Cost cost_of_step(const OperatorWork& work, const GpuSpec& gpu, double warmth,
                  const CostConstants& constants) {
  const OperatorPlan& plan = work.plan;
  const OperatorConstants& kind = constants.operators.at(name_of(plan.kind));
  const auto streaming_us = [&](std::int64_t bytes, double passes, double found_warm) {
    return memory_us(std::max(passes, constants.memory_share) * real(bytes),
                     found_warm * share_in_cache(real(bytes), gpu, constants), gpu, constants);
  };
  const double indexing_us =
      cycles_to_us(real(work.bytes) * kind.cycles_per_byte / gpu.multiprocessors, gpu);
  const double busy_us =
      overlapped_us(streaming_us(work.bytes, kind.passes, warmth),
                    indexing_us + library_compute_us(work, kind.compute_share, gpu, constants),
                    cycles_to_us(real(serial_terms(plan)) * kind.cycles_per_term, gpu),
                    constants.library_overlap) +
      streaming_us(plan.side_bytes, constants.side_passes, 1);
  const double launches = real(plan.launches);
  return {launches,
          busy_us + launches * (constants.empty_kernel_us + kind.start_us) +
              (launches - 1) * constants.gap_us,
          launches * kind.issue_us};
}

Cost cost_of_step(const EmulatedWork& work, const GpuSpec& gpu, double warmth,
                  const CostConstants& constants) {
  const emulator::Counters& counted = work.counters;
  double bytes = real(counted.footprint_bytes);
  const double cached_share = warmth * share_in_cache(bytes, gpu, constants);
  double compute_cycles =
      std::max(real(counted.global_atomics) * constants.cycles_per_atomic +
                   real(counted.uniform_atomics) * constants.cycles_per_uniform_atomic,
               real(counted.atomics_per_sector) * constants.cycles_per_contended_atomic);
  double wait_cycles = 0;
  if (work.blocks > 0) {
    const Occupancy occupancy = occupancy_of(
        gpu, {static_cast<int>(work.block.volume()), work.resources.registers_per_thread,
              work.resources.static_shared_bytes +
                  static_cast<std::int64_t>(work.dynamic_shared_bytes)});
    const double most_blocks = std::ceil(real(work.blocks) / gpu.multiprocessors);
    const double waves = std::ceil(most_blocks / std::max(1, occupancy.blocks_per_multiprocessor));
    compute_cycles = std::max(compute_cycles,
                              busy_cycles(work, gpu, constants) * most_blocks / real(work.blocks));
    wait_cycles = waves * longest_warp_cycles(counted, cached_share, constants);
    // A later loop finds its bytes in L2 only if those of all the resident blocks fit there.
    bytes += real(counted.reread_bytes) * (1 - share_in_cache(bytes / waves, gpu, constants));
  }
  const double streaming_us = memory_us(bytes, cached_share, gpu, constants);
  const double busy_us = overlapped_us(streaming_us, cycles_to_us(compute_cycles, gpu),
                                       cycles_to_us(wait_cycles, gpu), constants.kernel_overlap);
  const double device_us = constants.empty_kernel_us + busy_us;
  return {.device_us = device_us,
          .issue_us = constants.issue_us,
          .streaming_share =
              (1 - cached_share) * std::pow(streaming_us / device_us, constants.kernel_overlap)};
}

// In round figures, since no public time tells them: a server's cores, pageable memory over PCIe 4,
// and the driver's time to map and unmap.
Cost cost_of_step(const HostWork& work, const GpuSpec& /*gpu*/, double /*warmth*/,
                  const CostConstants& /*constants*/) {
  constexpr double flops_per_us = 2e5;
  constexpr double bytes_per_us = 2e4;
  constexpr double transferred_bytes_per_us = 1e4;
  const auto on_host = [](double time_us, bool waits) {
    return Cost{.launches = 0, .issue_us = time_us, .waits = waits};
  };
  switch (work.kind) {
    case HostWorkKind::operator_call:
      return on_host(2 + real(work.flops) / flops_per_us + real(work.bytes) / bytes_per_us, false);
    case HostWorkKind::own_code:
      // It is not known where in the call, so no kernel is taken to run beside it.
      return on_host(work.measured_us, true);
    case HostWorkKind::transfer:
      return on_host(5 + real(work.bytes) / transferred_bytes_per_us, true);
    case HostWorkKind::wait:
      return on_host(0, true);
    case HostWorkKind::allocation:
      return on_host(100, true);
  }
  throw std::logic_error("unknown kind of host work");
}

}  // namespace

double transfer_us(double bytes, const GpuSpec& gpu) {
  return bytes / gpu.memory_bandwidth_gb_per_s / 1000;
}

double arithmetic_us(double flops, ArithmeticUnit arithmetic, const GpuSpec& gpu) {
  const double per_clock = arithmetic == ArithmeticUnit::fp32   ? gpu.fp32_flops_per_clock
                           : arithmetic == ArithmeticUnit::fp64 ? gpu.fp64_flops_per_clock
                           : arithmetic == ArithmeticUnit::tf32_tensor
                               ? gpu.tf32_tensor_flops_per_clock
                               : gpu.fp16_tensor_flops_per_clock;
  return cycles_to_us(flops / per_clock / gpu.multiprocessors, gpu);
}

Cost cost_of(const CallStep& step, const GpuSpec& gpu, double warmth,
             const CostConstants& constants) {
  return std::visit([&](const auto& work) { return cost_of_step(work, gpu, warmth, constants); },
                    step);
}

double roofline_us(double bytes, std::int64_t flops, Precision precision, const GpuSpec& gpu) {
  const ArithmeticUnit best = precision == Precision::fp32   ? ArithmeticUnit::fp32
                              : precision == Precision::tf32 ? ArithmeticUnit::tf32_tensor
                                                             : ArithmeticUnit::fp16_tensor;
  // The last writes may still be in L2 when the call ends.
  return std::max(arithmetic_us(real(flops), best, gpu),
                  transfer_us(bytes - real(gpu.l2_bytes), gpu));
}

}  // namespace warpmark
