#include "results/merge/merge.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <thread>

#include "core/support/errors.h"
#include "core/support/files.h"
#include "results/store/database_file.h"
#include "results/store/store.h"
#include "tests/results/test_store.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

Judgement judged(Status status) { return {"code", {status, "why"}}; }

Judgement timed(TimingSource source) {
  return {"code", {Status::correct, "", Timing{source, {1.0 / 3}, {0.1}, {}, 0.25}}};
}

AttemptWrite at(int sample, int turn, std::variant<StoredReply, Judgement> content) {
  return {{0, "1/19", sample, turn}, std::move(content)};
}

StoredReply reply(const std::string& text) { return {.prompt = "write", .text = text}; }

// What a user can see of a database, without its row ids.
std::string contents_of(const fs::path& path) {
  auto database = open_for_reading(path, schema_migrations());
  std::string text;
  for (const char* sql :
       {"SELECT json_array(name, sweep, settings, device_info, prices, answers_from, has_device, "
        "prompted_gpu, origin, is_estimated, created_at) FROM runs ORDER BY name",
        "SELECT json_array(run, problem_id, sample, turn, a.status, a.speedup, reply, answer, "
        "message, a.is_copy, a.is_last, r.created_at, v.created_at) FROM attempt_texts a "
        "LEFT JOIN replies r USING (attempt_id) LEFT JOIN verdicts v USING (attempt_id) "
        "ORDER BY 1"}) {
    for (auto row = database.query(sql); row.step();) text += row.text(0) + "\n";
  }
  return text;
}

class Merge : public testing::Test {
 protected:
  // A new database with `spec`, whose rows have a date of their own.
  fs::path database_with(std::vector<AttemptWrite> writes) {
    const fs::path path = new_path();
    TestStore store(path);
    const std::int64_t id = store.open_run(spec).id;
    for (AttemptWrite& write : writes) write.key.run_id = id;
    store.save(writes);
    for (const char* table : {"runs", "replies", "verdicts"}) {
      open_for_writing(path, schema_migrations())
          .run(fmt::format("UPDATE {} SET created_at = '{}'", table, 2000 + files_));
    }
    return path;
  }

  fs::path new_path() { return folder.path() / fmt::format("{}.db", ++files_); }

  // One call for each, since a call sorts its sources.
  fs::path merged_in_turn(const std::vector<fs::path>& sources) {
    const fs::path path = new_path();
    for (const fs::path& source : sources) merge_databases({source}, path);
    return path;
  }

  void expect_refused(const fs::path& one, const fs::path& other, const std::string& reason) {
    for (const auto& order : {std::pair(one, other), std::pair(other, one)}) {
      const fs::path path = merged_in_turn({order.first});
      const std::string before = contents_of(path);
      EXPECT_THAT([&] { merge_databases({order.second}, path); },
                  ThrowsMessage<UsageError>(HasSubstr(reason)));
      EXPECT_EQ(contents_of(path), before);
    }
    const fs::path path = new_path();
    EXPECT_THROW(merge_databases({one, other}, path), UsageError);
    EXPECT_EQ(contents_of(path), "");
  }

  static Attempt attempt_in(const fs::path& path, int sample, int turn) {
    return TestStore(path).attempt({1, "1/19", sample, turn});
  }

  TemporaryFolder folder;
  const fs::path target = folder.path() / "target.db";
  RunSpec spec{.name = "trial",
               .model = "dir:answers",
               .samples = 200,
               .device_info = {"virtual", {.name = "H100"}},
               .problems = {{"1/19", 1, "relu", "source"}},
               .refinement = {.turns = 3}};

 private:
  int files_ = 0;
};

