// estimate-fit DATA: fits the estimate's constants to one half of the times in that folder. Prints
// them with their errors on the other half, and each fitted time's ratio on standard error.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/estimate/checks.h"
#include "core/json.h"
#include "device/operator_work.h"

namespace warpmark {
namespace {

// Keeps a constant on which the times say little near its round figure.
constexpr double pull_to_start = 0.05;

// Grows as the square for a small error and in proportion for a large one, so that the few times
// which a library's odd choice of kernel decides do not sway the rest.
double loss_of(const std::vector<Check>& checks, const CostConstants& constants) {
  double loss = 0;
  for (const Check& check : checks) {
    for (const KnownTime& known : check.fitted) {
      loss += std::hypot(0.1, std::log(known.estimate_us(constants) / known.time_us));
    }
  }
  return loss;
}

// Times taken around Python, and with a warm cache, would bend these to explain the host's time.
bool needs_spans(const std::string& key) {
  // A recurrence issues its steps inside the library.
  if (key.starts_with("/operators/") && key.ends_with("/issue_us"))
    return key != "/operators/recurrence/issue_us";
  return key == "/empty_kernel_us" || key == "/gap_us" || key == "/cycles_per_block" ||
         key == "/memory_share" || key.ends_with("/start_us");
}

// Scales one constant at a time, by ever smaller factors, for as long as that helps.
CostConstants fit(const std::vector<Check>& checks) {
  CostConstants round_figures;
  for (const OperatorKind kind : all_values<OperatorKind>())
    round_figures.operators[name_of(kind)] = {};
  const Json start = Json(round_figures).flatten();
  const auto objective = [&](const Json& values) {
    double sum = loss_of(checks, values.unflatten());
    for (const auto& [key, value] : values.items()) {
      sum += pull_to_start * std::pow(std::log(value.get<double>() / start[key].get<double>()), 2);
    }
    return sum;
  };
  const bool has_spans = std::ranges::any_of(checks, &Check::has_spans);
  Json best = start;
  double least = objective(best);
  const auto try_scaling = [&](const std::string& key, double factor) {
    Json tried = best;
    // Three digits are more than the times support.
    const double value = std::stod(fmt::format("{:.3g}", factor * best[key].get<double>()));
    tried[key] = key.ends_with("_share") ? std::min(value, 1.0) : value;
    const double reached = objective(tried);
    if (reached >= least) return false;
    least = reached;
    best = std::move(tried);
    return true;
  };
  for (const double factor : {2.0, 1.4, 1.15, 1.05, 1.02}) {
    for (bool improved = true; improved;) {
      improved = false;
      for (const auto& [key, value] : start.items()) {
        if (needs_spans(key) && !has_spans) continue;
        improved = try_scaling(key, factor) || try_scaling(key, 1 / factor) || improved;
      }
    }
  }
  return best.unflatten();
}

}  // namespace
}  // namespace warpmark

int main(int argc, char** argv) {
  using namespace warpmark;
  try {
    const bool with_recordings = argc == 3 && argv[2] == std::string_view("--with-recordings");
    if (argc != 2 && !with_recordings) {
      throw UsageError("usage: estimate-fit DATA [--with-recordings]");
    }
    std::vector<Check> checks = load_checks(argv[1]);
    if (with_recordings)
      std::ranges::copy(load_recorded_checks(argv[1]), std::back_inserter(checks));
    const CostConstants constants = fit(checks);
    Json errors;
    for (const Check& check : checks) {
      errors[check.name] = errors_of(check.held_out, constants);
      for (const KnownTime& known : check.fitted) {
        fmt::print(stderr, "{:6.2f}x of {:9.1f} us: {}, {}\n",
                   known.estimate_us(constants) / known.time_us, known.time_us, check.name,
                   known.name);
      }
    }
    fmt::print("{}\n", dump_json({{"constants", constants}, {"errors", errors}}, 2));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
