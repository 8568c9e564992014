#pragma once

#include <filesystem>

#include "core/support/files.h"
#include "results/store/sqlite.h"

namespace warpmark {

// A temporary copy of a database and its log, at the latest version. SQLite never opens the
// original: it would fold the log into it, or need locks and side files that a read-only or network
// folder cannot give.
class DatabaseSnapshot {
 public:
  // Throws UsageError for a file that is missing, unreadable, damaged, foreign or too new.
  explicit DatabaseSnapshot(const std::filesystem::path& original);

  sqlite::Connection& database() { return database_; }

 private:
  TemporaryFolder folder_;
  sqlite::Connection database_;
};

}  // namespace warpmark
