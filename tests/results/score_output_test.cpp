#include <gmock/gmock.h>

#include <cmath>

#include "core/settings/estimate_fit.h"
#include "core/support/json.h"
#include "core/support/text.h"
#include "results/compare/protocol_gap.h"
#include "results/score/score_json.h"
#include "results/score/score_table.h"
#include "results/text/text_layout.h"
#include "tests/results/sample_runs.h"

namespace warpmark {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Two samples of two turns. 1/1 is right from its first turn, and 2/1 in its second if `improves`.
RunScore refined_run(const std::string& label, Feedback feedback, bool improves,
                     const std::vector<double>& thresholds = {1}) {
  RunSpec spec = spec_of(2, {{"1/1", 1}, {"2/1", 2}});
  spec.sweep = "night";
  spec.name = "night/" + label;
  spec.generation.temperature = 0.5;
  spec.refinement = {2, feedback};
  spec.prices = {1, 10};
  std::vector<Outcome> outcomes;
  std::vector<ReplyUsage> replies;
  for (const int sample : {0, 1}) {
    for (const int turn : {0, 1}) {
      outcomes.push_back(at(sample, turn, correct("1/1", 4, TimingSource::cupti)));
      outcomes.push_back(at(sample, turn,
                            improves && turn == 1 ? correct("2/1", 1, TimingSource::cupti)
                                                  : Outcome{"2/1", Status::compile_error}));
      for (const char* id : {"1/1", "2/1"}) {
        replies.push_back({{0, id, sample, turn}, 5000, 500, {}, {}, improves && turn == 0});
      }
    }
  }
  return score_outcomes(spec, outcomes, thresholds, {}, replies);
}

TEST(ScoreJson, HasTheDocumentedShape) {
  const Json shares = Json::parse(R"({
    "fast_p": {"0": 0.5, "1": 0.5, "1.5": 0}, "fast_p_upper": {"0": 1, "1": 1, "1.5": 0.5},
    "fast_p_interval": {"0": null, "1": null, "1.5": null}})");
  Json turn = shares;
  turn["geomean_speedup"] = {
      {"value", std::exp(std::log(1.2))}, {"interval", nullptr}, {"samples", 1}};
  const Json no_totals = Json::parse(R"({"prompt_tokens": null, "completion_tokens": null,
    "reasoning_tokens": null, "tokens": null, "cost": null})");
  Json score = Json::parse(R"({
    "complete": false, "problems": 1, "unscored_problems": 0, "pending": 1, "flagged": 0,
    "token_kernels": 0, "tried_unseen": 0, "generalising": 0,
    "untimed": 0, "correct_samples": 1, "pass_at_k": {"1": 0.5},
    "usage": {"replies": 0, "refused_replies": 0, "cut_off_replies": 0, "dropped_options": [],
      "replies_without_counts": 0, "spent": null},
    "statuses": {"correct": 1, "wrong_output": 0, "compile_error": 0, "runtime_error": 0,
                 "timeout": 0, "no_answer": 0, "rule_violation": 0, "provider_error": 0,
                 "harness_error": 0, "unsupported": 0}})");
  score.update(turn);
  score["at_k"]["1"] = shares;
  score["by_turn"]["1"] = turn;
  score["usage"].update(no_totals);
  score["usage"]["per_correct"] = no_totals;
  Json run = Json::parse(R"({
    "name": "trial", "model": "dir:answers", "samples": 2, "timing_source": "estimate",
    "device": "virtual", "gpu": "H100", "size": "small", "protocol": "strict", "strict_revisions": [4],
    "precision": "fp32", "sweep": "trial", "prompt": "one-shot", "turns": 1, "feedback": null,
    "refinement": null, "agent": null, "generation": {}, "prices": null, "answers_from": null,
    "prompted_gpu": null, "imported": null, "language": "cpp", "baseline": "eager",
    "answer_language": "cpp", "backward": false})");
  run.update(score);
  run["estimate_error"] = describe_estimate_error({});
  run["levels"]["2"] = score;
  const RunSpec spec = spec_of(2, {{"2/1", 2}});
  EXPECT_EQ(scores_json({score_outcomes(spec, {correct("2/1", 1.2)}, {1.5, 1, -0.0}, {1})})["runs"],
            Json::array({run}));
  EXPECT_TRUE(scores_json({score_outcomes(spec, {})})["runs"][0].at("timing_source").is_null());
  EXPECT_EQ(dump_json(scores_json({})), R"({"runs":[]})");
}

