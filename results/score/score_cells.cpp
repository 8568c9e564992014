#include "results/score/score_cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/text.h"

namespace warpmark {
namespace {

// In one cell, so that a table is never split between them.
std::string with_count(std::string_view mean, std::string_view count) {
  return fmt::format("{} {:>5}", mean, count);
}

// With three significant digits, and no fewer decimals than asked.
std::string rounded(double value, int min_decimals) {
  const int decimals = value > 0 ? 2 - static_cast<int>(std::floor(std::log10(value))) : 0;
  return fmt::format("{:.{}f}", value, std::clamp(decimals, min_decimals, 8));
}

}  // namespace

bool is_estimated(const RunScore& run) {
  return run.timing_source ? run.timing_source == TimingSource::estimate
                           : run.spec.has_device && run.spec.settings.device == "virtual";
}

bool tells_speed(const RunScore& run) {
  return !is_estimated(run) || run.spec.settings.size != Size::small;
}

std::string share_title(const RunScore& run, double p, const std::string& at_k) {
  if (p == 0 && !at_k.empty()) return "pass" + at_k;
  return "fast_" + threshold_name(p) + at_k + (p > 0 && is_estimated(run) ? " (est.)" : "");
}

std::string share_cell(const FastShares& shares, double p) {
  const double share = shares.fast_p.at(p);
  const double upper = shares.fast_p_upper.at(p);
  return upper > share ? fmt::format("{:.1f}-{:.1f}%", 100 * share, 100 * upper)
                       : fmt::format("{:.1f}%", 100 * share);
}

std::string share_cell_with_interval(const FastShares& shares, double p) {
  const auto& interval = shares.fast_p_interval.at(p);
  const double upper = shares.fast_p_upper.at(p);
  // An interval would mislead while the unknown attempts can carry the figure out of it.
  if (!interval || (upper > shares.fast_p.at(p) && upper >= interval->high)) {
    return share_cell(shares, p);
  }
  // Rounded outwards, so that it holds the figure. The margin absorbs the error of 100 * 0.07.
  constexpr double margin = 1e-9;
  return fmt::format("{} [{}, {}]", share_cell(shares, p),
                     std::lround(std::floor(100 * interval->low + margin)),
                     std::lround(std::ceil(100 * interval->high - margin)));
}

std::string geomean_text(const std::optional<GeomeanSpeedup>& mean) {
  if (!mean) return "-";
  const std::string text = fmt::format("{:.2f}x", mean->value);
  const auto& interval = mean->interval;
  return interval ? fmt::format("{} [{:.2f}, {:.2f}]", text, interval->low, interval->high) : text;
}

TableRow with_turn_titles(TableRow row, const RunScore& run) {
  for (const auto& [p, share] : run.overall.fast_p) row.push_back(share_title(run, p));
  row.push_back(with_count(is_estimated(run) ? "geomean (est.)" : "geomean", "n"));
  return row;
}

TableRow with_turn_cells(TableRow row, const TurnScore& score, std::int64_t problems) {
  for (const auto& [p, share] : score.fast_p) {
    row.push_back(problems == 0 ? "-" : share_cell_with_interval(score, p));
  }
  const auto& mean = score.geomean_speedup;
  row.push_back(with_count(geomean_text(mean), std::to_string(mean ? mean->samples : 0)));
  return row;
}

std::string tokens_cell(std::optional<double> tokens) {
  if (!tokens) return "-";
  if (*tokens < 1e4) return fmt::format("{:.0f}", *tokens);
  return *tokens < 1e6 ? rounded(*tokens / 1e3, 0) + "k" : rounded(*tokens / 1e6, 0) + "M";
}

std::string cost_cell(std::optional<double> cost) { return cost ? rounded(*cost, 2) : "-"; }

}  // namespace warpmark
