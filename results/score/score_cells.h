#pragma once

// How figures are written in the tables of scores.

#include <string>

#include "results/score/score.h"
#include "results/text/text_layout.h"

namespace warpmark {

// Whether its times are estimates, or will be.
bool is_estimated(const RunScore& run);
// Ends the sentence that says where a range of shares ends.
constexpr const char* high_end_clause = ", and every estimate were at the high end of its interval";
// False for estimates at the small size, by which nothing is ranked.
bool tells_speed(const RunScore& run);

// "fast_1 (est.)", or with the suffix "@5", "fast_1@5 (est.)" and for p = 0 "pass@5".
std::string share_title(const RunScore& run, double p, const std::string& at_k = "");
// "37.5%", or up to its bound "37.5-40.0%".
std::string share_cell(const FastShares& shares, double p);
// "37.5% [31, 44]"
std::string share_cell_with_interval(const FastShares& shares, double p);

// "1.20x [1.05, 1.38]"; "-" for nothing.
std::string geomean_text(const std::optional<GeomeanSpeedup>& mean);

// The columns for each p and the geometric mean, after those that are given.
TableRow with_turn_titles(TableRow row, const RunScore& run);
TableRow with_turn_cells(TableRow row, const TurnScore& score, std::int64_t problems);

// "950", "12.3k", "4.56M"; "-" for nothing.
std::string tokens_cell(std::optional<double> tokens);
// "12.34", "0.00123"; "-" for nothing.
std::string cost_cell(std::optional<double> cost);

}  // namespace warpmark
