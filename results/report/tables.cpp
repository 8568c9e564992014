#include "results/report/tables.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/support/json.h"
#include "core/support/text.h"
#include "results/report/board_text.h"
#include "results/text/escaping.h"

namespace warpmark {
namespace {

constexpr const char* no_runs = "No runs are stored.";

template <class Escape>
std::string joined(TableRow cells, std::string_view separator, Escape escape) {
  std::ranges::transform(cells, cells.begin(), escape);
  return fmt::to_string(fmt::join(cells, separator));
}

// TeX fails on a box wider than 16,384 points, and sets both a row and a caption in one.
constexpr std::size_t max_latex_name_bytes = 120;
constexpr std::size_t max_latex_note_bytes = 500;
// LaTeX fails once a few dozen tables wait for a page.
constexpr int max_waiting_latex_tables = 16;

// For our own text, in which ~ is a sign.
std::string latex_with_signs(std::string_view text) {
  return replace_all(escape_latex(text), escape_latex("~"), R"($\sim$)");
}

std::string latex_row(TableRow cells) {
  for (std::size_t column = 0; std::string& cell : cells) {
    const bool is_name = column == 1 || column == 2;
    ++column;
    cell = is_name
               ? escape_latex(truncate_text(cell, max_latex_name_bytes))
               : replace_all(replace_all(latex_with_signs(cell), "-", "--"), "x", R"($\times$)");
  }
  return fmt::format("{} \\\\\n", fmt::join(cells, " & "));
}

std::string latex_table(const Board& board, LevelChoice level, const std::vector<TableRow>& rows) {
  std::string body;
  for (const TableRow& row : rows) {
    body += latex_row(row) + (body.empty() ? "\\midrule\n" : "");
  }
  TableRow caption{level_title(level) + "."};
  for (const std::string& note : board_notes(board)) {
    caption.push_back(escape_latex(truncate_text(note, max_latex_note_bytes)));
  }
  caption.push_back(latex_with_signs(table_legend(board)));
  return fmt::format(R"(
\begin{{table*}}[htbp]
\centering
\caption{{{}}}
\resizebox{{\linewidth}}{{!}}{{%
\begin{{tabular}}{{lll{}}}
\toprule
{}\bottomrule
\end{{tabular}}}}
\end{{table*}}
)",
                     fmt::join(caption, " "), std::string(rows.front().size() - 3, 'r'), body);
}

using Fields = std::vector<std::pair<std::string, Json>>;

void add_interval(Fields& fields, const std::string& name, const std::optional<Interval>& of) {
  fields.emplace_back(name + "_low", of ? Json(of->low) : Json());
  fields.emplace_back(name + "_high", of ? Json(of->high) : Json());
}

std::string as_key(std::string name) {
  std::ranges::replace(name, ' ', '_');
  return name;
}

Fields row_of(std::size_t number, const Board& board, LevelChoice level, const Standing& standing,
              const RunScore& run) {
  const Score& score = score_at(run, level);
  const Rank& rank = standing.ranks.at(board.headline_p);
  Fields fields{{"board", number},
                {"level", level_key(level)},
                {"rank", rank.best},
                {"rank_worst", rank.worst},
                {"run", run.spec.name},
                {"model", run.spec.model},
                {"samples", run.spec.samples},
                {"turns", run.spec.refinement.turns},
                {"problems", score.problems},
                {"complete", score.complete()},
                {"estimated", board.is_estimated}};
  const auto if_scored = [&](double share) { return score.problems > 0 ? Json(share) : Json(); };
  for (const double p : default_thresholds()) {
    const std::string name = "fast_" + threshold_name(p);
    fields.emplace_back(name, if_scored(score.fast_p.at(p)));
    add_interval(fields, name, score.fast_p_interval.at(p));
    fields.emplace_back(name + "_upper", if_scored(score.fast_p_upper.at(p)));
  }
  const auto& mean = score.geomean_speedup;
  fields.emplace_back("geomean", mean ? Json(mean->value) : Json());
  add_interval(fields, "geomean", mean ? mean->interval : std::nullopt);
  fields.emplace_back("geomean_within_noise", is_geomean_within_noise(score, board.is_estimated));
  fields.emplace_back("cost", or_null(score.usage.cost));
  for (const auto& [name, value] : board.conditions) fields.emplace_back(as_key(name), value);
  return fields;
}

// Boards count from 1.
std::vector<Fields> rows_of(const Leaderboard& leaderboard, std::size_t number) {
  const Board& board = leaderboard.boards.at(number - 1);
  std::vector<Fields> rows;
  for (const auto& [level, standings] : board.standings) {
    for (const Standing& standing : standings) {
      rows.push_back(row_of(number, board, level, standing, leaderboard.scores[standing.run]));
    }
  }
  return rows;
}

}  // namespace

