#pragma once

// The constants of the estimate, which but for two are the same for every GPU. Those here are the
// round figures from which bench/estimate starts its fit. A share is at most 1.

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace warpmark {

// Of one OperatorKind.
struct OperatorConstants {
  // How often the library's kernels move their bytes, at the pace of a kernel that only streams.
  double passes = 1.2;
  // What they reach of the peak rate of arithmetic.
  double compute_share = 0.6;
  // What a multiprocessor takes to address them and pass them through its cache.
  double cycles_per_byte = 0.03;
  // For each launch: the host's time, and the device's beyond that of an empty kernel.
  double issue_us = 5;
  double start_us = 1;
  // What each term of a result adds, however idle the GPU is.
  double cycles_per_term = 1;
};

struct CostConstants {
  // From the start to the end of a kernel that does nothing, and from there to the next start.
  double empty_kernel_us = 1;
  double gap_us = 1;
  // What the host takes to go on after a wait, and what Python adds to each step.
  double wake_us = 5;
  double python_us = 10;
  // Of the bytes of a step that earlier steps may have moved too, those that they did.
  double later_step_warmth_share = 0.5;

  // The host's time for one launch of an answer's kernel, copy or fill.
  double issue_us = 3;
  // How well memory, arithmetic and waiting overlap, as the power of the mean that joins their
  // times.
  double kernel_overlap = 2.5;
  double library_overlap = 2.5;
  double memory_share = 0.85;
  // In sizes of L2: the bytes of which half stay there. And what it gives each multiprocessor.
  double half_cached_size = 0.8;
  double cached_bytes_per_cycle = 12;
  // Over the round figures by which divisions and roots are counted.
  double routine_length = 1;
  double tensor_core_share = 0.6;
  // The cycles that a Triton kernel takes off the tensor cores, over those that its PTX suggests.
  double triton_cycles = 1;
  // Throughput: the cycles of a multiprocessor that each takes.
  double cycles_per_instruction = 0.25;
  double cycles_per_special_function = 2;
  double cycles_per_request = 1;
  double cycles_per_sector = 0.25;
  double cycles_per_excess_sector = 0.5;
  double cycles_per_wavefront = 1;
  double cycles_per_shared_access = 1;
  double cycles_per_local_access = 1;
  double cycles_per_block = 100;
  // The same for the whole GPU.
  double cycles_per_atomic = 0.2;
  double cycles_per_uniform_atomic = 2;
  double cycles_per_contended_atomic = 3;
  // Latency: the cycles that one warp waits for each.
  double wait_per_instruction = 3;
  double wait_per_load_batch = 100;
  double wait_per_missed_batch = 600;
  double wait_per_barrier = 30;

  // The width and depth at which a product runs at half its best rate.
  double half_rate_width = 16;
  double half_rate_depth = 16;
  // What tensor cores reach of their peak, over what plain units reach of theirs.
  double library_tensor_core_share = 0.7;
  // What products reach on Ada, whose float32 units do the integer work too, over elsewhere.
  double ada_product_share = 0.8;
  // Of its boost clock, what an L40S keeps in a library's product, at its limit of 350 W.
  double l40s_clock_share = 0.8;
  // As `passes`, for the launches that only prepare or finish.
  double side_passes = 1;
  // By the name of the kind.
  std::map<std::string, OperatorConstants> operators;
};

// How far each part of an estimate is likely to be off, as a difference of logarithms.
struct SpreadConstants {
  // Of a speedup whose sides do the same.
  double least = 0.03;
  // Of an answer's kernel, where device memory sets its time and where anything else does.
  double streaming_kernel = 0.1;
  double other_kernel = 0.3;
  // Of a call with a Triton kernel, however short that seems, since its spills are not known.
  double triton = 0.1;
  // Where the host is busy all the time: what both sides share of its error, and what each has
  // alone.
  double host = 0.2;
  double host_alone = 0.1;
  // By the name of the kind.
  std::map<std::string, double> operators;
  // An interval reaches this many spreads to each side.
  double interval_width = 2;
};

// From share/warpmark/gpus/model/fit.json.
const CostConstants& fitted_constants();
const SpreadConstants& fitted_spreads();

void to_json(nlohmann::json& json, const CostConstants& constants);
void from_json(const nlohmann::json& json, CostConstants& constants);
void to_json(nlohmann::json& json, const SpreadConstants& spreads);
void from_json(const nlohmann::json& json, SpreadConstants& spreads);

}  // namespace warpmark
