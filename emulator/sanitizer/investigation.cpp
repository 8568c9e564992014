#include "emulator/sanitizer/investigation.h"

#include <algorithm>

#include "emulator/execution/grid.h"
#include "emulator/sanitizer/variants.h"

namespace warpmark::emulator {
namespace {

// The first run reads NaNs. These are a huge number, zero, and a huge negative one, as floats of
// any width and as integers.
constexpr std::array garbage_bytes = {std::byte{0x77}, std::byte{0}, std::byte{0xF7}};
// Each takes a run of its own.
constexpr std::size_t max_sites_tried_alone = 8;

using Variants = std::map<AccessSite, std::vector<Variant>>;

class Investigation {
 public:
  Investigation(const LaunchContext& context, const GridRun& first_run)
      : context_(context),
        launch_(with_replay_budget(context.launch, first_run.report.counters)),
        evidence_(first_run.evidence),
        result_(context.journal.undo()) {}
  Investigation(const Investigation&) = delete;
  Investigation& operator=(const Investigation&) = delete;
  ~Investigation() { Journal::redo(result_); }

  // Of the sites that matter.
  Variants variants_of(const std::set<AccessSite>& doubtful) {
    Variants variants;
    for (const std::byte garbage : garbage_bytes) {
      add_variants({evidence_, doubtful, garbage}, variants);
      if (!evidence_.may_read_garbage) break;
    }
    // In a chain of updates, a value that comes early can make up for one that comes late.
    const auto is_global = [](const AccessSite& site) {
      return site.kind == HazardKind::global_race;
    };
    if (!evidence_.overtakings.empty() && std::ranges::any_of(doubtful, is_global))
      add_variants({evidence_, doubtful, garbage_bytes[0], /*gives_later_values=*/false}, variants);
    return variants;
  }

 private:
  std::optional<Variant> try_out(const Replay& replay) {
    const GridRun run = run_grid(
        {context_.program, launch_, context_.memory, context_.journal, context_.plan}, &replay);
    const Journal::Changes changes = context_.journal.undo();
    if (run.report.fault) return Variant{.faults = true};
    Variant variant{.bytes = differences(context_.memory, result_, changes)};
    if (variant.bytes.empty()) return std::nullopt;
    return variant;
  }

  // To the sites that make a difference alone, or else to all.
  void add_variants(const Replay& replay, Variants& variants) {
    const auto together = try_out(replay);
    if (!together) return;
    const std::set<AccessSite>& sites = replay.sites;
    bool has_culprit = false;
    std::size_t tried = 0;
    for (const AccessSite& site : sites) {
      if (sites.size() == 1 || tried++ == max_sites_tried_alone) break;
      if (auto alone = try_out({evidence_, {site}, replay.garbage, replay.gives_later_values})) {
        variants[site].push_back(std::move(*alone));
        has_culprit = true;
      }
    }
    if (has_culprit) return;
    for (const AccessSite& site : sites) variants[site].push_back(*together);
  }

  const LaunchContext& context_;
  Launch launch_;
  const Evidence& evidence_;
  Journal::Changes result_;
};

Variants weigh_doubts(const LaunchContext& context, GridRun& run) {
  const std::set<AccessSite>& doubtful = run.evidence.doubted;
  Variants variants;
  if (!doubtful.empty()) variants = Investigation(context, run).variants_of(doubtful);
  for (const AccessSite& site : doubtful) {
    if (variants.contains(site)) {
      run.evidence.observations[site].weight = Weight::changes_result;
    } else if (site.kind == HazardKind::uninitialised_read || site.is_only_suspected) {
      run.evidence.observations.erase(site);
    }
  }
  for (auto& [site, dispute] : run.evidence.disputes) variants[site].push_back(std::move(dispute));
  return variants;
}

// Leaves memory as the first run did if this one faults, as a lock within a warp makes it do.
void run_in_step(const LaunchContext& context, const GridRun& first_run) {
  const Journal::Changes first_result = context.journal.undo();
  const Launch launch = with_replay_budget(context.launch, first_run.report.counters);
  context.plan.warps_keep_step = true;
  const GridRun run =
      run_grid({context.program, launch, context.memory, context.journal, context.plan}, nullptr);
  if (!run.report.fault) return;
  context.journal.undo();
  Journal::redo(first_result);
}

std::string_view conclusion(AccessSite site, Weight weight, bool has_fault) {
  if (weight == Weight::changes_result) return "; the result depends on it";
  if (has_fault || site.kind == HazardKind::warp_synchronous) return "";
  return weight == Weight::harmless ? "; the value is the same either way"
                                    : "; it did not change the result here";
}

}  // namespace

LaunchReport run_and_investigate(const Program& program, const Launch& launch,
                                 const AddressMap& memory) {
  Journal journal(memory);
  Plan plan = first_plan(launch, memory);
  const LaunchContext context{program, launch, memory, journal, plan};
  GridRun run = run_grid(context, nullptr);
  const bool has_fault = run.report.fault.has_value();
  Variants variants = has_fault ? Variants() : weigh_doubts(context, run);
  if (launch.settles_races_in_step && !variants.empty() && run.evidence.has_early_write &&
      !run.evidence.has_other_shared_race) {
    run_in_step(context, run);
  }
  std::vector<Hazard>& findings = run.report.findings;
  for (auto& [site, observation] : run.evidence.observations) {
    std::string message = observation.message;
    message += conclusion(site, observation.weight, has_fault);
    findings.push_back({site.kind, observation.weight == Weight::changes_result, site.source_line,
                        std::move(message), std::move(observation.message),
                        std::move(variants[site])});
  }
  // A missing barrier also shows as an uninitialised read, and the race explains it better.
  std::ranges::stable_sort(findings, {}, [](const Hazard& finding) {
    return std::pair(!finding.can_change_result, finding.kind == HazardKind::uninitialised_read);
  });
  return std::move(run.report);
}

}  // namespace warpmark::emulator