TEST(ScoreTable, MarksEstimatesBoundsAndIncompleteRuns) {
  EXPECT_EQ(format_score_table({unfinished_run()}), R"(trial (dir:answers): incomplete
device virtual, size small, protocol strict, fp32, 2 samples per problem
Times are estimates for H100, not measurements.
)" + lay_out_paragraph(describe_estimate_error({})) + R"(
level  problems          fast_0       fast_1 (est.)       fast_2 (est.)         geomean (est.)     n
1             2  75.0% [9, 100]       50.0% [1, 99]       25.0% [0, 90]  1.31x [0.00, 7528.80]     3
2             2      0.0-100.0%          0.0-100.0%          0.0-100.0%                      -     0
all           4      37.5-87.5%  25.0-75.0% [0, 81]  12.5-62.5% [0, 67]  1.31x [0.00, 7528.80]     3

k       pass@k     fast_1@k (est.)     fast_2@k (est.)
1   37.5-87.5%  25.0-75.0% [0, 81]  12.5-62.5% [0, 67]
2  50.0-100.0%  25.0-75.0% [0, 81]  25.0-75.0% [0, 81]

3 correct, 1 wrong_output, 1 provider_error, 1 harness_error, 1 unsupported, 1 pending
Brackets hold 95% intervals over problems. The geomean speedup is of the n correct samples.
A range ends where it would if every unfinished or unsupported attempt scored.
Without a reply from the model: 3 attempts.
)");
}

TEST(ScoreTable, ShowsAMeasuredRunPlainlyAndItsNameSafely) {
  RunSpec spec = spec_of(1, {{"mine", 0}});
  spec.name = "a\x1B[2J\nb";
  const RunScore run = score_outcomes(spec, {correct("mine", 3, TimingSource::cupti)});
  const std::string text = format_score_table({run});
  EXPECT_THAT(text, testing::StartsWith("a?[2J?b (dir:answers)\n"));
  EXPECT_THAT(text, HasSubstr("measured on H100 (cupti)"));
  EXPECT_THAT(text, HasSubstr("\nown "));
  EXPECT_THAT(text, Not(testing::AnyOf(HasSubstr("est."), HasSubstr("range"), HasSubstr("@"),
                                       HasSubstr("turn"), HasSubstr("tokens"))));
  EXPECT_EQ(format_score_table({run, run}), text + "\n\n" + text);
}

TEST(ScoreTable, SaysWhenThereAreNoRuns) {
  EXPECT_EQ(format_score_table({}), "No runs are stored.\n");
}

