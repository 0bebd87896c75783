// A result folder's SQLite store, which knows its job and notices damage. One process writes it, a
// transaction at a time.
#pragma once

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "host/core/json.hpp"
#include "snmf/matrix.hpp"

namespace snmf {

// A database's checksum is the sum of the hashes of its rows and its schema's rows. A sum can be updated
// incrementally, and it reveals a lost row as well as a changed one.

/// The table that stores the checksum, and is excluded from it.
inline constexpr const char* kIdentityTable = "identity";

/// Hashes every row into `checksum`, then keeps it current as this connection changes rows. `checksum` must
/// outlive the connection, and the schema must not change meanwhile.
void track_checksum(SQLite::Database& database, std::uint64_t& checksum);

class Store {
 public:
  using Statement = SQLite::Statement;
  using Action = std::function<void(Statement&)>;

  /// Called repeatedly while another program locks the store, once with a note for the user. Returns whether
  /// to keep waiting.
  using OnWait = std::function<bool(const std::string& note)>;

  struct Schema {
    /// A table that only this kind of store has.
    const char* main_table;
    /// SQL that creates any missing tables. Empty for a store that is only read.
    std::string sql;
  };

  /// Creates the store, or verifies an existing one in full. Throws InputError if it is damaged, of another
  /// job, or of a newer format. An empty `job` accepts any. Waits while another program locks the store, and
  /// throws Interrupted if `on_wait` returns false.
  Store(std::filesystem::path path, const Json& job, const Schema& schema, OnWait on_wait);

  /// Binds the parameters to each ? in turn.
  template <class... Values>
  static Action with(const Values&... parameters) {
    return [=]([[maybe_unused]] Statement& statement) { SQLite::bind(statement, parameters...); };
  }

  void query(const std::string& sql, const Action& bind, const Action& on_row);
  /// The first column of the last row, or 0.
  Index number(const std::string& sql, const Action& bind = with());
  /// Runs `sql` in the current transaction, beginning one if needed. Nothing is saved before `commit`.
  void change(const std::string& sql, const Action& bind = with());
  /// As `change`, for SQL that adds tables or columns.
  void change_tables(const std::string& sql);
  void commit();
  /// After a commit: gives back the room that larger checkpoints took, if that is much.
  void compact();

  /// SQLite limits a value's size, so bytes of any length go in parts, as the last two columns of a table:
  /// (part, bytes).
  struct Key {
    std::string table;
    /// The columns before those two, and their values.
    std::vector<std::string> columns;
    Action bind;
  };
  void put_bytes(const Key& key, std::string_view bytes);
  std::string get_bytes(const Key& key);

  [[noreturn]] void refuse(std::string_view fault) const;

 private:
  void open(const Schema& schema);
  void check_identity();
  void begin();
  bool keeps_waiting(int attempts);
  [[noreturn]] void fail(const SQLite::Exception& error) const;

  std::filesystem::path path_;
  std::string job_;
  OnWait on_wait_;
  /// The exception that ended a wait, kept here because it cannot be thrown through SQLite.
  std::exception_ptr interruption_;
  std::uint64_t checksum_ = 0;
  SQLite::Database database_;
  std::map<std::string, Statement> statements_;
  std::unique_ptr<SQLite::Transaction> transaction_;
};

}  // namespace snmf
