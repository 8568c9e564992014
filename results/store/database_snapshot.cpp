#include "results/store/database_snapshot.h"

#include <fmt/format.h>

#include <chrono>
#include <fstream>
#include <thread>

#include "core/support/errors.h"
#include "results/store/database_file.h"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

fs::path side_file(fs::path database, const char* suffix) { return database += suffix; }

// A log only grows until its header changes, and holds every page that was meanwhile written to the
// file. So a file and then its log, copied under one stamp, agree even while a writer is at work.
std::string stamp_of(const fs::path& file) {
  constexpr std::streamsize log_header_bytes = 32;
  std::string header(log_header_bytes, '\0');
  if (std::ifstream(side_file(file, "-wal"), std::ios::binary)
          .read(header.data(), log_header_bytes)) {
    return header;
  }
  return fmt::format("{} {}", fs::file_size(file),
                     fs::last_write_time(file).time_since_epoch().count());
}

bool copy_at_one_moment(const fs::path& file, const fs::path& copy) {
  const std::string stamp = stamp_of(file);
  for (const char* suffix : {"", "-wal", "-journal"}) {
    const fs::path to = side_file(copy, suffix);
    fs::remove(to);
    std::error_code error;
    fs::copy_file(side_file(file, suffix), to, error);
    if (error == std::errc::no_such_file_or_directory) continue;
    if (error) throw std::system_error(error);
    fs::permissions(to, fs::perms::owner_read | fs::perms::owner_write);
  }
  return stamp_of(file) == stamp;
}

void copy_database(const fs::path& original, const fs::path& copy) {
  try {
    for (int tries_left = 50; tries_left > 0; --tries_left) {
      if (copy_at_one_moment(fs::canonical(original), copy)) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  } catch (const std::system_error& error) {
    throw UsageError(fmt::format("cannot copy {} to the temporary folder {}: {}", original.string(),
                                 fs::temp_directory_path().string(), error.code().message()));
  }
  throw UsageError(
      fmt::format("{} keeps changing; try again when its run has ended", original.string()));
}

bool is_intact(sqlite::Connection& database) {
  try {
    sqlite::Statement finding = database.query("PRAGMA quick_check(1)");
    return finding.step() && finding.text(0) == "ok";
  } catch (const sqlite::Error&) {
    return false;
  }
}

sqlite::Connection open_snapshot(const fs::path& original, const fs::path& copy) {
  copy_database(original, copy);
  sqlite::Connection database = open_copy(copy, original, schema_migrations());
  if (!is_intact(database)) {
    throw UsageError(fmt::format("the database {} is damaged", original.string()));
  }
  return database;
}

}  // namespace

DatabaseSnapshot::DatabaseSnapshot(const fs::path& original)
    : database_(open_snapshot(original, folder_.path() / "snapshot.db")) {}

}  // namespace warpmark