TEST_F(Merge, KeepsEverythingOfARunAndOfAnImport) {
  spec.prices = Prices{1, 2};
  const StoredReply copy{
      "p", std::string("a\0\xff", 3), "r", "stop", 1, 2, 3, "raw", 4, true, {"top_p"}, true};
  const fs::path source = database_with({at(0, 0, copy), at(0, 0, timed(TimingSource::cupti))});
  spec.name = "theirs";
  spec.origin = Origin{"kernelbench", "runs/theirs", "digest"};
  Judgement imported = timed(TimingSource::imported);
  imported.record = "{}";
  TestStore(source).import_sweep({{spec, [&](const AttemptVisitor& visit) {
                                     visit(at(1, 0, StoredReply{.given_answer = ""}));
                                     visit(at(1, 0, imported));
                                   }}});

  EXPECT_EQ(merge_databases({source}, target), (MergeCounts{2, 2, 2}));
  EXPECT_EQ(merge_databases({source, target, source}, target), MergeCounts());
  EXPECT_EQ(contents_of(target), contents_of(source));
  EXPECT_EQ(attempt_in(target, 0, 0).reply, copy);
  EXPECT_EQ(TestStore(target).attempt({2, "1/19", 1, 0}).judgement, imported);
  EXPECT_FALSE(TestStore(target).import_sweep({{spec, {}}}));
}

// Each database has got to some point of each sample's history, as a task that was stopped has.
TEST_F(Merge, GivesTheSameInAnyOrderAndAgain) {
  StoredReply last = reply("second");
  last.is_last = true;
  std::mt19937 random(7);
  std::vector<fs::path> sources;
  std::vector<std::size_t> furthest(40);
  for (int source = 0; source < 3; ++source) {
    std::vector<AttemptWrite> writes;
    for (int sample = 0; sample < std::ssize(furthest); ++sample) {
      const std::vector history{at(sample, 0, judged(Status::provider_error)),
                                at(sample, 0, reply("first")),
                                at(sample, 0, judged(Status::harness_error)),
                                at(sample, 0, judged(Status::wrong_output)),
                                at(sample, 1, random() % 2 == 0 ? last : reply("second")),
                                at(sample, 1, timed(TimingSource::estimate))};
      const std::size_t steps = random() % (history.size() + 1);
      std::copy_n(history.begin(), steps, std::back_inserter(writes));
      furthest[sample] = std::max(furthest[sample], steps);
    }
    sources.push_back(database_with(writes));
  }
  merge_databases(sources, target);
  EXPECT_EQ(merge_databases(sources, target), MergeCounts());
  for (int sample = 0; sample < std::ssize(furthest); ++sample) {
    const Attempt first = attempt_in(target, sample, 0);
    EXPECT_EQ(first.reply.has_value(), furthest[sample] >= 2);
    EXPECT_EQ(first.judgement.has_value(), furthest[sample] == 1 || furthest[sample] >= 3);
    EXPECT_EQ(first.is_final(), furthest[sample] >= 4);
    EXPECT_EQ(attempt_in(target, sample, 1).is_final(), furthest[sample] == 6);
  }
  do {
    EXPECT_EQ(contents_of(merged_in_turn(sources)), contents_of(target));
  } while (std::ranges::next_permutation(sources).found);
}

TEST_F(Merge, RefusesTwoHistoriesOfOneSample) {
  const auto one = at(3, 0, reply("one"));
  const auto wrong = at(3, 0, judged(Status::wrong_output));
  const fs::path first = database_with({one, wrong, at(3, 1, reply("then"))});
  expect_refused(first, database_with({at(0, 0, reply("new")), at(3, 0, reply("other"))}),
                 "different replies in turn 0 of sample 3 of 1/19 in the run 'trial'");
  expect_refused(first, database_with({wrong}), "different replies");
  expect_refused(first, database_with({one, at(3, 0, judged(Status::timeout))}),
                 "different final verdicts");
  StoredReply last = reply("one");
  last.is_last = true;
  expect_refused(first, database_with({at(3, 0, last), wrong}), "different last turns");
}

TEST_F(Merge, CanLeaveOutAConflictingSampleWithAllItsTurns) {
  const fs::path ours = database_with({at(0, 0, reply("ours"))});
  const fs::path theirs =
      database_with({at(0, 0, reply("theirs")), at(0, 0, judged(Status::timeout)),
                     at(0, 1, reply("then")), at(1, 0, reply("new"))});
  EXPECT_EQ(merge_databases({theirs}, ours, OnConflict::keep_target), (MergeCounts{0, 1, 0, 1}));
  EXPECT_FALSE(attempt_in(ours, 0, 0).judgement);
  EXPECT_FALSE(attempt_in(ours, 0, 1).reply);
}

