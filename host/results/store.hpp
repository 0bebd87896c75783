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

// A checksum of everything in a database: the sum of the hashes of its rows and of its schema's. A sum can
// follow each change at that change's own cost, and it shows a lost row as well as a changed one.

/// The table that keeps the checksum is left out of it.
inline constexpr const char* kIdentityTable = "identity";

/// Reads every row into `checksum`, which from then on follows this connection's changes to rows. It must
/// outlive the connection, and the schema must not change meanwhile.
void track_checksum(SQLite::Database& database, std::uint64_t& checksum);

class Store {
 public:
  using Statement = SQLite::Statement;
  using Action = std::function<void(Statement&)>;

  /// Is called again and again while another program holds the store, once with a note for the user. Returns
  /// whether to go on waiting.
  using OnWait = std::function<bool(const std::string& note)>;

  struct Schema {
    /// A table that only this kind of store has.
    const char* main_table;
    /// Creates whatever is not there. Empty for a store that is only to be read.
    std::string sql;
  };

  /// Creates it if it is new, and else checks all of it. Throws InputError if it is damaged, of another job,
  /// or of a newer format. An empty `job` accepts any. While another program holds the store, it waits, and
  /// throws Interrupted once `on_wait` says so.
  Store(std::filesystem::path path, const Json& job, const Schema& schema, OnWait on_wait);

  /// Binds the parameters to each ? in turn.
  template <class... Values>
  static Action with(const Values&... parameters) {
    return [=]([[maybe_unused]] Statement& statement) { SQLite::bind(statement, parameters...); };
  }

  void query(const std::string& sql, const Action& bind, const Action& on_row);
  /// The first column of the last row, or 0.
  Index number(const std::string& sql, const Action& bind = with());
  /// Within a transaction, which it begins if need be. Nothing lasts before `commit`.
  void change(const std::string& sql, const Action& bind = with());
  void commit();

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
  /// Why it stopped waiting, which cannot be thrown through SQLite.
  std::exception_ptr interruption_;
  std::uint64_t checksum_ = 0;
  SQLite::Database database_;
  std::map<std::string, Statement> statements_;
  std::unique_ptr<SQLite::Transaction> transaction_;
};

}  // namespace snmf
