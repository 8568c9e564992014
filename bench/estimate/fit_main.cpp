// estimate-fit DATA: fits the estimate's constants and spreads to one half of the times in that
// folder. Prints them with their errors on the other half. Standard error gets each fitted time's
// ratio, and the errors by which the spreads were set.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/estimate/checks.h"
#include "bench/estimate/speedups.h"
#include "core/support/json.h"

namespace warpmark {
namespace {

// Of the fitted half's speedups, those that the intervals are made to hold. It is over nine in ten
// because answers to one problem err alike, so the share moves by some points on other problems.
constexpr double calibrated_share = 0.93;
constexpr int folds = 5;

// All answers to one problem are in the same.
int fold_of(const KnownSpeedup& known) { return known.number / 2 % folds; }

// Scales one number at a time, by ever smaller factors, for as long as that lowers the loss. `pull`
// keeps a number on which the data say little near its start.
template <class Constants>
Constants fit(const Constants& round_figures, double pull, const std::set<std::string>& held,
              const auto& loss_of) {
  const Json start = Json(round_figures).flatten();
  const auto objective = [&](const Json& values) {
    double sum = loss_of(values.unflatten().get<Constants>());
    for (const auto& [key, value] : values.items()) {
      sum += pull * std::pow(std::log(value.template get<double>() / start[key].get<double>()), 2);
    }
    return sum;
  };
  Json best = start;
  double least = objective(best);
  const auto try_scaling = [&](const std::string& key, double factor) {
    Json tried = best;
    // Three digits are more than the times support.
    const double value = std::stod(fmt::format("{:.3g}", factor * best[key].get<double>()));
    tried[key] = key.ends_with("_share") ? std::min(value, 1.0) : value;
    const double reached = objective(tried);
    if (reached >= least - 1e-3) return false;
    least = reached;
    best = std::move(tried);
    return true;
  };
  for (const double factor : {2.0, 1.4, 1.15, 1.05, 1.02}) {
    for (bool improved = true; improved;) {
      improved = false;
      for (const auto& [key, value] : start.items()) {
        if (held.contains(key)) continue;
        improved = try_scaling(key, factor) || try_scaling(key, 1 / factor) || improved;
      }
    }
  }
  return best.unflatten();
}

// Grows as the square for a small error and in proportion for a large one, so that the few times
// which a library's odd choice of kernel decides do not sway the rest.
double loss_of_ratio(double ratio) { return std::hypot(0.1, std::log(ratio)); }

double loss_of_speedups(const std::vector<KnownSpeedup>& speedups, const CostConstants& constants) {
  double loss = 0;
  for (const KnownSpeedup& known : speedups) {
    const EstimatedSpeedup estimated(known, constants);
    // Each side's own time counts too, or errors that cancel would go free.
    loss +=
        loss_of_ratio(estimated.speedup() / known.speedup()) +
        loss_of_ratio((estimated.answer.time_us + event_lead_us) / known.answer.time_us) / 2 +
        loss_of_ratio((estimated.reference.time_us + event_lead_us) / known.reference.time_us) / 4;
  }
  return loss;
}

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return to_three_places(
      values.at(static_cast<std::size_t>(share * static_cast<double>(values.size()))));
}

CostConstants fit_constants(const std::vector<Check>& checks,
                            const std::vector<KnownSpeedup>& speedups) {
  CostConstants round_figures;
  for (const OperatorKind kind : all_values<OperatorKind>())
    round_figures.operators[name_of(kind)] = {};
  return fit(round_figures, 0.3, {}, [&](const CostConstants& constants) {
    double loss = 0;
    for (const Check& check : checks) {
      for (const KnownTime& known : check.fitted)
        loss += loss_of_ratio(known.estimate_us(constants) / known.time_us);
    }
    return loss + loss_of_speedups(speedups, constants);
  });
}

// Triton's answers all come from one harness, so they set only what no other time tells.
CostConstants fit_triton_constants(const CostConstants& others,
                                   const std::vector<KnownSpeedup>& speedups) {
  const Json all = Json(others).flatten();
  std::set<std::string> held;
  for (const auto& [key, value] : all.items()) {
    if (key != "/tensor_core_share" && key != "/triton_cycles") held.insert(key);
  }
  return fit(others, 0.3, held,
             [&](const CostConstants& tried) { return loss_of_speedups(speedups, tried); });
}

double calibrated_triton_spread(const std::vector<KnownSpeedup>& speedups,
                                const CostConstants& constants, SpreadConstants spreads) {
  spreads.triton = 0;
  std::vector<double> needed;
  for (const KnownSpeedup& known : speedups) {
    const EstimatedSpeedup estimated(known, constants);
    const double spread = estimated.error() / spreads.interval_width;
    needed.push_back(
        std::sqrt(std::max(0.0, spread * spread - std::pow(estimated.spread(spreads), 2))));
  }
  return quantile(std::move(needed), calibrated_share);
}

// Each by constants that were fitted without the answers to its problem.
std::vector<EstimatedSpeedup> estimate_out_of_fold(const std::vector<Check>& checks,
                                                   const std::vector<KnownSpeedup>& speedups) {
  std::vector<EstimatedSpeedup> estimates;
  for (int fold = 0; fold < folds; ++fold) {
    const auto is_in_fold = [&](const KnownSpeedup& known) { return fold_of(known) == fold; };
    std::vector<KnownSpeedup> others = speedups;
    std::erase_if(others, is_in_fold);
    const CostConstants constants = fit_constants(checks, others);
    for (const KnownSpeedup& known : speedups) {
      if (is_in_fold(known)) estimates.emplace_back(known, constants);
    }
  }
  return estimates;
}

SpreadConstants fit_spreads(const std::vector<EstimatedSpeedup>& estimates) {
  SpreadConstants round_figures;
  for (const OperatorKind kind : all_values<OperatorKind>())
    round_figures.operators[name_of(kind)] = 0.2;
  // A quantile regression of the errors' logarithms. A miss counts for at most twice the width,
  // so that a few far out do not widen the rest.
  return fit(round_figures, 3, {"/interval_width", "/triton"}, [&](const SpreadConstants& tried) {
    double loss = 0;
    for (const EstimatedSpeedup& each : estimates) {
      const double width = tried.interval_width * each.spread(tried);
      loss += std::log(width) + std::log(std::clamp(std::abs(each.error()) / width, 1.0, 2.0)) /
                                    (1 - calibrated_share);
    }
    return loss;
  });
}

// The width too is set by errors that the spreads were not fitted to.
SpreadConstants calibrated_spreads(const std::vector<EstimatedSpeedup>& estimates) {
  std::vector<double> widths;
  for (int fold = 0; fold < folds; ++fold) {
    std::vector<EstimatedSpeedup> others = estimates;
    std::erase_if(others,
                  [&](const EstimatedSpeedup& each) { return fold_of(*each.known) == fold; });
    const SpreadConstants spreads = fit_spreads(others);
    for (const EstimatedSpeedup& each : estimates) {
      if (fold_of(*each.known) == fold)
        widths.push_back(std::abs(each.error()) / each.spread(spreads));
    }
  }
  SpreadConstants spreads = fit_spreads(estimates);
  spreads.interval_width = quantile(std::move(widths), calibrated_share);
  return spreads;
}

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) {
  using namespace warpmark;
  try {
    if (argc != 2) throw UsageError("usage: estimate-fit DATA");
    const std::vector<Check> checks = load_checks(argv[1]);
    std::vector<KnownSpeedup> fitted;
    std::vector<KnownSpeedup> in_triton;
    std::vector<KnownSpeedup> held_out;
    for (KnownSpeedup& known : load_speedups(argv[1]))
      (known.is_held_out() ? held_out
       : known.is_triton() ? in_triton
                           : fitted)
          .push_back(std::move(known));

    const CostConstants constants = fit_triton_constants(fit_constants(checks, fitted), in_triton);
    const std::vector<EstimatedSpeedup> out_of_fold = estimate_out_of_fold(checks, fitted);
    SpreadConstants spreads = calibrated_spreads(out_of_fold);
    spreads.triton = calibrated_triton_spread(in_triton, constants, spreads);
    for (const EstimatedSpeedup& each : out_of_fold) {
      const KnownSpeedup& known = *each.known;
      fmt::print(stderr,
                 "{}: {:.3f}x for {:.3f}x within {:.2f}x; reference {:.2f}x of {:.0f} us, answer "
                 "{:.2f}x of {:.0f} us\n",
                 known.name, each.speedup(), known.speedup(),
                 each.interval(spreads).high / each.speedup(),
                 each.reference.time_us / known.reference.time_us, known.reference.time_us,
                 each.answer.time_us / known.answer.time_us, known.answer.time_us);
    }
    Json errors;
    for (const Check& check : checks) {
      errors[check.name] = errors_of(check.held_out, constants);
      for (const KnownTime& known : check.fitted) {
        fmt::print(stderr, "{}, {}: {:.2f}x of {:.1f} us\n", check.name, known.name,
                   known.estimate_us(constants) / known.time_us, known.time_us);
      }
    }
    fmt::print("{}\n", dump_json({{"constants", constants},
                                  {"spreads", spreads},
                                  {"errors", errors},
                                  {"speedups", speedup_errors_of(held_out, constants, spreads)}},
                                 2));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