TEST_F(Merge, RefusesAnotherRunOfTheSameName) {
  const fs::path first = database_with({at(0, 0, timed(TimingSource::estimate))});
  expect_refused(first, database_with({at(1, 0, timed(TimingSource::cupti))}),
                 "both estimated and measured times");
  const RunSpec original = spec;
  const auto changed = [&](auto change) {
    spec = original;
    change();
    return database_with({});
  };
  expect_refused(first, changed([&] { spec.settings.seed = 9; }), "seed was");
  expect_refused(first, changed([&] { spec.settings.device = "cuda:0"; }), "device was");
  expect_refused(first, changed([&] { spec.device_info.gpu.name = "A100"; }), "GPU name was");
  expect_refused(first, changed([&] { spec.prompted_gpu = "A100"; }), "GPU in the prompts");
  expect_refused(first, changed([&] { spec.problems[0].source = ""; }), "source changed: 1/19");
  expect_refused(first, changed([&] { spec.sweep = "other"; }), "the name 'trial' is taken");
  expect_refused(first, changed([&] { spec.sweep = std::exchange(spec.name, "b"); }),
                 "has the runs");
  expect_refused(first, changed([&] { spec.origin = Origin(); }), "only one of them was imported");
}

TEST_F(Merge, ARunThatWasOnlyGeneratedTakesOnTheDeviceOfItsShards) {
  spec.has_device = false;
  spec.prices = Prices{1, 2};
  const fs::path login = database_with({at(0, 0, reply("a")), at(1, 0, reply("b"))});
  spec.has_device = true;
  spec.device_info = {"cuda", {.name = "NVIDIA H200"}};
  std::vector<fs::path> shards;
  for (const int task : {0, 1}) {
    const auto takes = [&](auto&, auto&, int sample) { return sample == task; };
    const fs::path& shard = shards.emplace_back(new_path());
    EXPECT_EQ(write_shard(login, "trial", takes, shard), (MergeCounts{1, 1}));
    spec.settings.device = fmt::format("cuda:{}", task);
    const std::int64_t id = TestStore(shard).open_run(spec).id;
    TestStore(shard).save_verdict({id, "1/19", task}, timed(TimingSource::cupti));
    EXPECT_EQ(write_shard(login, "trial", takes, shard), MergeCounts());
  }
  const std::string login_last = contents_of(merged_in_turn({shards[0], shards[1], login}));
  EXPECT_EQ(merge_databases(shards, login), (MergeCounts{0, 0, 2}));
  EXPECT_EQ(contents_of(login), login_last);
  const RunSpec merged = TestStore(login).runs().at(0).spec;
  EXPECT_TRUE(merged.has_device);
  EXPECT_EQ(merged.device_info, spec.device_info);
  EXPECT_EQ(merged.prompted_gpu, "H100");

  spec.prices = Prices{3, 4};
  TestStore(login).open_run(spec);
  merge_databases(shards, login);
  EXPECT_EQ(TestStore(login).runs().at(0).spec.prices, spec.prices);
  EXPECT_THROW(write_shard(login, "unknown", {}, new_path()), UsageError);
}

TEST_F(Merge, ReadsTheLogOfAKilledWriterAndChangesNoFile) {
  const fs::path place = folder.path() / "read-only";
  fs::create_directory(place);
  const pid_t writer = fork();
  if (writer == 0) {
    TestStore store(place / "task.db");
    store.save_reply({store.open_run(spec).id, "1/19"}, reply("paid for"));
    raise(SIGKILL);
  }
  waitpid(writer, nullptr, 0);
  ASSERT_GT(fs::file_size(place / "task.db-wal"), 0);
  const auto files = [&] {
    std::map<fs::path, std::string> contents;
    for (const fs::path& file : fs::directory_iterator(place)) contents[file] = read_file(file);
    return contents;
  };
  const auto before = files();
  for (const auto& file : before) fs::permissions(file.first, fs::perms::owner_read);
  fs::permissions(place, fs::perms::owner_write, fs::perm_options::remove);
  fs::create_symlink(place / "task.db", folder.path() / "link.db");
  EXPECT_EQ(merge_databases({folder.path() / "link.db"}, target), (MergeCounts{1, 1}));
  EXPECT_TRUE(files() == before);
  fs::permissions(place, fs::perms::owner_all);
}

