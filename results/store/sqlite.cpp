#include "results/store/sqlite.h"

#include <fmt/format.h>
#include <sqlite3.h>

namespace warpmark::sqlite {
namespace {

constexpr int busy_timeout_ms = 60'000;

[[noreturn]] void throw_error(sqlite3* connection) {
  throw Error(fmt::format("SQLite: {}", sqlite3_errmsg(connection)), sqlite3_errcode(connection));
}

void check(sqlite3* connection, int code) {
  if (code != SQLITE_OK) throw_error(connection);
}

}  // namespace

Statement::Statement(sqlite3* connection, IdleStatements& idle, std::string_view sql)
    : idle_(&idle) {
  auto entry = idle.find(sql);
  if (entry == idle.end()) {
    sqlite3_stmt* prepared = nullptr;
    check(connection, sqlite3_prepare_v2(connection, sql.data(), static_cast<int>(sql.size()),
                                         &prepared, nullptr));
    entry = idle.emplace(sql, IdleStatements::mapped_type(prepared, sqlite3_finalize));
  }
  borrowed_ = idle.extract(entry);
}

Statement::~Statement() {
  if (borrowed_.empty()) return;
  sqlite3_reset(handle());
  sqlite3_clear_bindings(handle());
  idle_->insert(std::move(borrowed_));
}

void Statement::check_bound(int code) const { check(sqlite3_db_handle(handle()), code); }

void Statement::bind(std::int64_t value) {
  check_bound(sqlite3_bind_int64(handle(), ++bound_, value));
}

void Statement::bind(double value) { check_bound(sqlite3_bind_double(handle(), ++bound_, value)); }

void Statement::bind(std::string_view value) {
  // A null pointer, which an empty view may hold, would bind NULL.
  check_bound(sqlite3_bind_text64(handle(), ++bound_, value.empty() ? "" : value.data(),
                                  value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(std::nullopt_t) { check_bound(sqlite3_bind_null(handle(), ++bound_)); }

bool Statement::step() {
  const int code = sqlite3_step(handle());
  if (code != SQLITE_ROW && code != SQLITE_DONE) throw_error(sqlite3_db_handle(handle()));
  return code == SQLITE_ROW;
}

bool Statement::is_null(int column) const {
  return sqlite3_column_type(handle(), column) == SQLITE_NULL;
}

std::int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle(), column); }

std::optional<std::int64_t> Statement::optional_integer(int column) const {
  return is_null(column) ? std::nullopt : std::optional(integer(column));
}

double Statement::real(int column) const { return sqlite3_column_double(handle(), column); }

std::string Statement::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle(), column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(handle(), column))};
}

// sqlite3_close_v2 waits for the idle statements, which an assignment replaces after the handle.
Connection::Connection(const std::string& name, int flags)
    : connection_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &opened, flags, nullptr);
  // A failed opening returns a handle too.
  connection_.reset(opened);
  check(handle(), code);
  check(handle(), sqlite3_busy_timeout(handle(), busy_timeout_ms));
}

void Connection::run_script(const std::string& sql) {
  check(handle(), sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Connection::last_row_id() const { return sqlite3_last_insert_rowid(handle()); }

Connection Connection::temporary_copy() const {
  Connection copy("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  const std::unique_ptr<sqlite3_backup, int (*)(sqlite3_backup*)> backup(
      sqlite3_backup_init(copy.handle(), "main", handle(), "main"), sqlite3_backup_finish);
  if (!backup) throw_error(copy.handle());
  if (const int code = sqlite3_backup_step(backup.get(), -1); code != SQLITE_DONE) {
    throw Error(fmt::format("SQLite: {}", sqlite3_errstr(code)), code);
  }
  return copy;
}

WriteTransaction::WriteTransaction(Connection& connection) : connection_(connection) {
  connection_.run("BEGIN IMMEDIATE");
}

WriteTransaction::~WriteTransaction() {
  if (sqlite3_get_autocommit(connection_.handle()) == 0) {
    sqlite3_exec(connection_.handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

}  // namespace warpmark::sqlite
