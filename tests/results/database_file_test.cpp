#include "results/database_file.h"

#include <gmock/gmock.h>
#include <sqlite3.h>
#include <unistd.h>

#include <map>

#include "core/errors.h"
#include "core/files.h"
#include "core/hash.h"
#include "tests/sandbox/trial.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

const Migrations first{"CREATE TABLE t (a); INSERT INTO t VALUES (7)"};
const Migrations second{first[0], "ALTER TABLE t ADD COLUMN b; UPDATE t SET b = a + 1"};

class DatabaseFile : public testing::Test {
 protected:
  // Less the shared-memory index, which every reader rebuilds.
  std::map<fs::path, std::string> hashes() const {
    std::map<fs::path, std::string> files;
    for (const auto& file : fs::directory_iterator(folder.path())) {
      files[file] = file.path().string().ends_with("-shm") ? "" : sha256(read_file(file));
    }
    return files;
  }

  void expect_refused_untouched(const std::string& reason) const {
    const auto before = hashes();
    for (const auto open : {open_for_writing, open_for_reading}) {
      EXPECT_THAT([&] { open(path, first); },
                  testing::ThrowsMessage<UsageError>(testing::HasSubstr(reason)));
      EXPECT_EQ(hashes(), before);
    }
  }

  TemporaryFolder folder;
  fs::path path = folder.path() / "odd ?#%41 name.db";
};

TEST_F(DatabaseFile, RunsEachMigrationOnce) {
  open_for_writing(path, first).run("UPDATE t SET a = 41");
  open_for_writing(path, second);
  auto database = open_for_writing(path, second);
  EXPECT_EQ(database.integer("SELECT sum(b) FROM t"), 42);
  EXPECT_EQ(database.integer("PRAGMA user_version"), 2);
  EXPECT_EQ(database.integer("SELECT journal_mode = 'wal' FROM pragma_journal_mode"), 1);
}

TEST_F(DatabaseFile, AFailedStepLeavesTheVersionBeforeIt) {
  EXPECT_THROW(open_for_writing(path, {first[0], "DELETE FROM t; not sql"}), UsageError);
  EXPECT_EQ(open_for_writing(path, first).integer("SELECT a FROM t"), 7);
}

TEST_F(DatabaseFile, ReadingChangesNothingEvenInAnOlderFile) {
  open_for_writing(path, first);
  const auto before = hashes();
  EXPECT_EQ(open_for_reading(path, second).integer("SELECT b FROM t"), 8);
  EXPECT_THROW(open_for_reading(path, first).run("DELETE FROM t"), sqlite::Error);
  EXPECT_EQ(hashes(), before);
}

TEST_F(DatabaseFile, ReadsAnEmptyFileAsAnEmptyDatabase) {
  write_file(path, "");
  EXPECT_EQ(open_for_reading(path, first).integer("PRAGMA user_version"), 1);
  EXPECT_EQ(fs::file_size(path), 0U);
}

TEST_F(DatabaseFile, ReadsFromAFolderThatItCannotWrite) {
  // Permissions do not hold root back.
  constexpr uid_t nobody = 65534;
  const auto leave_root = [] { return geteuid() != 0 || setuid(nobody) == 0; };
  if (!works(leave_root)) GTEST_SKIP() << "root cannot become another user here";
  open_for_writing(path, first);
  fs::permissions(path, fs::perms{0444});
  fs::permissions(folder.path(), fs::perms{0555});
  const auto read_as_ordinary_user = [&] {
    leave_root();
    _exit(static_cast<int>(open_for_reading(path, first).integer("SELECT a FROM t").value()));
  };
  EXPECT_EXIT(read_as_ordinary_user(), testing::ExitedWithCode(7), "");
  EXPECT_EQ(hashes().size(), 1U);
  fs::permissions(folder.path(), fs::perms{0700});
}

TEST_F(DatabaseFile, RefusesPathsThatLeadToNoFile) {
  EXPECT_THROW(open_for_reading(path, first), UsageError);
  EXPECT_THROW(open_for_writing(path / "below.db", first), UsageError);
  EXPECT_THROW(open_for_writing(folder.path(), first), UsageError);
  EXPECT_THROW(open_for_writing("", first), UsageError);
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(DatabaseFile, RefusesAFileThatIsNoDatabase) {
  for (const std::size_t bytes : {1, 2, 5000}) {
    write_file(path, std::string(bytes, 'x'));
    expect_refused_untouched("not a Warpmark database");
  }
}

TEST_F(DatabaseFile, RefusesAnotherProgramsDatabase) {
  sqlite::Connection(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE).run("CREATE TABLE x (y)");
  expect_refused_untouched("not a Warpmark database");
}

TEST_F(DatabaseFile, RefusesANewerVersion) {
  open_for_writing(path, second);
  expect_refused_untouched("newer Warpmark");
}

TEST_F(DatabaseFile, RefusesANewerVersionWhoseWriterCrashed) {
  const auto crash = [&] {
    const auto database = open_for_writing(path, second);
    _exit(0);
  };
  EXPECT_EXIT(crash(), testing::ExitedWithCode(0), "");
  expect_refused_untouched("newer Warpmark");
}

TEST(Schema, ReleasedStepsNeverChange) {
  EXPECT_EQ(sha256(schema_migrations().at(0)),
            "5b6476e2561d6d88af89abe751eca117c08e584e6111880ad5c3855058bfd5f8");
  EXPECT_EQ(sha256(schema_migrations().at(1)),
            "24850c6f3ef01d1c59bf2778fa7ff6c9d56d9c9a9f5f53c8b5152f661d7cbb3e");
  EXPECT_EQ(sha256(schema_migrations().at(2)),
            "c43edbe7e0853b07be5260fce3e87c864e936125703f84d72f5570e060519d42");
  EXPECT_EQ(sha256(schema_migrations().at(3)),
            "23904366fad8ee8c5a915fe67c5fa6c86b2fcc96e94098a40882a9a20d59eecb");
  EXPECT_EQ(sha256(schema_migrations().at(4)),
            "2b5b0edfe0115a43a59a13fbfd0eac903fa22a449655ce8eacc5fb0f07af6a1f");
  EXPECT_EQ(sha256(schema_migrations().at(5)),
            "26f3650926d3b7addbe4f5f8ae3e2a39fda337f949dcbea4a49dfcd93103849e");
  EXPECT_EQ(sha256(schema_migrations().at(6)),
            "8a29b6c733c5679abbb3d91c427a294a9847654fb943d234071498b2b5260d07");
  EXPECT_EQ(sha256(schema_migrations().at(7)),
            "b7212a62f197588f0008d2b74d1f6da6b7f814fb2b65d08d309359d0ae91be22");
  EXPECT_EQ(schema_migrations().size(), 8U) << "pin the new step here";
}

}  // namespace
}  // namespace warpmark
