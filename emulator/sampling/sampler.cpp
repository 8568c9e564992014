#include "emulator/sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <ranges>

#include "emulator/execution/cluster_runner.h"
#include "emulator/execution/grid.h"
#include "emulator/memory/traffic.h"
#include "emulator/ptx/stop.h"
#include "emulator/sampling/dependence.h"
#include "emulator/sampling/loop_skipper.h"

namespace warpmark::emulator {
namespace {

constexpr U64 max_strata = 16;
// Enough to find one edge in a grid of millions.
constexpr int max_searches = 20;
constexpr U64 max_idle_run = 256;
// The search for edges ends once none can move the sum by this share.
constexpr double tolerated_share = 0.01;
// About a second.
constexpr U64 max_block_instructions = 40'000'000;

struct BlockCounts {
  std::vector<Tally> tallies;
  std::vector<HostThread::Traffic> traffic;
  double instructions = 0;
};

class Sampler {
 public:
  Sampler(const SampledKernel& kernel, const Launch& launch, const AddressMap& memory)
      : kernel_(kernel),
        block_count_(launch.grid.volume()),
        journal_(memory),
        plan_(first_plan(launch, memory)),
        skipper_(kernel),
        host_thread_({kernel.program, launch, memory, journal_, plan_}, nullptr, &skipper_),
        runner_(host_thread_) {}

  SampleReport run(U64 instruction_budget) {
    try {
      choose_and_run(instruction_budget);
      return scaled_report();
    } catch (const Stop& stop) {
      return {.launch = {.fault = as_held_against_kernel(stop)}};
    } catch (const Replan&) {
      return {.launch = {.fault = blocks_wait()}};
    }
  }

 private:
  static Fault blocks_wait() { return {FaultKind::unsupported, "its blocks wait for each other"}; }

  void choose_and_run(U64 instruction_budget) {
    run_block(0);
    const U64 strata =
        std::clamp<U64>(instruction_budget / std::max<U64>(spent_, 1), 1, max_strata);
    run_block(block_count_ - 1);
    for (U64 stratum = 0; stratum < strata; ++stratum) {
      // Places that do not repeat, so that no period in the grid matches them.
      const double place = std::fmod(static_cast<double>(stratum + 1) * std::numbers::phi, 1);
      run_block(static_cast<U64>((static_cast<double>(stratum) + place) /
                                 static_cast<double>(strata) * static_cast<double>(block_count_)));
    }
    if (writing_blocks_ == 0 && run_first_blocks(instruction_budget)) return;
    for (int search = 0; search < max_searches && spent_ < 4 * instruction_budget; ++search) {
      const auto block = block_at_worst_edge();
      if (!block) break;
      run_block(*block);
    }
  }

  // In some layouts only one block of each row has work, which scattered samples miss. True if the
  // first blocks show such a pattern, and so stand for them all.
  bool run_first_blocks(U64 instruction_budget) {
    U64 end = 1;
    while (end < std::min(block_count_, max_idle_run) && spent_ < instruction_budget)
      run_block(end++);
    if (writing_blocks_ < 2) return false;
    blocks_.erase(blocks_.lower_bound(end), blocks_.end());
    return are_samples_even_ = true;
  }

  void run_block(U64 block) {
    if (blocks_.contains(block)) return;
    skipper_.start_block(align_up(host_thread_.launch.block.volume(), warp_size) / warp_size);
    runner_.start(block);
    if (!runner_.run(max_block_instructions)) throw Replan(plan_);
    spent_ += runner_.spent();
    BlockCounts& counts = blocks_[block] = {.tallies = host_thread_.tallies};
    U64 issues = 0;
    for (Tally& tally : host_thread_.tallies) {
      counts.instructions += static_cast<double>(issues += tally.issue_step);
      tally = {.last_regions = tally.last_regions};
    }
    bool has_written = false;
    for (HostThread::RegionUse& use : host_thread_.regions) {
      has_written = has_written || use.traffic.written_sectors > 0;
      counts.traffic.push_back(std::exchange(use.traffic, {}));
    }
    writing_blocks_ += has_written ? 1 : 0;
  }

  // Between two samples that differ, as where a grid is larger than its work.
  std::optional<U64> block_at_worst_edge() const {
    double total = 0;
    double worst = 0;
    U64 middle = 0;
    for (auto before = blocks_.begin(), after = std::next(before); after != blocks_.end();
         before = after++) {
      const U64 between = after->first - before->first - 1;
      const auto [least, most] =
          std::minmax(before->second.instructions, after->second.instructions);
      total += static_cast<double>(between + 1) * (least + most) / 2;
      const double doubt = static_cast<double>(between) * (most - least) / 2;
      if (doubt <= worst) continue;
      worst = doubt;
      middle = before->first + (between + 1) / 2;
    }
    return worst > tolerated_share * total ? std::optional(middle) : std::nullopt;
  }