TEST(ScoreJson, DescribesARunOfASweep) {
  const Json run = scores_json({refined_run("profile", Feedback::profile, true)})["runs"][0];
  EXPECT_EQ(run["sweep"], "night");
  EXPECT_EQ(run["feedback"], "profile");
  EXPECT_EQ(run["generation"]["temperature"], 0.5);
  EXPECT_EQ(run["by_turn"]["1"]["fast_p"]["0"], 0.5);
  EXPECT_NEAR(run["by_turn"]["1"]["fast_p_interval"]["0"][1].get<double>(), 0.987, 0.005);
  EXPECT_EQ(run["levels"]["2"]["by_turn"]["2"]["fast_p"]["0"], 1);
  EXPECT_EQ(run["at_k"]["2"]["fast_p"]["1"], 0.5);
  EXPECT_EQ(run["usage"]["per_correct"]["tokens"], 11'000);
  EXPECT_DOUBLE_EQ(run["usage"]["per_correct"]["cost"], 0.02);
  EXPECT_DOUBLE_EQ(run["usage"]["spent"], 0.04);
}

TEST(ScoreTable, ComparesTheRunsOfASweep) {
  EXPECT_EQ(format_score_table({refined_run("none", Feedback::none, false),
                                refined_run("profile", Feedback::profile, true)}),
            R"(night (dir:answers)
device virtual, size small, protocol strict, fp32, 2 samples per problem
the best of 2 turns counts, with feedback none, profile
Times are measured on H100 (cupti).

all, 2 problems            fast_0         fast_1                 geomean     n
none                50.0% [1, 99]  50.0% [1, 99]                   4.00x     2
profile          100.0% [13, 100]  50.0% [1, 99]  2.00x [0.00, 13363.40]     4

level 1, 1 problem  fast_0  fast_1  geomean     n
none                100.0%  100.0%    4.00x     2
profile             100.0%  100.0%    4.00x     2

level 2, 1 problem  fast_0  fast_1  geomean     n
none                  0.0%    0.0%        -     0
profile             100.0%    0.0%    1.00x     2

pass@k              k = 1             k = 2
none        50.0% [1, 99]     50.0% [1, 99]
profile  100.0% [13, 100]  100.0% [13, 100]

fast_1@k          k = 1          k = 2
none      50.0% [1, 99]  50.0% [1, 99]
profile   50.0% [1, 99]  50.0% [1, 99]

fast_0 by turn      1       2
none            50.0%   50.0%
profile         50.0%  100.0%

fast_1 by turn      1      2
none            50.0%  50.0%
profile         50.0%  50.0%

attempts  correct  compile_error
none            4              4
profile         6              2

tokens   prompt  completion  reasoning  per correct    cost  per correct   spent
none      40.0k        4000          -        22.0k  0.0800       0.0400  0.0800
profile   40.0k        4000          -        11.0k  0.0800       0.0200  0.0400

Brackets hold 95% intervals over problems. The geomean speedup is of the n correct samples.
)");
}

TEST(ScoreTable, ShowsOneRunsTurnsAndCost) {
  const std::string text = format_score_table({refined_run("profile", Feedback::profile, true)});
  EXPECT_THAT(text, ContainsRegex("\nby turn .*\n1 +50.0% .*\n2 +100.0% "));
  EXPECT_THAT(text, ContainsRegex("\nprofile +40.0k +4000 +- +11.0k +0.0800 +0.0200 +0.0400\n"));
}

TEST(ScoreTable, KeepsApartRunsThatWereJudgedDifferently) {
  const RunScore one = refined_run("a", Feedback::none, false);
  RunScore other = refined_run("b", Feedback::none, false);
  other.spec.settings.size = Size::full;
  EXPECT_EQ(format_score_table({one, other}),
            format_score_table({one}) + "\n\n" + format_score_table({other}));
}

TEST(ScoreTable, FitsAHundredColumnsAndLosesNone) {
  const std::vector<double> thresholds{0.5, 0.8, 1, 1.5, 2, 3, 5};
  const std::string text =
      format_score_table({refined_run(std::string(45, 'a'), Feedback::none, false, thresholds),
                          refined_run("b", Feedback::profile, true, thresholds), unfinished_run()});
  for (const std::string& line : split(text, '\n')) EXPECT_LE(line.size(), 100U) << line;
  for (const double p : thresholds) {
    EXPECT_THAT(text, ContainsRegex("all, 2 problems[^\n]* fast_" + threshold_name(p) + "[ \n]"));
  }
}

TEST(ScoreTable, NamesNoDeviceBeforeARunHasOne) {
  RunSpec spec = spec_of(1, {{"1/1", 1}});
  spec.has_device = false;
  const RunScore run = score_outcomes(spec, {}, default_thresholds(), {}, {{{0, "1/1"}}});
  EXPECT_THAT(format_score_table({run}),
              testing::AllOf(HasSubstr("written for H100"), HasSubstr("--evaluate-only"),
                             Not(HasSubstr("virtual")), Not(HasSubstr("est."))));
  EXPECT_TRUE(scores_json({run})["runs"][0].at("device").is_null());
}

TEST(ProtocolGaps, PairACopyWithItsSourceAndNotWithItsSiblings) {
  const Outcome shared{.problem_id = "1/1", .status = Status::correct, .answer_id = 1};
  const JudgedRun copy{
      {.name = "again", .settings = {.protocol = Protocol::kernelbench}, .answers_from = "s/b"},
      {shared}};
  const auto gaps = find_protocol_gaps(
      {{{.name = "s/a", .sweep = "s"}, {shared}}, {{.name = "s/b", .sweep = "s"}, {shared}}, copy});
  ASSERT_EQ(gaps.size(), 1U);
  EXPECT_EQ(gaps[0].strict_run, "s/b");
}

}  // namespace
}  // namespace warpmark
