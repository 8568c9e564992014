#pragma once

// A thin owner of SQLite's connections, statements and transactions. Values are always bound, so
// users' text never becomes SQL.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace warpmark::sqlite {

class Error : public std::runtime_error {
 public:
  Error(const std::string& message, int code) : std::runtime_error(message), code_(code) {}
  // SQLite's primary result code.
  int code() const { return code_; }

 private:
  int code_;
};

// Prepared statements that are not in use, by their SQL. Preparing one costs more than running it.
using IdleStatements =
    std::multimap<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>, std::less<>>;

// Must not outlive its connection.
class Statement {
 public:
  // Borrows from `idle`, or prepares a statement that goes there afterwards.
  Statement(sqlite3* connection, IdleStatements& idle, std::string_view sql);
  ~Statement();
  Statement(Statement&&) = default;
  Statement& operator=(Statement&&) = delete;

  // Each sets the next parameter.
  void bind(std::int64_t value);
  void bind(int value) { bind(std::int64_t{value}); }
  void bind(double value);
  void bind(std::string_view value);
  void bind(std::nullopt_t);
  template <class Value>
  void bind(const std::optional<Value>& value) {
    value ? bind(*value) : bind(std::nullopt);
  }

  // Runs to the next row; false when there is none.
  bool step();

  bool is_null(int column) const;
  std::int64_t integer(int column) const;
  std::optional<std::int64_t> optional_integer(int column) const;
  double real(int column) const;
  // Every byte, NULs included. Empty for NULL.
  std::string text(int column) const;

 private:
  void check_bound(int code) const;
  sqlite3_stmt* handle() const { return borrowed_.mapped().get(); }

  IdleStatements* idle_;
  IdleStatements::node_type borrowed_;
  int bound_ = 0;
};

// For one thread at a time. Everything throws sqlite::Error.
class Connection {
 public:
  // The arguments are sqlite3_open_v2's.
  Connection(const std::string& name, int flags);

  // Any number of statements without parameters.
  void run_script(const std::string& sql);

  template <class... Values>
  Statement query(std::string_view sql, const Values&... values) {
    Statement statement(handle(), *idle_, sql);
    (statement.bind(values), ...);
    return statement;
  }

  template <class... Values>
  void run(std::string_view sql, const Values&... values) {
    query(sql, values...).step();
  }

  // The first column of the first row; nothing when there is no row or it holds NULL.
  template <class... Values>
  std::optional<std::int64_t> integer(std::string_view sql, const Values&... values) {
    Statement statement = query(sql, values...);
    return statement.step() ? statement.optional_integer(0) : std::nullopt;
  }

  std::int64_t last_row_id() const;

  // A private copy, which is deleted when it is closed.
  Connection temporary_copy() const;

  sqlite3* handle() const { return connection_.get(); }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  // On the heap, so that statements find it after the connection has moved.
  std::unique_ptr<IdleStatements> idle_ = std::make_unique<IdleStatements>();
};

// Rolls back unless committed. It takes the write lock at once, because a transaction that
// upgrades from reading fails without waiting when another process has written meanwhile.
class WriteTransaction {
 public:
  explicit WriteTransaction(Connection& connection);
  ~WriteTransaction();
  WriteTransaction(const WriteTransaction&) = delete;
  WriteTransaction& operator=(const WriteTransaction&) = delete;

  void commit() { connection_.run("COMMIT"); }

 private:
  Connection& connection_;
};

}  // namespace warpmark::sqlite