  // Each sample stands for the blocks that are nearest to it, or else for an even share.
  SampleReport scaled_report() {
    U64 counted_blocks = 0;
    for (auto sample = blocks_.begin(); sample != blocks_.end(); ++sample) {
      const auto next = std::next(sample);
      U64 end = block_count_;
      if (next != blocks_.end()) {
        end = are_samples_even_ ? block_count_ / blocks_.size() * next->first
                                : (sample->first + next->first + 1) / 2;
      }
      const U64 weight = end - std::exchange(counted_blocks, end);
      const auto& [tallies, traffic, instructions] = sample->second;
      for (std::size_t i = 0; i < tallies.size(); ++i)
        host_thread_.tallies[i].add(tallies[i], weight);
      for (std::size_t i = 0; i < traffic.size(); ++i)
        host_thread_.regions[i].traffic.add(traffic[i], weight);
    }
    SampleReport report{
        .launch = host_thread_.finish(),
        .instructions_run = spent_,
        .are_writes_certain = !kernel_.writes_by_values && !has_skipped_by_turn_writes()};
    report.launch.counters.reread_bytes = reread_bytes();
    if (!are_most_blocks_busy() || !report.are_writes_certain)
      report.launch.counters.touched_regions_bytes = 0;
    for (const Region& region : host_thread_.memory.regions()) {
      if (const U64 sectors = most_sectors_written(region); sectors > 0)
        report.most_written_bytes[region.address] = block_count_ * sectors * sector_bytes;
    }
    return report;
  }

  // Otherwise the samples may have missed most of the work.
  bool are_most_blocks_busy() const {
    const auto work =
        blocks_ | std::views::values | std::views::transform(&BlockCounts::instructions);
    const double most = std::ranges::max(work);
    return 2 * std::ranges::count_if(work, [&](double each) { return each > 0.9 * most; }) >
           std::ssize(blocks_);
  }

  // By any block. Where the samples differ much, one that was not taken may write more than all.
  U64 most_sectors_written(const Region& region) const {
    std::vector<U64> sectors;
    sectors.reserve(blocks_.size());
    for (const auto& [block, counts] : blocks_) {
      sectors.push_back(counts.traffic[region.index].written_sectors);
    }
    const U64 most = std::ranges::max(sectors);
    const bool is_usual = 2 * std::ranges::count(sectors, most) > std::ssize(sectors);
    return is_usual ? most : 2 * most;
  }

  std::vector<bool> independent_instructions() const {
    std::vector<RowIndex> spoilt;
    for (const std::size_t loop : skipper_.skipped_loops()) {
      spoilt.insert(spoilt.end(), kernel_.loops[loop].others.begin(),
                    kernel_.loops[loop].others.end());
    }
    return find_independent(kernel_.program, kernel_.operands, kernel_.flow, spoilt);
  }

  // Whether a loop was cut short that writes in only some of its turns.
  bool has_skipped_by_turn_writes() const {
    return std::ranges::any_of(skipper_.skipped_loops(), [&](std::size_t loop) {
      return std::ranges::any_of(kernel_.flow.loops()[loop].body, [&](U32 node) {
        return kernel_.operands[node].may_write_global &&
               !kernel_.flow.runs_once_each_turn(node, loop);
      });
    });
  }

  // Each outermost loop is one pass over the regions that it reads.
  U64 reread_bytes() const {
    std::map<U32, std::map<std::size_t, U64>> sectors_by_region_and_pass;
    for (U32 node = 0; node < kernel_.flow.size(); ++node) {
      const Tally& tally = host_thread_.tallies[node];
      auto pass = kernel_.flow.innermost_loop(node);
      if (!pass || tally.global_sectors == 0 || kernel_.operands[node].may_write_global) continue;
      while (const auto outer = kernel_.flow.loops()[*pass].parent) pass = outer;
      const Region* region = tally.last_regions[1];
      if (region != nullptr)
        sectors_by_region_and_pass[region->index][*pass] += tally.global_sectors;
    }
    U64 bytes = 0;
    for (const auto& [region, passes] : sectors_by_region_and_pass) {
      const U64 size_bytes = host_thread_.memory.regions()[region].size_bytes;
      U64 read_bytes = 0;
      for (const auto& [pass, sectors] : passes)
        read_bytes += std::min(size_bytes, sectors * sector_bytes);
      bytes += read_bytes - std::min(read_bytes, size_bytes);
    }
    return bytes;
  }

  Fault as_held_against_kernel(const Stop& stop) const {
    const Fault& fault = stop.fault();
    if (fault.kind == FaultKind::unsupported) return fault;
    if (fault.kind == FaultKind::endless) {
      return {FaultKind::unsupported, "it has a long loop whose end cannot be worked out ahead"};
    }
    if (fault.kind != FaultKind::deadlock && stop.instruction() != nullptr) {
      const auto node = stop.instruction() - kernel_.program.instructions.data();
      if (node < kernel_.flow.size() && independent_instructions()[node]) return fault;
    }
    return {FaultKind::unsupported,
            "it has a fault that may come from the made-up values: " + fault.message,
            /*is_excused=*/true};
  }

  const SampledKernel& kernel_;
  U64 block_count_;
  Journal journal_;
  Plan plan_;
  LoopSkipper skipper_;
  HostThread host_thread_;
  ClusterRunner runner_;
  std::map<U64, BlockCounts> blocks_;
  U64 spent_ = 0;
  U64 writing_blocks_ = 0;
  bool are_samples_even_ = false;
};

}  // namespace

SampleReport sample_launch(const SampledKernel& kernel, const Launch& launch,
                           const AddressMap& memory, U64 instruction_budget) {
  return Sampler(kernel, launch, memory).run(instruction_budget);
}

}  // namespace warpmark::emulator
