#include <fmt/ranges.h>

#include "core/support/json.h"
#include "core/support/text.h"
#include "results/compare/comparison.h"
#include "results/score/score_cells.h"

namespace warpmark {
namespace {

std::string paragraph(const std::string& line) { return lay_out_paragraph(shown_name(line)); }

std::string side_line(char letter, const RunScore& run) {
  const RunSpec& spec = run.spec;
  const std::int64_t unfinished = run.overall.unfinished();
  return paragraph(fmt::format(
      "{}: {} ({}; prompt {}, samples {}, turns {}){}", letter, spec.name, spec.model,
      spec.prompt.name, spec.samples, spec.refinement.turns,
      unfinished == 0 ? "" : fmt::format(": incomplete (unfinished attempts: {})", unfinished)));
}

std::string heading(const Comparison& comparison) {
  std::string text = side_line('A', comparison.a) + side_line('B', comparison.b);
  if (!comparison.differences.empty()) {
    text +=
        paragraph(fmt::format("The conditions differ, so a gap need not be the models'. B has {}.",
                              fmt::join(comparison.differences, "; ")));
  }
  if (comparison.shared.empty()) return text + "They score no problem in common.\n";
  if (!comparison.only_in_a.empty() || !comparison.only_in_b.empty()) {
    text += paragraph(fmt::format(
        "Only the problems that both score are paired: {}. In A alone: {}. In B alone: {}.",
        comparison.shared.size(), comparison.only_in_a.size(), comparison.only_in_b.size()));
  }
  if (!comparison.compares_speeds && is_estimated(comparison.a) == is_estimated(comparison.b)) {
    text += "Estimates at the small size do not tell speed, so speeds are not compared.\n";
  } else if (!comparison.compares_speeds) {
    text += fmt::format("Only {}'s times are estimates, so speeds are not compared.\n",
                        is_estimated(comparison.a) ? 'A' : 'B');
  } else if (is_estimated(comparison.a)) {
    text += "Times are estimates, not measurements.\n";
  }
  return text;
}

TableRow share_cells(const PairedFigure& figure) {
  const auto cell = [](double share, double upper) {
    return share_cell({.fast_p = {{0, share}}, .fast_p_upper = {{0, upper}}}, 0);
  };
  std::string difference = fmt::format("{:+.1f}", 100 * figure.difference);
  if (const auto& interval = figure.interval) {
    difference += fmt::format(" [{:+.1f}, {:+.1f}]", 100 * interval->low, 100 * interval->high);
  }
  return {cell(figure.a, figure.a_upper), cell(figure.b, figure.b_upper), difference};
}

TableRow geomean_cells(const PairedFigure& figure) {
  std::string ratio = fmt::format("{:.2f}x", figure.difference);
  if (const auto& interval = figure.interval) {
    ratio += fmt::format(" [{:.2f}, {:.2f}]", interval->low, interval->high);
  }
  return {fmt::format("{:.2f}x", figure.a), fmt::format("{:.2f}x", figure.b), ratio};
}

Json ahead_json(Ahead ahead) {
  return ahead == Ahead::neither ? Json() : Json(ahead == Ahead::a ? "a" : "b");
}

// A row for each level that has the figure, if there are several, and one for all.
template <class FigureOf>
std::string figure_table(const Comparison& comparison, const std::string& title,
                         const char* difference_title, FigureOf figure_of,
                         TableRow (*cells_of)(const PairedFigure&)) {
  std::vector<TableRow> rows{
      {title, "problems", "A", "B", difference_title, "won", "lost", "ahead"}};
  const auto add_row = [&](const std::string& name, const PairedScore& score) {
    const std::optional<PairedFigure> figure = figure_of(score);
    if (!figure) return;
    const TableRow cells = cells_of(*figure);
    const char* leader = figure->ahead == Ahead::a ? "A" : "B";
    rows.push_back({name, std::to_string(figure->problems), cells[0], cells[1], cells[2],
                    std::to_string(figure->won.size()), std::to_string(figure->lost.size()),
                    figure->ahead == Ahead::neither ? "unclear" : leader});
  };
  for (const auto& [level, score] : comparison.levels) {
    if (comparison.levels.size() == 1) break;
    add_row(level == 0 ? "own" : fmt::format("level {}", level), score);
  }
  add_row("all", comparison.overall);
  return '\n' + lay_out_table(rows);
}

std::string won_and_lost(const PairedFigure& figure) {
  const auto line = [](const char* verb, const std::vector<std::string>& ids) {
    return ids.empty() ? "" : paragraph(fmt::format("A {}: {}", verb, fmt::join(ids, ", ")));
  };
  return line("won", figure.won) + line("lost", figure.lost);
}

std::string notes(const Comparison& comparison) {
  std::string text =
      "Brackets hold 95% intervals over problems, and A - B is in percentage points. A run is "
      "ahead where the interval leaves out a tie and enough problems differ.";
  if (comparison.overall.geomean) {
    text += " The geomean is over the problems where both have a correct, timed answer.";
  } else if (comparison.compares_speeds) {
    text += " No problem has a correct, timed answer in both, so there is no geomean.";
  }
  bool has_range = false;
  for (const auto& [p, figure] : comparison.overall.fast_p) {
    has_range |= figure.a_upper > figure.a || figure.b_upper > figure.b;
  }
  if (has_range) {
    text +=
        " A range ends where it would if every unfinished, unsupported or untimed attempt scored. "
        "A - B takes its start; won, lost and ahead hold anywhere in it.";
  }
  return '\n' + paragraph(text);
}

Json figure_json(const PairedFigure& figure) {
  const auto& interval = figure.interval;
  return {{"problems", figure.problems},
          {"a", figure.a},
          {"b", figure.b},
          {"interval", interval ? Json{interval->low, interval->high} : Json()},
          {"won", figure.won},
          {"lost", figure.lost},
          {"ahead", ahead_json(figure.ahead)}};
}

Json score_json(const PairedScore& score) {
  Json json{{"fast_p", Json::object()}, {"geomean_speedup", nullptr}};
  for (const auto& [p, figure] : score.fast_p) {
    Json& share = json["fast_p"][threshold_name(p)] = figure_json(figure);
    share.update({{"a_upper", figure.a_upper},
                  {"b_upper", figure.b_upper},
                  {"difference", figure.difference}});
  }
  if (score.geomean) {
    json["geomean_speedup"] = figure_json(*score.geomean);
    json["geomean_speedup"]["ratio"] = score.geomean->difference;
  }
  return json;
}

Json side_json(const RunScore& run) {
  return {{"run", run.spec.name},
          {"model", run.spec.model},
          {"complete", run.overall.complete()},
          {"estimated", is_estimated(run)}};
}

}  // namespace

std::string format_comparison(const Comparison& comparison) {
  std::string text = heading(comparison);
  if (comparison.shared.empty()) return text;
  for (const auto& share : comparison.overall.fast_p) {
    const auto figure_of = [&](const PairedScore& score) { return score.fast_p.at(share.first); };
    text += figure_table(comparison, share_title(comparison.a, share.first), "A - B", figure_of,
                         share_cells) +
            won_and_lost(share.second);
  }
  if (comparison.overall.geomean) {
    text += figure_table(
        comparison, is_estimated(comparison.a) ? "geomean (est.)" : "geomean", "A / B",
        [](const PairedScore& score) { return score.geomean; }, geomean_cells);
  }
  return text + notes(comparison);
}

Json comparison_json(const Comparison& comparison) {
  Json json = score_json(comparison.overall);
  json.update({{"a", side_json(comparison.a)},
               {"b", side_json(comparison.b)},
               {"differences", comparison.differences},
               {"compares_speeds", comparison.compares_speeds},
               {"problems", comparison.shared.size()},
               {"only_in_a", comparison.only_in_a},
               {"only_in_b", comparison.only_in_b},
               {"levels", Json::object()}});
  for (const auto& [level, score] : comparison.levels) {
    json["levels"][std::to_string(level)] = score_json(score);
  }
  return json;
}

}  // namespace warpmark
