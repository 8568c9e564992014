#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/support/json.h"
#include "core/support/text.h"
#include "results/compare/comparison.h"
#include "results/report/board_text.h"
#include "results/report/page.h"
#include "results/report/tables.h"
#include "results/text/escaping.h"
#include "tests/results/sample_runs.h"

namespace warpmark {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

RunSpec measured_spec(const std::string& name) {
  RunSpec spec = spec_of(1, {});
  for (int number = 1; number <= 40; ++number) {
    spec.problems.push_back({fmt::format("1/{}", number), 1});
  }
  spec.name = name;
  spec.settings.device = "cuda:0";
  return spec;
}

// The first `fast` problems are twice as fast, and the rest up to `judged` are wrong.
RunScore scored(const RunSpec& spec, int fast, int judged = 40,
                TimingSource source = TimingSource::cupti) {
  std::vector<Outcome> outcomes;
  for (int i = 0; i < judged; ++i) {
    const std::string& id = spec.problems.at(i).id;
    outcomes.push_back(i < fast ? correct(id, 2, source) : Outcome{id, Status::wrong_output});
  }
  return score_outcomes(spec, outcomes);
}

std::vector<std::string> ranking(const std::vector<RunScore>& scores) {
  const std::vector<Board> boards = make_boards(scores);
  EXPECT_EQ(boards.size(), 1);
  std::vector<std::string> lines;
  for (const Standing& standing : boards.front().standings.at(std::nullopt)) {
    lines.push_back(rank_cell(standing.ranks.at(1)) + " " + standing.label);
  }
  return lines;
}

TEST(Boards, RunsThatTheDataCannotSeparateAreTied) {
  EXPECT_THAT(ranking({scored(measured_spec("low"), 5), scored(measured_spec("near"), 28),
                       scored(measured_spec("top"), 30)}),
              ElementsAre("1-2 top", "1-2 near", "3 low"));
}

TEST(Boards, AHandfulOfProblemsSeparatesNothing) {
  EXPECT_THAT(ranking({scored(measured_spec("a"), 25), scored(measured_spec("b"), 20)}),
              ElementsAre("1-2 a", "1-2 b"));
  EXPECT_THAT(ranking({scored(measured_spec("a"), 26), scored(measured_spec("b"), 20)}),
              ElementsAre("1 a", "2 b"));
}

TEST(Boards, AnIncompleteRunIsNotBehindForWhatItHasNotTried) {
  EXPECT_THAT(ranking({scored(measured_spec("done"), 30), scored(measured_spec("begun"), 5, 5)}),
              ElementsAre("1-2 done", "1-2 begun"));
}

TEST(Boards, ARunIsNotBehindForWhatTheDeviceCannotJudge) {
  const RunSpec spec = measured_spec("unjudged");
  std::vector<Outcome> outcomes;
  outcomes.reserve(spec.problems.size());
  for (const RunProblem& problem : spec.problems) {
    outcomes.push_back({problem.id, Status::unsupported});
  }
  EXPECT_THAT(ranking({scored(measured_spec("done"), 30), score_outcomes(spec, outcomes)}),
              ElementsAre("1-2 done", "1-2 unjudged"));
}

TEST(Boards, AgreeWithCompareOnCloseCalls) {
  const RunSpec spec = measured_spec("a");
  // Wins 10 or 11 problems and loses 3 or 4, which is on the edge of clear.
  for (int first = 3; first <= 4; ++first) {
    for (int behind = first; behind <= 28; ++behind) {
      std::vector<Outcome> outcomes;
      for (int i = 0; const RunProblem& problem : spec.problems) {
        const bool is_fast = i >= first && i < behind + 7 + first;
        outcomes.push_back(is_fast ? correct(problem.id, 2, TimingSource::cupti)
                                   : Outcome{problem.id, Status::wrong_output});
        ++i;
      }
      const std::vector scores{score_outcomes(spec, outcomes), scored(measured_spec("b"), behind)};
      const Comparison comparison = compare_scores(scores[0], scores[1]);
      EXPECT_EQ(ranking(scores).front() == "1 a", comparison.overall.fast_p.at(1).ahead == Ahead::a)
          << first << ' ' << behind;
    }
  }
}

TEST(Boards, LeavingOutOtherProblemsGivesAnotherBoard) {
  RunSpec first = measured_spec("first");
  RunSpec second = measured_spec("second");
  first.problems[0].unscored_reason = second.problems[1].unscored_reason = "all zeros";
  EXPECT_EQ(make_boards({scored(first, 9), scored(second, 9)}).size(), 2);
}

TEST(Boards, AnotherCardOfTheSameKindAndARunWithNoTimeShareABoard) {
  RunSpec other_card = measured_spec("other card");
  other_card.settings.device = "cuda:3";
  EXPECT_THAT(ranking({scored(measured_spec("none"), 0), scored(other_card, 20)}),
              ElementsAre("1 other card", "2 none"));
}

TEST(Boards, EachConditionGivesABoardOfItsOwnAndIsNamed) {
  const std::vector<std::pair<std::function<void(RunSpec&)>, std::string>> changes{
      {[](RunSpec& spec) { spec.device_info.gpu.name = "A100"; }, "device A100, not H100"},
      {[](RunSpec& spec) { spec.settings.size = Size::full; }, "size full, not small"},
      {[](RunSpec& spec) { spec.settings.dims["n"] = 8; }, "size small n=8, not small"},
      {[](RunSpec& spec) { spec.settings.precision = Precision::fp16; }, "precision fp16, not"},
      {[](RunSpec& spec) { spec.settings.protocol = Protocol::kernelbench; }, "protocol kernelb"},
      {[](RunSpec& spec) { spec.settings.baseline = Baseline::compile; }, "baseline compile, not"},
      {[](RunSpec& spec) { spec.problems.push_back({"1/41", 1}); }, "problem set 41 in C++"},
      {[](RunSpec& spec) { spec.problems[0].source = "edited"; }, "problem set 40 in C++"},
      {[](RunSpec& spec) { spec.problems[0].unscored_reason = "all zeros"; },
       "problem set 40 in C++ less 1 unscored"}};
  const RunScore usual = scored(measured_spec("usual"), 9);
  for (const auto& [change, phrase] : changes) {
    RunSpec spec = measured_spec("other");
    change(spec);
    const std::vector<Board> boards = make_boards({usual, scored(spec, 9)});
    ASSERT_EQ(boards.size(), 2) << phrase;
    EXPECT_THAT(boards[0].differences, IsEmpty());
    EXPECT_THAT(boards[1].differences, ElementsAre(HasSubstr(phrase)));
  }
  EXPECT_THAT(make_boards({usual, scored(measured_spec("e"), 9, 40, TimingSource::events)})
                  .at(1)
                  .differences,
              ElementsAre("timing source events, not cupti"));
}

TEST(Boards, EstimatesComeAfterMeasurementsAndAreMarkedInEveryFormat) {
  const Leaderboard leaderboard({unfinished_run(), scored(measured_spec("real"), 9)});
  EXPECT_FALSE(leaderboard.boards.at(0).is_estimated);
  EXPECT_EQ(leaderboard.boards.at(1).headline_p, 0);
  for (const auto write : {markdown_tables, latex_tables, html_tables}) {
    EXPECT_THAT(write(leaderboard),
                AllOf(HasSubstr("Times are estimates"), HasSubstr("Geomean (est.)"),
                      HasSubstr("trial (incomplete)"), testing::ContainsRegex("37.5-+87.5")));
  }
  const Json row = json_tables(leaderboard)["boards"][1]["rows"][0];
  EXPECT_EQ(row["estimated"], true);
  EXPECT_EQ(row["complete"], false);
  EXPECT_EQ(row["fast_0"], 0.375);
  EXPECT_EQ(row["fast_0_upper"], 0.875);
  EXPECT_THAT(split(csv_table(leaderboard), '\n').at(2),
              HasSubstr(R"(2,"all",1,1,"trial","dir:answers",2,1,4,false,true,0.375,)"));
}

TEST(Noise, ASpeedupIsWithinItIfItsIntervalHoldsOneAndItIsNoWin) {
  const auto is_noise = [](const Outcome& outcome) {
    return is_within_noise(outcome, Protocol::strict);
  };
  Outcome outcome = correct("1/1", 1.02, TimingSource::cupti);
  outcome.speedup_low = 1.01;
  outcome.speedup_high = 1.03;
  EXPECT_FALSE(is_noise(outcome));
  outcome.speedup_low = 0.99;
  EXPECT_TRUE(is_noise(outcome));
  EXPECT_FALSE(is_within_noise(outcome, Protocol::kernelbench));
  EXPECT_TRUE(is_noise(correct("1/1", 0.98, TimingSource::imported)));
  EXPECT_FALSE(is_noise(correct("1/1", 0.92, TimingSource::imported)));
  EXPECT_TRUE(is_noise(correct("1/1", 0.92, TimingSource::estimate)));
  EXPECT_FALSE(is_noise(correct("1/1", 1.09, TimingSource::estimate)));
  EXPECT_FALSE(is_noise(correct("1/1", 0.5, TimingSource::estimate)));
}

TEST(Escaping, KeepsTextFromBecomingMarkup) {
  EXPECT_EQ(escape_html("<a href=\"x\">&'\x1b[2J\n"),
            "&lt;a href=&quot;x&quot;&gt;&amp;&#39;?[2J ");
  EXPECT_EQ(escape_markdown("a|b\n![x](http://www.y) <i>*`\\"),
            R"(a&#124;b \!\[x\](http&#58;//www&#46;y) &lt;i&gt;\*\`\\)");
  EXPECT_EQ(escape_latex(R"(\input{a_b} ^^5c & 5% $#~)"),
            R"(\textbackslash{}input\{a\_b\} \textasciicircum{}\textasciicircum{}5c \& 5\% \$\#)"
            R"(\textasciitilde{})");
  EXPECT_EQ(csv_cell(" =1+\"1\""), R"("' =1+""1""")");
  EXPECT_EQ(json_for_html("</script><!--"), R"("\u003c/script>\u003c!--")");
  EXPECT_EQ(escape_html("a\xff"), "a?");
}

TEST(Escaping, ReachesEveryNameInTheTables) {
  const std::string hostile = "=<b>\\x|\x1b\n";
  RunSpec spec = measured_spec(hostile);
  spec.model = spec.device_info.gpu.name = hostile;
  spec.settings.dims[hostile] = 1;
  const Leaderboard leaderboard({scored(measured_spec("plain"), 1), scored(spec, 9)});
  for (const auto write : {markdown_tables, latex_tables, html_tables}) {
    EXPECT_THAT(write(leaderboard), AllOf(Not(HasSubstr("<b>")), Not(HasSubstr("\x1b"))));
  }
  EXPECT_THAT(csv_table(leaderboard), AllOf(Not(HasSubstr("\"=")), HasSubstr("\"'=<b>")));
}

TEST(Tables, OfNoRunsSaySo) {
  const Leaderboard empty(std::vector<RunScore>{});
  EXPECT_EQ(markdown_tables(empty), "No runs are stored.\n");
  EXPECT_EQ(json_tables(empty), Json::parse(R"({"boards": []})"));
  EXPECT_THAT(split(trim(csv_table(empty)), '\n'), ElementsAre(HasSubstr("board,level,rank,")));
}

TEST(Tables, HaveNoFigureWhereNoProblemIsScored) {
  RunSpec spec = measured_spec("a");
  spec.problems.push_back({.id = "2/1", .level = 2, .unscored_reason = "all zeros"});
  const Json row = json_tables(Leaderboard({scored(spec, 9)}))["boards"][0]["rows"][2];
  EXPECT_EQ(row["level"], "2");
  EXPECT_EQ(row.at("fast_0"), nullptr);
  EXPECT_EQ(row.at("fast_1_upper"), nullptr);
}

TEST(Tables, InLatexKeepWithinItsLimitsAndUseItsSigns) {
  std::vector<RunScore> scores;
  for (int board = 0; board < 17; ++board) {
    RunSpec spec = measured_spec("x-~");
    spec.model = spec.device_info.gpu.name = std::to_string(board) + std::string(4000, 'w');
    scores.push_back(scored(spec, 9, 20));
  }
  const std::string text = latex_tables(Leaderboard(std::move(scores)));
  EXPECT_THAT(text, AllOf(HasSubstr(R"(\clearpage)"), Not(HasSubstr(std::string(500, 'w'))),
                          HasSubstr(R"(1 & x-\textasciitilde{} (incomplete) & )"),
                          HasSubstr(R"(22.5--72.5\%)"), HasSubstr(R"(2.00$\times$)"),
                          HasSubstr(R"($\sim$ marks)")));
}

TEST(Page, ShowsNoSecretOfAnAddress) {
  EXPECT_EQ(publishable_url("https://me:p@ss@example.test/v1/a@b?key=1"),
            "https://example.test/v1/a@b");
  EXPECT_EQ(publishable_url("me:pass@localhost:80"), "localhost:80");
  EXPECT_EQ(publishable_url(""), "");
}

}  // namespace
}  // namespace warpmark
