#include "harness/output/repeat_command.h"
#include "results/store/store.h"
#include "tests/harness/command_line.h"
#include "tests/support/synthetic_runs.h"

namespace warpmark {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Report : public CommandLine {
 protected:
  void SetUp() override {
    Store store(folder.path() / "warpmark.db");
    store_synthetic_sweep(store, {});
  }

  std::string read(const std::string& name) const { return read_file(folder.path() / name); }
};

TEST_F(Report, TakesItsFormatFromTheFlagOrTheEnding) {
  EXPECT_THAT(warpmark("report --format markdown").out, HasSubstr("| Rank | Run | Model |"));
  EXPECT_THAT(warpmark("report --format LaTeX").out, HasSubstr("\\begin{tabular}"));
  EXPECT_EQ(warpmark("report --out 'new folder/a.CSV'").exit_status, 0);
  EXPECT_THAT(read("new folder/a.CSV"), StartsWith("board,level,"));
  EXPECT_EQ(warpmark("report").out, "Wrote warpmark-report.html.\n");
  EXPECT_THAT(read("warpmark-report.html"), StartsWith("<!doctype html>"));
  EXPECT_EQ(warpmark("report --out a.html --json").json()["out"], "a.html");
  EXPECT_EQ(read("a.html"), read("warpmark-report.html"));
}

TEST_F(Report, HasTheFiguresOfScoreInItsJson) {
  const Json score = warpmark("score synthetic/model-b --json").json()["runs"][0];
  const Json rows = warpmark("report synthetic/model-b --json").json()["boards"][0]["rows"];
  ASSERT_EQ(rows.size(), 3);
  for (const Json& row : rows) {
    const Json& wanted = row["level"] == "all" ? score : score["levels"][std::string(row["level"])];
    EXPECT_EQ(row["fast_1"], wanted["fast_p"]["1"]);
    EXPECT_EQ(row["fast_1_high"], wanted["fast_p_interval"]["1"][1]);
    EXPECT_EQ(row["geomean"], wanted["geomean_speedup"]["value"]);
    EXPECT_EQ(row["cost"], wanted["usage"]["cost"]);
  }
}

TEST_F(Report, RefusesBadUsageAndLosesNothing) {
  const std::string database = read("warpmark.db");
  expect_usage_error("report --out warpmark.db --format html", "is a database");
  expect_usage_error("report --out . --format html", "is a folder");
  expect_usage_error("report --out a.pdf", "give --format");
  expect_usage_error("report --format pdf", "markdown");
  expect_usage_error("report --transcripts-mib -1", "from 0 to 500");
  expect_usage_error("report --out warpmark.db/a.html", "cannot write");
  expect_usage_error("report synthetik", "the nearest is 'synthetic'");
  EXPECT_EQ(read("warpmark.db"), database);
}

TEST_F(Report, LeavesAForeignOrNewerDatabaseAndTheLastPageUntouched) {
  write_file(folder.path() / "a.html", "the last page");
  write_file(folder.path() / "notes.db", "no database");
  std::string newer = read("warpmark.db");
  // The low byte of user_version.
  newer.at(63) = 99;
  write_file(folder.path() / "newer.db", newer);
  expect_usage_error("report --db notes.db --out a.html", "notes.db");
  expect_usage_error("report --db newer.db --out a.html", "newer Warpmark");
  expect_usage_error("report --db missing.db --out a.html", "missing.db");
  EXPECT_EQ(read("notes.db"), "no database");
  EXPECT_EQ(read("newer.db"), newer);
  EXPECT_EQ(read("a.html"), "the last page");
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "missing.db"));
}

TEST_F(CommandLine, TheCommandOnThePageRepeatsTheRun) {
  std::filesystem::create_directory(folder.path() / "it's empty");
  ASSERT_EQ(warpmark("run --name first --model \"dir:it's empty\" --problems 1/19-20,1/23 "
                     "--samples 2 --turns 2 --history 2 --feedback none --device virtual "
                     "--gpu A100 --protocol kernelbench --timeout 7")
                .exit_status,
            0);
  const auto spec_named = [&](const std::string& name) {
    return Store(folder.path() / "warpmark.db").find_run(name).value().spec;
  };
  const std::string command = repeat_command(spec_named("first"));
  EXPECT_THAT(command, HasSubstr("--problems 1/19-20,1/23 "));
  ASSERT_EQ(warpmark(command.substr(command.find(' '))).exit_status, 0);
  EXPECT_THAT(resume_conflicts(spec_named("first"), spec_named("first-again")), testing::IsEmpty());
}

}  // namespace
}  // namespace warpmark
