#include "tests/harness/database_rows.h"

#include <fmt/ranges.h>
#include <sqlite3.h>

#include <algorithm>
#include <vector>

namespace warpmark {
namespace {

namespace fs = std::filesystem;

fs::path copy_with_journals(const fs::path& database, const fs::path& folder) {
  const fs::path copy = folder / "copy.db";
  for (const char* suffix : {"", "-wal", "-journal"}) {
    const fs::path file = database.string() + suffix;
    if (fs::exists(file)) fs::copy_file(file, copy.string() + suffix);
  }
  return copy;
}

// An expression for what a column of the table `t` stands for.
std::string meaning_of(const std::string& column, bool is_text_id) {
  if (is_text_id) return fmt::format("(SELECT content FROM texts WHERE id = t.{})", column);
  if (column == "run_id") return "(SELECT name FROM runs WHERE id = t.run_id)";
  if (column == "attempt_id") {
    return "(SELECT format('%s %s #%d turn %d', name, problem_id, sample, turn) FROM attempts "
           "JOIN runs ON runs.id = run_id WHERE attempts.id = t.attempt_id)";
  }
  return "t." + column;
}

}  // namespace

DatabaseCopy::DatabaseCopy(const fs::path& database)
    : connection_(copy_with_journals(database, folder_.path()),
                  SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) {}

Rows DatabaseCopy::select(const std::string& sql) {
  Rows values;
  if (connection_.integer("SELECT count(*) FROM sqlite_master") == 0) return values;
  for (auto row = connection_.query(sql); row.step();) values.insert(row.text(0));
  return values;
}

Rows DatabaseCopy::rows(const std::string& table) {
  const Rows text_ids = select(fmt::format(
      R"(SELECT "from" FROM pragma_foreign_key_list('{}') WHERE "table" = 'texts')", table));
  std::vector<std::string> parts{fmt::format("'{}:'", table)};
  for (const std::string& column :
       select(fmt::format("SELECT name FROM pragma_table_info('{}')", table))) {
    if (column == "id" || column == "sha256" || column.ends_with("_at")) continue;
    parts.push_back(
        fmt::format("' {}=' || quote({})", column, meaning_of(column, text_ids.contains(column))));
  }
  return select(fmt::format("SELECT {} FROM {} AS t", fmt::join(parts, " || "), table));
}

Rows DatabaseCopy::all_rows() {
  Rows all;
  for (const std::string& table : select("SELECT name FROM sqlite_master WHERE type = 'table'")) {
    all.merge(rows(table));
  }
  return all;
}

Rows rows_missing(const Rows& some, const Rows& others) {
  Rows missing;
  std::ranges::set_difference(some, others, std::inserter(missing, missing.end()));
  return missing;
}

}  // namespace warpmark
