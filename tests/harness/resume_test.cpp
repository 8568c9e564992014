// Sweeps that are killed, interrupted, short of disk or sharing a database, through the real
// executable. Each must end with the rows of a sweep that was left alone.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <random>
#include <thread>

#include "core/support/locations.h"
#include "core/support/text.h"
#include "sandbox/file_descriptor.h"
#include "sandbox/processes/process.h"
#include "tests/harness/database_rows.h"
#include "tests/harness/gated_models.h"
#include "tests/support/processes.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;

// Two models, with a shared first turn and two more turns in each of two feedback modes.
constexpr std::size_t requests_per_sample = 2 * (1 + 2 * 2);
constexpr std::size_t attempts_per_sample = 2 * 2 * 3;

// One process of a sweep. Its requests wait until the test lets them through.
class Start {
 public:
  Start(GatedModels& models, const fs::path& database, const std::string& flags)
      : models_(models),
        process_({.arguments = arguments(models, database, flags),
                  .environment = test_environment({"WARPMARK_API_KEY=" + api_key_}),
                  .output = output_.descriptor()}) {}
  // Frees the server's threads.
  ~Start() { let_through(GatedModels::all); }

  pid_t id() const { return process_.id(); }
  std::string printed() const { return output_.tail(1 << 16); }
  Rows questions() const { return models_.questions(api_key_); }
  void let_through(std::size_t count) { models_.let_through(api_key_, count); }

  void run_until(const std::function<bool()>& has_happened) {
    warpmark::run_until(process_, has_happened, [this] { return printed(); }, 0.001);
  }
  void run_until_request(std::size_t number) {
    run_until([&] { return questions().size() >= number; });
  }

  void interrupt(int signal) {
    kill(id(), signal);
    run_until([&] { return printed().find("Ctrl-C") != std::string::npos; });
  }

  ExitStatus wait() { return process_.wait(Deadline::after_seconds(process_patience_s)).value(); }
  void finish_with(int exit_code) {
    let_through(GatedModels::all);
    EXPECT_EQ(wait().code(), exit_code) << printed();
  }

 private:
  static inline int next_client = 0;

  static std::vector<std::string> arguments(const GatedModels& models, const fs::path& database,
                                            const std::string& flags) {
    auto words = split(
        "run --model openai-compatible:learner --model openai-compatible:quitter --problems 1/19 "
        "--dim dim=64 --device virtual --turns 3 --feedback none,execution --concurrency 2 " +
            flags,
        ' ');
    words.insert(words.begin(), helper_program("../bin/warpmark"));
    words.insert(words.end(), {"--base-url", models.base_url(), "--db", database});
    return words;
  }

  GatedModels& models_;
  const std::string api_key_ = fmt::format("sk-test-client-{:04}", ++next_client);
  OutputCapture output_;
  Process process_;
};

class Resuming : public testing::Test {
 protected:
  // Gives the questions that it asked.
  Rows run_to_end(const fs::path& file, const std::string& flags) {
    Start start(models, file, flags);
    start.finish_with(0);
    return start.questions();
  }

  // As GatedModels lists them.
  Rows questions_with_stored_replies() const {
    return DatabaseCopy(database).select(
        "SELECT replace(model, 'openai-compatible:', '') || char(10) || content FROM replies "
        "JOIN attempts ON attempts.id = attempt_id JOIN runs ON runs.id = run_id "
        "JOIN texts ON texts.id = prompt_id WHERE NOT is_copy");
  }

  static Rows comparable_rows(const fs::path& file) {
    Rows rows;
    for (const std::string& row : DatabaseCopy(file).all_rows()) {
      rows.insert(GatedModels::without_serial_numbers(row));
    }
    return rows;
  }

  // Also expects that it asks for each reply that is missing, and for no other.
  void expect_resuming_to_match(const std::string& flags, const Rows& all_questions) {
    const Rows unanswered = rows_missing(all_questions, questions_with_stored_replies());
    EXPECT_EQ(run_to_end(database, flags), unanswered);
    expect_same_rows();
  }

  void expect_same_rows() const {
    const Rows expected = comparable_rows(left_alone);
    const Rows actual = comparable_rows(database);
    EXPECT_THAT(rows_missing(expected, actual), IsEmpty());
    EXPECT_THAT(rows_missing(actual, expected), IsEmpty());
  }

  const std::string small_sweep = "--name trial --seed 7 --samples 2";
  TemporaryFolder folder;
  const fs::path database = folder.path() / "disturbed.db";
  const fs::path left_alone = folder.path() / "left-alone.db";
  GatedModels models;
};