TEST_F(Merge, ReadsASourceThatIsBeingWritten) {
  const fs::path source = database_with({});
  const pid_t writer = fork();
  if (writer == 0) {
    {
      TestStore store(source);
      // Enough for the log to start over several times.
      for (int sample = 0; sample < spec.samples; ++sample) {
        store.save_reply({1, "1/19", sample}, reply(fmt::format("{:60000}", sample)));
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }
    }
    _exit(0);
  }
  std::int64_t replies = 0;
  for (bool is_writing = true; is_writing;) {
    is_writing = waitpid(writer, nullptr, WNOHANG) == 0;
    replies += merge_databases({source}, target).replies;
  }
  EXPECT_EQ(replies, spec.samples);
}

TEST_F(Merge, ReadsEveryOlderVersionAndLeavesItSo) {
  const auto& steps = schema_migrations().steps;
  const fs::path source = new_path();
  open_for_writing(source, {5, {steps.front()}}).run_script(R"(
    INSERT INTO texts VALUES (1, 'x', '{}');
    INSERT INTO runs (name, sweep, model, base_url, generation, samples, settings, device_info,
                      created_at)
    VALUES ('old', 'old', 'dir:a', '', '{}', 1, '{}', '{}', '2001');
    INSERT INTO run_problems VALUES (1, '1/19', 0, 1, 'relu', 1, '', 'cpp');
    INSERT INTO attempts VALUES (1, 1, '1/19', 0, 0);
    INSERT INTO replies VALUES (1, 1, 1, 1, 1, 'stop', 1, 2, 3, '2002', NULL, 0, '[]', 0, NULL);
    INSERT INTO verdicts (attempt_id, status, message_id, device_info_id)
    VALUES (1, 'timeout', 1, 1))");
  for (auto end = steps.begin() + 1; end != steps.end(); ++end) {
    open_for_writing(source, {5, {steps.begin(), end}});
    const std::string bytes = read_file(source);
    const fs::path merged = merged_in_turn({source, source});
    const TestStore original(source, Store::Access::read_only);
    EXPECT_EQ(TestStore(merged).runs().at(0).spec, original.runs().at(0).spec);
    EXPECT_EQ(TestStore(merged).runs().at(0).created_at, "2001");
    EXPECT_EQ(attempt_in(merged, 0, 0).reply.value(), original.attempt({1, "1/19"}).reply);
    EXPECT_EQ(TestStore(merged).outcomes(1).at(0).status, Status::timeout);
    EXPECT_TRUE(read_file(source) == bytes);
  }
}

TEST_F(Merge, NamesASourceThatItCannotRead) {
  const fs::path good = database_with({at(0, 0, reply(std::string(50000, 'x')))});
  const fs::path bad = new_path();
  const auto expect_unread = [&](const std::string& reason) {
    EXPECT_THAT([&] { merge_databases({good, bad}, target); },
                ThrowsMessage<UsageError>(AllOf(HasSubstr(bad.string()), HasSubstr(reason))));
    EXPECT_EQ(contents_of(target), "");
  };
  write_file(bad, "notes of some length");
  expect_unread("is not a Warpmark database");
  std::string bytes = read_file(good);
  write_file(bad, bytes.substr(0, bytes.size() / 2));
  expect_unread("malformed");
  write_file(bad, bytes.replace(4096, 4096, 4096, '\xff'));
  expect_unread("is damaged");
  write_file(bad, read_file(good));
  open_for_writing(bad, schema_migrations()).run("UPDATE runs SET settings = '{'");
  expect_unread("nothing was merged");
  open_for_writing(bad, schema_migrations()).run("PRAGMA user_version = 99");
  expect_unread("newer Warpmark");
  // As a task leaves it that is killed at once.
  write_file(bad, "");
  EXPECT_EQ(merge_databases({bad}, target), MergeCounts());
}

}  // namespace
}  // namespace warpmark
