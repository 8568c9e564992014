#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "core/support/files.h"
#include "results/store/sqlite.h"

namespace warpmark {

// A line for each row of every table, without timestamps, and with each row id replaced by what it
// stands for.
using Rows = std::multiset<std::string>;

// A copy of a database that no process has open. Opening the file itself would recover its
// write-ahead log, which is for the next start to do.
class DatabaseCopy {
 public:
  explicit DatabaseCopy(const std::filesystem::path& database);

  Rows rows(const std::string& table);
  Rows all_rows();
  // The first column of each row that `sql` selects. Nothing before the tables are made.
  Rows select(const std::string& sql);

 private:
  TemporaryFolder folder_;
  sqlite::Connection connection_;
};

// The rows of `some` that `others` lacks, counting repeats.
Rows rows_missing(const Rows& some, const Rows& others);

}  // namespace warpmark
