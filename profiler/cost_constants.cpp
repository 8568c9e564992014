#include "profiler/cost_constants.h"

#include "core/settings/estimate_fit.h"
#include "core/support/json.h"

namespace warpmark {

WARPMARK_DEFINE_JSON(OperatorConstants, passes, compute_share, cycles_per_byte, issue_us, start_us,
                     cycles_per_term)
WARPMARK_DEFINE_JSON(CostConstants, empty_kernel_us, gap_us, wake_us, python_us,
                     later_step_warmth_share, issue_us, kernel_overlap, library_overlap,
                     memory_share, half_cached_size, cached_bytes_per_cycle, routine_length,
                     cycles_per_local_access, cycles_per_contended_atomic, side_passes,
                     cycles_per_shared_access, cycles_per_uniform_atomic, ada_product_share,
                     l40s_clock_share, tensor_core_share, triton_cycles, cycles_per_instruction,
                     cycles_per_special_function, cycles_per_request, cycles_per_sector,
                     cycles_per_excess_sector, cycles_per_wavefront, cycles_per_block,
                     cycles_per_atomic, wait_per_instruction, wait_per_load_batch,
                     wait_per_missed_batch, wait_per_barrier, half_rate_width, half_rate_depth,
                     library_tensor_core_share, operators)
WARPMARK_DEFINE_JSON(SpreadConstants, least, streaming_kernel, other_kernel, triton, host,
                     host_alone, operators, interval_width)

const SpreadConstants& fitted_spreads() {
  static const SpreadConstants spreads = estimate_fit().at("spreads");
  return spreads;
}

const CostConstants& fitted_constants() {
  static const CostConstants constants = estimate_fit().at("constants");
  return constants;
}

}  // namespace warpmark