std::string markdown_tables(const Leaderboard& leaderboard) {
  if (leaderboard.boards.empty()) return fmt::format("{}\n", no_runs);
  std::vector<std::string> blocks;
  for (const Board& board : leaderboard.boards) {
    blocks.push_back("## " + escape_markdown(board_title(board)));
    for (const std::string& note : board_notes(board)) blocks.push_back(escape_markdown(note));
    for (const auto& [level, standings] : board.standings) {
      if (board.standings.size() > 1) blocks.push_back("### " + level_title(level));
      std::vector<std::string> lines;
      for (const TableRow& row : board_table(board, level, leaderboard.scores)) {
        lines.push_back(fmt::format("| {} |", joined(row, " | ", escape_markdown)));
      }
      lines.insert(lines.begin() + 1, "|---|---|---|--:|--:|--:|--:|--:|--:|--:|");
      blocks.push_back(fmt::to_string(fmt::join(lines, "\n")));
    }
    blocks.push_back(escape_markdown(table_legend(board)));
  }
  return fmt::format("{}\n", fmt::join(blocks, "\n\n"));
}

std::string latex_tables(const Leaderboard& leaderboard) {
  if (leaderboard.boards.empty()) return fmt::format("% {}\n", no_runs);
  std::string text = "% Needs \\usepackage{booktabs,graphicx}.\n";
  int tables = 0;
  for (const Board& board : leaderboard.boards) {
    for (const auto& [level, standings] : board.standings) {
      if (tables > 0 && tables % max_waiting_latex_tables == 0) text += "\n\\clearpage\n";
      ++tables;
      text += latex_table(board, level, board_table(board, level, leaderboard.scores));
    }
  }
  return text;
}

std::string html_tables(const Leaderboard& leaderboard) {
  if (leaderboard.boards.empty()) return fmt::format("<p>{}</p>\n", no_runs);
  std::string text;
  for (const Board& board : leaderboard.boards) {
    text += fmt::format("<h2>{}</h2>\n<p>{}</p>\n", escape_html(board_title(board)),
                        joined(board_notes(board), "</p>\n<p>", escape_html));
    for (const auto& [level, standings] : board.standings) {
      text += fmt::format("<h3>{}</h3>\n<div class=\"scroller\"><table>\n", level_title(level));
      for (const char* tag = "th";
           const auto& row : board_table(board, level, leaderboard.scores)) {
        text += fmt::format("<tr><{0}>{1}</{0}></tr>\n", tag,
                            joined(row, fmt::format("</{0}><{0}>", tag), escape_html));
        tag = "td";
      }
      text += "</table></div>\n";
    }
    text += fmt::format("<p>{}</p>\n", escape_html(table_legend(board)));
  }
  return text;
}

std::string csv_table(const Leaderboard& leaderboard) {
  // From a blank run, so that an empty table has its header too.
  const Leaderboard blank({score_outcomes({}, {})});
  const std::vector<Fields> blank_rows = rows_of(blank, 1);
  TableRow header;
  for (const auto& [name, value] : blank_rows.front()) header.push_back(name);
  std::string text = fmt::format("{}\n", fmt::join(header, ","));
  for (std::size_t number = 1; number <= leaderboard.boards.size(); ++number) {
    for (const Fields& row : rows_of(leaderboard, number)) {
      TableRow cells;
      for (const auto& [name, value] : row) cells.push_back(csv_cell(value));
      text += fmt::format("{}\n", fmt::join(cells, ","));
    }
  }
  return text;
}

Json json_tables(const Leaderboard& leaderboard) {
  Json boards = Json::array();
  for (const Board& board : leaderboard.boards) {
    Json json{{"title", board_title(board)},
              {"differences", board.differences},
              {"estimated", board.is_estimated},
              {"ranked_by", "fast_" + threshold_name(board.headline_p)}};
    for (const auto& [name, value] : board.conditions) json["conditions"][as_key(name)] = value;
    for (const Fields& row : rows_of(leaderboard, boards.size() + 1)) {
      json["rows"].push_back(std::map<std::string, Json>(row.begin(), row.end()));
    }
    boards.push_back(std::move(json));
  }
  return {{"boards", boards}};
}

}  // namespace warpmark
