#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "core/support/json.h"
#include "core/support/text.h"
#include "results/compare/agreement.h"
#include "results/exchange/kernelbench_record.h"
#include "results/text/text_layout.h"

namespace warpmark {
namespace {

std::string side_line(char letter, const ComparedSide& side) {
  const RunSpec& spec = side.runs.front().spec;
  const Settings& settings = spec.settings;
  return lay_out_paragraph(shown_name(fmt::format(
      "{}: {} ({}, {}, size {}, protocol {}, {})", letter, side.name,
      spec.origin ? "imported" : "device " + settings.device, spec.device_info.gpu.name,
      name_of(settings.size), name_of(settings.protocol), name_of(settings.precision))));
}

std::string matrix_table(const Agreement& agreement) {
  std::set<Status> columns;
  for (const AnswerPair& pair : agreement.pairs) columns.insert(pair.b.status);
  std::vector<TableRow> rows{{"A \\ B"}};
  for (const Status status : columns) rows[0].push_back(name_of(status));
  for (const auto& [status, counts] : agreement.matrix) {
    TableRow& row = rows.emplace_back(1, name_of(status));
    for (const Status column : columns) {
      row.push_back(counts.contains(column) ? std::to_string(counts.at(column)) : "-");
    }
  }
  return lay_out_table(rows);
}

std::string rates_table(const Agreement& agreement) {
  std::vector<TableRow> rows{{"in A", "answers", "decided", "same status", "same correctness"}};
  const auto add_row = [&](const std::string& name, const AgreementCounts& counts) {
    const auto share = [&](std::int64_t count) -> std::string {
      if (counts.decided == 0) return "-";
      // Rounded down, so that 100% means all.
      const std::int64_t permille = 1000 * count / counts.decided;
      return fmt::format("{} {:>4}.{}%", count, permille / 10, permille % 10);
    };
    rows.push_back({name, std::to_string(counts.answers), std::to_string(counts.decided),
                    share(counts.same_status), share(counts.same_correctness)});
  };
  for (const auto& [status, counts] : agreement.by_status_of_a) add_row(name_of(status), counts);
  add_row("all", agreement.overall);
  return lay_out_table(rows);
}

std::string place_of(const JudgedAnswer& answer, const ComparedSide& side) {
  std::string place = fmt::format("sample {}", answer.key.sample);
  if (side.runs.front().spec.refinement.turns > 1)
    place += fmt::format(", turn {}", answer.key.turn + 1);
  return side.runs.size() > 1 ? fmt::format("{} of {}", place, answer.run) : place;
}

std::string verdict_lines(const Store& store, char letter, const JudgedAnswer& answer) {
  constexpr std::size_t max_lines = 4;
  const std::string message = store.attempt(answer.key).judgement.value().verdict.message;
  std::vector<std::string> lines = split(trim(printable(message)), '\n');
  if (lines.size() > max_lines) {
    lines.resize(max_lines);
    lines.back() += " [cut]";
  }
  for (std::string& line : lines) line = truncate_text(line, 300);
  return fmt::format("  {}: {}{}{}\n", letter, name_of(answer.status), message.empty() ? "" : ": ",
                     fmt::join(lines, "\n     "));
}

Json side_json(const ComparedSide& side) {
  const RunSpec& spec = side.runs.front().spec;
  return {{"name", side.name},
          {"imported", or_null(spec.origin)},
          {"device", spec.settings.device},
          {"gpu", spec.device_info.gpu.name},
          {"size", spec.settings.size},
          {"protocol", spec.settings.protocol},
          {"precision", spec.settings.precision}};
}

Json counts_json(const AgreementCounts& counts) {
  const auto rate = [&](std::int64_t count) {
    return counts.decided == 0
               ? Json()
               : Json(static_cast<double>(count) / static_cast<double>(counts.decided));
  };
  return {{"answers", counts.answers},
          {"decided", counts.decided},
          {"same_status", counts.same_status},
          {"same_correctness", counts.same_correctness},
          {"same_status_rate", rate(counts.same_status)},
          {"same_correctness_rate", rate(counts.same_correctness)}};
}

Json answer_json(const Store& store, const JudgedAnswer& answer) {
  const Judgement judgement = store.attempt(answer.key).judgement.value();
  const Verdict& verdict = judgement.verdict;
  const auto& timing = verdict.timing;
  const auto difference =
      judgement.record.empty() ? std::nullopt : max_difference_in(Json::parse(judgement.record));
  return {{"run", answer.run},
          {"sample", answer.key.sample},
          {"turn", answer.key.turn},
          {"status", verdict.status},
          {"message", verdict.message},
          {"speedup", timing ? Json(timing->speedup()) : Json()},
          {"reference_us", timing ? Json(timing->reference_us()) : Json()},
          {"answer_us", timing ? Json(timing->answer_us()) : Json()},
          {"timing_source", timing ? Json(timing->source) : Json()},
          {"weights", or_null(verdict.loading.weights)},
          {"nvcc_reason",
           verdict.loading.nvcc_reason.empty() ? Json() : Json(verdict.loading.nvcc_reason)},
          // JSON has no NaN or infinity.
          {"max_difference", difference && !std::isfinite(*difference)
                                 ? Json(fmt::format("{}", std::abs(*difference)))
                                 : or_null(difference)}};
}

}  // namespace

std::string format_agreement(const Store& store, const Agreement& agreement) {
  std::string text = side_line('A', agreement.a) + side_line('B', agreement.b);
  text += fmt::format("Answers judged in both: {}. In A alone: {}. In B alone: {}.\n",
                      agreement.overall.answers, agreement.only_in_a, agreement.only_in_b);
  if (agreement.pairs.empty()) {
    return text + lay_out_paragraph(
                      "They share no judged answer, so there are no verdicts to compare. `warpmark "
                      "run --answers-from` judges a run's answers again.");
  }
  if (!agreement.differing_problems.empty()) {
    text +=
        lay_out_paragraph(shown_name(fmt::format("These problems' sources differ between them: {}.",
                                                 fmt::join(agreement.differing_problems, ", "))));
  }
  text += '\n' + matrix_table(agreement) + '\n' + rates_table(agreement);
  if (agreement.overall.decided < agreement.overall.answers) {
    text +=
        "\nAn answer is decided unless one of its verdicts is unsupported or a harness_error.\n";
  }
  text += fmt::format("\nDisagreements: {}.\n",
                      agreement.overall.decided - agreement.overall.same_status);
  for (const AnswerPair& pair : agreement.pairs) {
    if (!pair.is_disagreement()) continue;
    text += fmt::format("\n{}\n{}{}",
                        shown_name(pair.a.key.problem_id + ", " + place_of(pair.a, agreement.a)),
                        verdict_lines(store, 'A', pair.a), verdict_lines(store, 'B', pair.b));
  }
  return text;
}

Json agreement_json(const Store& store, const Agreement& agreement) {
  Json json = counts_json(agreement.overall);
  json.update({{"only_in_a", agreement.only_in_a},
               {"only_in_b", agreement.only_in_b},
               {"differing_problems", agreement.differing_problems},
               {"by_status", Json::object()},
               {"matrix", Json::object()},
               {"pairs", Json::array()}});
  for (const auto& [status, counts] : agreement.by_status_of_a) {
    json["by_status"][name_of(status)] = counts_json(counts);
  }
  for (const auto& [status, counts] : agreement.matrix) {
    for (const auto& [other, count] : counts)
      json["matrix"][name_of(status)][name_of(other)] = count;
  }
  for (const AnswerPair& pair : agreement.pairs) {
    json["pairs"].push_back({{"problem", pair.a.key.problem_id},
                             {"decided", pair.is_decided()},
                             {"disagrees", pair.is_disagreement()},
                             {"a", answer_json(store, pair.a)},
                             {"b", answer_json(store, pair.b)}});
  }
  return {{"a", side_json(agreement.a)}, {"b", side_json(agreement.b)}, {"agreement", json}};
}

}  // namespace warpmark
