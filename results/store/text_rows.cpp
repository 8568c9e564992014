#include "results/store/text_rows.h"

#include <fmt/format.h>

#include "core/support/hash.h"

namespace warpmark {

std::int64_t store_text(sqlite::Connection& database, std::string_view content) {
  const std::string hash = sha256(content);
  if (const auto id = database.integer("SELECT id FROM texts WHERE sha256 = ?", hash)) return *id;
  database.run("INSERT INTO texts (sha256, content) VALUES (?, ?)", hash, content);
  return database.last_row_id();
}

std::string load_text(sqlite::Connection& database, std::int64_t id) {
  sqlite::Statement row = database.query("SELECT content FROM texts WHERE id = ?", id);
  if (!row.step()) throw std::runtime_error(fmt::format("the database lacks text {}", id));
  return row.text(0);
}

}  // namespace warpmark
