#include "results/score_table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <span>
#include <tuple>

#include "core/estimate_fit.h"
#include "results/score_cells.h"

namespace warpmark {
namespace {

// One run, or several that are_comparable.
using Runs = std::span<const RunScore>;

bool are_comparable(const RunScore& a, const RunScore& b) {
  const auto conditions = [](const RunScore& run) {
    const RunSpec& spec = run.spec;
    const Settings& settings = spec.settings;
    return std::tie(spec.sweep_name(), spec.samples, spec.refinement.turns, spec.problems,
                    spec.has_device, spec.device_info.gpu.name, settings.device, settings.size,
                    settings.dims, settings.protocol, settings.precision, settings.baseline);
  };
  return a.spec.name != b.spec.name && conditions(a) == conditions(b) &&
         is_estimated(a) == is_estimated(b);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

template <class Count>
std::int64_t total(Runs runs, Count count) {
  std::int64_t sum = 0;
  for (const RunScore& run : runs) sum += std::invoke(count, run.overall);
  return sum;
}

// What `name_in` says of the runs, less repeats and empty names.
template <class NameIn>
std::string distinct(Runs runs, NameIn name_in) {
  std::vector<std::string> names;
  for (const RunScore& run : runs) {
    const std::string name = shown_name(name_in(run));
    if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, ", "));
}

std::string conditions_lines(Runs runs) {
  const RunSpec& spec = runs.front().spec;
  std::string line = fmt::format("{}, size {}, protocol {}, {}, {} per problem",
                                 spec.origin       ? "imported"
                                 : spec.has_device ? "device " + shown_name(spec.settings.device)
                                                   : "no device yet",
                                 name_of(spec.settings.size), name_of(spec.settings.protocol),
                                 name_of(spec.settings.precision), counted(spec.samples, "sample"));
  if (spec.language() == Language::python) {
    line += fmt::format(", in Python, baseline {}", name_of(spec.settings.baseline));
  }
  const auto prompts = distinct(runs, [](const auto& run) { return run.spec.prompt.name; });
  if (prompts != PromptVariant().name) line += ", prompt " + prompts;
  std::string text = lay_out_paragraph(line);
  if (spec.refinement.turns > 1) {
    text += fmt::format(
        "the best of {} turns counts, with feedback {}\n", spec.refinement.turns,
        distinct(runs, [](const auto& run) { return name_of(run.spec.refinement.feedback); }));
  }
  return text;
}

std::string heading(Runs runs) {
  const RunSpec& spec = runs.front().spec;
  std::string text = lay_out_paragraph(
      fmt::format("{} ({}){}", shown_name(runs.size() == 1 ? spec.name : spec.sweep_name()),
                  distinct(runs, [](const auto& run) { return run.spec.model; }),
                  total(runs, &Score::unfinished) == 0 ? "" : ": incomplete"));
  text += conditions_lines(runs);
  const std::string gpu = shown_name(spec.device_info.gpu.name);
  const std::string sources = distinct(
      runs, [](const auto& run) { return run.timing_source ? name_of(*run.timing_source) : ""; });
  if (spec.origin) {
    text += lay_out_paragraph(
        fmt::format("These verdicts were not reached here, but recorded on {} in {}.", gpu,
                    shown_name(spec.origin->path)));
  }
  if (is_estimated(runs.front())) {
    text += fmt::format("Times are estimates for {}, not measurements.\n", gpu);
    text += lay_out_paragraph(describe_estimate_error());
  } else if (!sources.empty()) {
    text += fmt::format("Times are measured on {} ({}).\n", gpu, sources);
  }
  const std::string prompted_gpu = spec.has_device ? shown_name(spec.prompted_gpu) : gpu;
  if (!prompted_gpu.empty() && (!spec.has_device || prompted_gpu != gpu)) {
    text += fmt::format("The prompts were written for {}.\n", prompted_gpu);
  }
  return text;
}

std::string level_name(int level) { return level == 0 ? "own" : std::to_string(level); }

std::string table(const std::vector<TableRow>& rows) { return lay_out_table(rows) + '\n'; }

bool shows_at_k(const RunScore& run) {
  return run.spec.samples > 1 && run.overall.problems > 0 && !run.overall.at_k.empty();
}

bool shows_turns(const RunScore& run) {
  return run.spec.refinement.turns > 1 && run.overall.problems > 0;
}

std::string tables_of_one(const RunScore& run) {
  const Score& overall = run.overall;
  std::vector<TableRow> rows{with_turn_titles({"level", "problems"}, run)};
  const auto add_level = [&](const std::string& name, const Score& score) {
    rows.push_back(with_turn_cells({name, std::to_string(score.problems)}, score, score.problems));
  };
  for (const auto& [level, score] : run.levels) add_level(level_name(level), score);
  add_level("all", overall);
  std::string text = table(rows);

  if (shows_at_k(run)) {
    rows = {{"k"}};
    for (const auto& [p, share] : overall.fast_p) rows[0].push_back(share_title(run, p, "@k"));
    for (const auto& [k, shares] : overall.at_k) {
      TableRow& row = rows.emplace_back(1, std::to_string(k));
      for (const auto& [p, share] : shares.fast_p)
        row.push_back(share_cell_with_interval(shares, p));
    }
    text += table(rows);
  }
  if (shows_turns(run)) {
    rows = {with_turn_titles({"by turn"}, run)};
    for (const auto& [turn, score] : overall.by_turn) {
      rows.push_back(with_turn_cells({std::to_string(turn)}, score, overall.problems));
    }
    text += table(rows);
  }
  return text;
}

// A row for each run, which `fill` completes after its name within the sweep.
template <class Fill>
std::string table_by_run(Runs runs, TableRow header, Fill fill) {
  std::vector<TableRow> rows{std::move(header)};
  for (const RunScore& run : runs) {
    const std::string prefix = run.spec.sweep_name() + '/';
    const std::string& name = run.spec.name;
    TableRow& row =
        rows.emplace_back(1, shown_name(name.substr(name.starts_with(prefix) ? prefix.size() : 0)));
    fill(row, run);
  }
  return table(rows);
}

std::string compare_levels(Runs runs) {
  const RunScore& first = runs.front();
  const auto compare = [&](const std::string& name, auto score_of) {
    const std::int64_t problems = score_of(first).problems;
    const std::string title = fmt::format("{}, {}", name, counted(problems, "problem"));
    return table_by_run(runs, with_turn_titles({title}, first), [&](auto& row, const auto& run) {
      row = with_turn_cells(row, score_of(run), problems);
    });
  };
  std::string text = compare("all", [](const auto& run) -> const Score& { return run.overall; });
  if (first.levels.size() == 1) return text;
  for (const auto& level : first.levels) {
    text += compare("level " + level_name(level.first),
                    [&](const auto& run) -> const Score& { return run.levels.at(level.first); });
  }
  return text;
}

// For each p, a table with a column for each k or turn.
template <class Series, class Title, class Cell>
std::string compare_series(Runs runs, Series series, std::string_view column, Title title,
                           Cell cell) {
  const Score& first = runs.front().overall;
  std::string text;
  for (const auto& share : first.fast_p) {
    TableRow header{title(share.first)};
    for (const auto& entry : first.*series)
      header.push_back(fmt::format("{}{}", column, entry.first));
    text += table_by_run(runs, header, [&](TableRow& row, const RunScore& run) {
      for (const auto& entry : run.overall.*series) row.push_back(cell(entry.second, share.first));
    });
  }
  return text;
}

// Those that any of the runs has, and then the pending attempts.
std::vector<std::pair<std::string, std::int64_t>> status_counts(Runs runs, const Score& score) {
  std::vector<std::pair<std::string, std::int64_t>> counts;
  for (const Status status : all_values<Status>()) {
    if (total(runs, [&](const Score& any) { return any.statuses.at(status); }) > 0) {
      counts.emplace_back(name_of(status), score.statuses.at(status));
    }
  }
  if (total(runs, &Score::pending) > 0) counts.emplace_back("pending", score.pending);
  return counts;
}

std::string tables_of_several(Runs runs) {
  const RunScore& first = runs.front();
  std::string text = compare_levels(runs);
  if (shows_at_k(first)) {
    const auto title = [&](double p) { return share_title(first, p, "@k"); };
    text += compare_series(runs, &Score::at_k, "k = ", title, share_cell_with_interval);
  }
  if (shows_turns(first)) {
    const auto title = [&](double p) { return share_title(first, p) + " by turn"; };
    text += compare_series(runs, &Score::by_turn, "", title, share_cell);
  }
  TableRow header{"attempts"};
  for (const auto& [name, count] : status_counts(runs, first.overall)) header.push_back(name);
  if (header.size() == 1) return text;
  return text + table_by_run(runs, header, [&](TableRow& row, const RunScore& run) {
           for (const auto& [name, count] : status_counts(runs, run.overall)) {
             row.push_back(std::to_string(count));
           }
         });
}

std::string usage_table(Runs runs) {
  if (total(runs, [](const Score& score) { return score.usage.tokens() ? 1 : 0; }) == 0) return "";
  const bool has_cost =
      total(runs, [](const Score& score) { return score.usage.cost ? 1 : 0; }) > 0;
  TableRow header{"tokens", "prompt", "completion", "reasoning", "per correct"};
  if (has_cost) header.insert(header.end(), {"cost", "per correct", "spent"});
  return table_by_run(runs, header, [&](TableRow& row, const RunScore& run) {
    const Score& score = run.overall;
    const Usage& usage = score.usage;
    row.insert(row.end(), {tokens_cell(usage.prompt_tokens), tokens_cell(usage.completion_tokens),
                           tokens_cell(usage.reasoning_tokens),
                           tokens_cell(score.per_correct(usage.tokens()))});
    if (!has_cost) return;
    row.insert(row.end(), {cost_cell(usage.cost), cost_cell(score.per_correct(usage.cost)),
                           cost_cell(score.spent)});
  });
}

// Only `run` knows why a sweep stopped, so this says what is missing.
std::string unfinished_note(Runs runs) {
  const RunSpec& spec = runs.front().spec;
  const std::int64_t unfinished = total(runs, &Score::unfinished);
  const std::int64_t unjudged = total(runs, &Score::unjudged_replies);
  if (spec.origin) {
    return fmt::format(
        "No verdict on the answer was recorded for {}. `warpmark run --answers-from {}` judges the "
        "answers here.",
        counted(unfinished, "attempt"), shown_name(spec.sweep_name()));
  }
  std::vector<std::string> sentences;
  if (unjudged > 0) {
    sentences.push_back(
        fmt::format("Not yet judged: {}; `warpmark run --name {} --evaluate-only` does that.",
                    counted(unjudged, "attempt"), shown_name(spec.sweep_name())));
  }
  if (unfinished > unjudged) {
    sentences.push_back(fmt::format(
        "Without a reply{}: {}{}.",
        spec.answers_from.empty() ? " from the model"
                                  : fmt::format(" from '{}'", shown_name(spec.answers_from)),
        spec.refinement.turns > 1 ? "up to " : "", counted(unfinished - unjudged, "attempt")));
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

std::string notes(Runs runs) {
  const RunScore& first = runs.front();
  std::string text;
  const auto note = [&](bool applies, const std::string& line) {
    if (applies) text += lay_out_paragraph(line);
  };
  const auto any = [&](auto holds) { return std::ranges::any_of(runs, holds, &RunScore::overall); };
  std::vector<std::string> counts;
  for (const auto& [name, count] : status_counts(runs, first.overall)) {
    counts.push_back(fmt::format("{} {}", count, name));
  }
  note(runs.size() == 1 && !counts.empty(), fmt::to_string(fmt::join(counts, ", ")));
  note(first.overall.problems > 1 &&
           any([](const Score& score) { return score.correct_samples > 0; }),
       "Brackets hold 95% intervals over problems. The geomean speedup is of the n correct "
       "samples.");
  const std::int64_t flagged = total(runs, &Score::flagged);
  note(flagged > 0, fmt::format("Flagged as doubtful, but counted: {}.", counted(flagged, "time")));
  note(first.overall.unscored_problems > 0,
       fmt::format("Left out, as unable to tell right from wrong: {}.",
                   counted(first.overall.unscored_problems, "problem")));
  const std::int64_t uncounted =
      total(runs, [](const Score& score) { return score.usage.replies_without_counts; });
  note(uncounted > 0 && any([](const Score& score) { return score.usage.tokens().has_value(); }),
       fmt::format("Replies without token counts, which the totals lack: {}.", uncounted));
  const std::int64_t untimed = total(runs, &Score::untimed);
  note(untimed > 0, fmt::format("Correct, but without a speedup for lack of a time: {}.",
                                counted(untimed, "attempt")));
  note(any([](const Score& score) { return score.fast_p_upper != score.fast_p; }),
       fmt::format("A range ends where it would if every unfinished{} attempt scored.",
                   untimed > 0 ? ", unsupported or untimed" : " or unsupported"));
  note(total(runs, &Score::unfinished) > 0, unfinished_note(runs));
  return text;
}

}  // namespace

std::string format_score_table(const std::vector<RunScore>& scores) {
  if (scores.empty()) return "No runs are stored.\n";
  std::string text;
  for (auto first = scores.begin(); first != scores.end();) {
    const auto end = std::find_if_not(
        first + 1, scores.end(), [&](const RunScore& run) { return are_comparable(*first, run); });
    const Runs runs(first, end);
    if (!text.empty()) text += "\n\n";
    text += heading(runs) + '\n' +
            (runs.size() == 1 ? tables_of_one(*first) : tables_of_several(runs)) +
            usage_table(runs) + notes(runs);
    first = end;
  }
  return text;
}

}  // namespace warpmark
