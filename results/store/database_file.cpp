#include "results/store/database_file.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cctype>
#include <chrono>
#include <thread>
#include <utility>

#include "core/support/errors.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;
using sqlite::Connection;

// "WPMK"
constexpr std::int64_t application_id = 0x57504D4B;

struct ForeignFile : UsageError {
  using UsageError::UsageError;
};

[[noreturn]] void throw_foreign(const fs::path& path) {
  throw ForeignFile(
      fmt::format("{} is not a Warpmark database; choose another file with --db", path.string()));
}

[[noreturn]] void throw_unopenable(const fs::path& path, const sqlite::Error& error) {
  if (error.code() == SQLITE_NOTADB) throw_foreign(path);
  throw UsageError(fmt::format("cannot open the database {} ({})", path.string(), error.what()));
}

std::uintmax_t size_or_zero(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  return error ? 0 : bytes;
}

bool has_write_ahead_log(const fs::path& path) {
  return size_or_zero(fs::weakly_canonical(path).string() + "-wal") > 0;
}

// As a URI, so that no file name means something special to SQLite, as ":memory:" does.
Connection connect(const fs::path& path, int flags, std::string_view parameters = "") {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  // SQLite takes a one-byte file for an empty one, and would overwrite it.
  if (path.empty() ||
      (fs::exists(status) && (!fs::is_regular_file(status) || size_or_zero(path) == 1))) {
    throw_foreign(path);
  }
  std::string uri = "file://";
  for (const unsigned char c : fs::absolute(path).string()) {
    uri += std::isalnum(c) != 0 || c == '/' ? std::string(1, static_cast<char>(c))
                                            : fmt::format("%{:02X}", c);
  }
  return {uri.append(parameters), flags | SQLITE_OPEN_URI};
}

// 0 for an empty database.
std::size_t checked_version(Connection& database, const fs::path& path,
                            const Migrations& migrations) {
  // One statement, so that the three agree while another process creates the schema.
  auto header = database.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
      "FROM pragma_application_id, pragma_user_version");
  header.step();
  const std::int64_t version = header.integer(1);
  if (header.integer(0) == 0 && version == 0 && header.integer(2) == 0) return 0;
  const bool is_ours = header.integer(0) == application_id && version > 0;
  const bool is_too_old = std::cmp_less(version, migrations.first_version);
  const std::size_t latest = migrations.latest();
  if (is_ours && !is_too_old && std::cmp_less_equal(version, latest))
    return static_cast<std::size_t>(version);

  // Closing would otherwise move the log's pages into a file that is not ours to change.
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
                    static_cast<int>(has_write_ahead_log(path)), nullptr);
  if (!is_ours) throw_foreign(path);
  if (is_too_old) {
    throw UsageError(fmt::format("{} has schema version {}, from before Warpmark's first release",
                                 path.string(), version));
  }
  throw UsageError(fmt::format(
      "{} is from a newer Warpmark (schema version {}; this one reads up to {}); upgrade Warpmark",
      path.string(), version, latest));
}

void migrate(Connection& database, const fs::path& path, const Migrations& migrations) {
  while (true) {
    sqlite::WriteTransaction transaction(database);
    // Read under the lock: another process may have just taken this step.
    const std::size_t version = checked_version(database, path, migrations);
    if (version == migrations.latest()) return;
    const std::size_t next = std::max(version + 1, migrations.first_version);
    database.run_script(migrations.steps.at(next - migrations.first_version));
    if (next == migrations.latest()) database.run_script(migrations.views);
    database.run_script(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, next));
    transaction.commit();
  }
}

// The switch does not wait for a lock, whatever the busy timeout.
void use_write_ahead_log(Connection& database) {
  for (int tries_left = 3000;; --tries_left) {
    try {
      database.run_script("PRAGMA journal_mode = WAL");
      return;
    } catch (const sqlite::Error& error) {
      if (error.code() != SQLITE_BUSY || tries_left == 0) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

// A read-only connection makes SQLite's side files and then cannot remove them, or fails where it
// cannot make them. So a reader opens for writing if it may, and else does without side files.
Connection connect_reader(const fs::path& path) {
  const fs::path file = fs::canonical(path);
  if (access(file.c_str(), W_OK) == 0 && access(file.parent_path().c_str(), W_OK) == 0) {
    return connect(path, SQLITE_OPEN_READWRITE);
  }
  std::error_code ignored;
  const bool is_in_use = fs::exists(file.string() + "-wal", ignored);
  return connect(path, SQLITE_OPEN_READONLY, is_in_use ? "" : "?immutable=1");
}

std::string why_unwritten(const sqlite::Error& error) {
  switch (error.code()) {
    case SQLITE_FULL:
      return "the disk is full";
    case SQLITE_IOERR:
      return "the disk is full, over a quota or failing";
    case SQLITE_BUSY:
      return "another process keeps it locked";
    default:
      return error.what();
  }
}

}  // namespace

void throw_unwritten(const fs::path& path, const sqlite::Error& error) {
  throw sqlite::Error(fmt::format("cannot write to the database {}: {} (what it held is safe)",
                                  path.string(), why_unwritten(error)),
                      error.code());
}

Connection open_for_writing(const fs::path& path, const Migrations& migrations) {
  try {
    Connection database = connect(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    const std::size_t version = checked_version(database, path, migrations);
    if (sqlite3_db_readonly(database.handle(), "main") == 1) {
      throw UsageError(fmt::format("the database {} is not writable", path.string()));
    }
    use_write_ahead_log(database);
    // Replies cost money, so a commit must outlast a power cut too.
    database.run_script("PRAGMA synchronous = FULL");
    if (version < migrations.latest()) migrate(database, path, migrations);
    // Only now, so that a migration can rebuild a table that others refer to.
    database.run_script("PRAGMA foreign_keys = ON");
    return database;
  } catch (const sqlite::Error& error) {
    throw_unopenable(path, error);
  }
}

Connection open_for_reading(const fs::path& path, const Migrations& migrations) {
  if (std::error_code ignored; !fs::exists(path, ignored)) {
    throw UsageError(
        fmt::format("there is no database at {}; `warpmark run` makes one, and --db "
                    "names another",
                    path.string()));
  }
  try {
    Connection database = connect_reader(path);
    if (checked_version(database, path, migrations) < migrations.latest()) {
      database = database.temporary_copy();
      migrate(database, path, migrations);
    }
    database.run_script("PRAGMA query_only = ON");
    return database;
  } catch (const sqlite::Error& error) {
    throw_unopenable(path, error);
  }
}

Connection open_copy(const fs::path& copy, const fs::path& original, const Migrations& migrations) {
  try {
    try {
      Connection database = connect(copy, SQLITE_OPEN_READWRITE);
      database.run_script("PRAGMA synchronous = OFF");
      migrate(database, original, migrations);
      return database;
    } catch (const sqlite::Error& error) {
      throw_unopenable(original, error);
    }
  } catch (const ForeignFile&) {
    // Its advice is about --db.
    throw UsageError(fmt::format("{} is not a Warpmark database", original.string()));
  }
}

}  // namespace warpmark