TEST_F(Resuming, AfterTwentyKillsEndsWithTheSameRows) {
  constexpr std::size_t kills = 20;
  constexpr std::size_t samples = 6;
  constexpr std::size_t attempts = samples * attempts_per_sample;
  const std::string flags = fmt::format("--name trial --seed 7 --samples {}", samples);

  const Rows all_questions = run_to_end(left_alone, flags);
  ASSERT_EQ(all_questions.size(), samples * requests_per_sample);
  ASSERT_EQ(DatabaseCopy(left_alone).rows("verdicts").size(), attempts);
  ASSERT_THAT(DatabaseCopy(left_alone).select("SELECT DISTINCT status FROM verdicts"),
              testing::ElementsAre("compile_error", "correct", "no_answer", "wrong_output"));

  std::mt19937 random(20);
  std::uniform_real_distribution<double> fraction;
  std::array<int, 3> kills_by_third{};
  int kills_between_reply_and_verdict = 0;
  Rows stored;
  for (std::size_t number = 0; number < kills; ++number) {
    SCOPED_TRACE(fmt::format("kill {}", number));
    const Rows answered = questions_with_stored_replies();
    // A request from each twentieth of the sweep. The last is never let through, so every kill
    // finds work to do.
    const std::size_t stride = all_questions.size() / kills;
    const std::size_t request = number * stride + random() % stride;
    const std::size_t allowance = request - answered.size();

    Start start(models, database, flags);
    start.let_through(allowance);
    start.run_until_request(allowance);
    // From 0.1 to 200 ms, since storing a reply is far quicker than judging it.
    std::this_thread::sleep_for(std::chrono::microseconds(100) * std::pow(2000, fraction(random)));
    kill(start.id(), SIGKILL);
    ASSERT_EQ(start.wait().signal(), SIGKILL) << start.printed();

    EXPECT_THAT(rows_missing(start.questions(), rows_missing(all_questions, answered)), IsEmpty())
        << "stored replies were asked for again";
    DatabaseCopy at_kill(database);
    const Rows replies = at_kill.rows("replies");
    const Rows verdicts = at_kill.rows("verdicts");
    Rows now = replies;
    now.insert(verdicts.begin(), verdicts.end());
    EXPECT_THAT(rows_missing(stored, now), IsEmpty()) << "stored rows were lost or replaced";
    stored = now;
    ++kills_by_third.at(3 * stored.size() / (2 * attempts));
    kills_between_reply_and_verdict += replies.size() > verdicts.size() ? 1 : 0;
  }
  EXPECT_THAT(kills_by_third, testing::Each(testing::Ge(2)));
  EXPECT_GT(kills_between_reply_and_verdict, 0);

  expect_resuming_to_match(flags, all_questions);
  EXPECT_THAT(rows_missing(stored, DatabaseCopy(database).all_rows()), IsEmpty());
}

TEST_F(Resuming, AfterAnInterruptLosesNoReplyThatWasUnderWay) {
  // Each model has a third sample, which must not start.
  const std::string flags = "--name trial --seed 7 --samples 3";
  constexpr std::size_t at_once = 4;
  const Rows all_questions = run_to_end(left_alone, flags);

  Start first(models, database, flags);
  first.run_until_request(at_once);
  first.interrupt(SIGINT);
  first.finish_with(3);
  Rows asked = first.questions();
  EXPECT_EQ(asked.size(), at_once);
  EXPECT_EQ(questions_with_stored_replies(), asked);

  // This time answers are being judged too.
  Start second(models, database, flags);
  second.let_through(8);
  second.run_until_request(9);
  second.interrupt(SIGTERM);
  second.finish_with(3);
  asked.merge(second.questions());
  EXPECT_EQ(questions_with_stored_replies(), asked);

  expect_resuming_to_match(flags, all_questions);
}

TEST_F(Resuming, ASecondInterruptDoesNotWaitForReplies) {
  Start start(models, database, small_sweep);
  start.run_until_request(1);
  start.interrupt(SIGINT);
  kill(start.id(), SIGINT);
  EXPECT_EQ(start.wait().code(), 3) << start.printed();
  EXPECT_THAT(questions_with_stored_replies(), IsEmpty());
}

TEST_F(Resuming, AfterAFullDiskEndsWithTheSameRows) {
  const Rows all_questions = run_to_end(left_alone, small_sweep);

  Start start(models, database, small_sweep);
  start.let_through(6);
  start.run_until_request(7);
  // Set now, so that the worker, whose shared memory counts as files, does not inherit it. The odd
  // bytes tear a page.
  const rlim_t room_bytes = fs::file_size(database.string() + "-wal") + 10'000;
  const rlimit limit{room_bytes, room_bytes};
  ASSERT_EQ(prlimit(start.id(), RLIMIT_FSIZE, &limit, nullptr), 0);
  start.finish_with(3);
  EXPECT_THAT(split(trim(start.printed()), '\n').back(),
              testing::AllOf(HasSubstr("disturbed.db"), HasSubstr("disk"),
                             HasSubstr("the same command resumes")));
  EXPECT_LT(start.questions().size(), all_questions.size()) << "it went on buying replies";
  EXPECT_THAT(questions_with_stored_replies(), testing::Not(IsEmpty()));

  expect_resuming_to_match(small_sweep, all_questions);
}

TEST_F(Resuming, TwoSweepsShareANewDatabaseAtOnce) {
  const std::string one = "--name one --seed 1 --samples 1";
  const std::string other = "--name other --seed 2 --samples 2";
  run_to_end(left_alone, one);
  run_to_end(left_alone, other);

  Start first(models, database, one);
  Start second(models, database, other);
  first.run_until_request(1);
  second.run_until_request(1);
  second.let_through(GatedModels::all);
  first.finish_with(0);
  second.finish_with(0);
  EXPECT_EQ(first.questions().size() + second.questions().size(), 3 * requests_per_sample);
  expect_same_rows();
}

}  // namespace
}  // namespace warpmark
