#include "host/results/checksum.hpp"

#include <SQLiteCpp/Statement.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <span>
#include <vector>

#include "host/core/hash.hpp"

namespace snmf {
namespace {

template <class Number>
std::uint64_t with_number(std::uint64_t hash, Number number) {
  return chained_hash(hash, {reinterpret_cast<const char*>(&number), sizeof number});
}

std::uint64_t with_value(std::uint64_t hash, sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  // SQLite may keep 2.0 as 2, and -0.0 as 0.
  if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
    return with_number(with_number(hash, sqlite3_value_int64(value)), sqlite3_value_double(value) + 0.0);
  const auto* const bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return chained_hash(with_number(hash, type), {bytes, static_cast<std::size_t>(sqlite3_value_bytes(value))});
}

/// In SQL, count_row(1 or -1, table, values...).
void count_row(sqlite3_context* call, int count, sqlite3_value** arguments) {
  std::uint64_t hash = 0;
  for (sqlite3_value* const value : std::span(arguments, count).subspan(1)) hash = with_value(hash, value);
  *static_cast<std::uint64_t*>(sqlite3_user_data(call)) += sqlite3_value_int(arguments[0]) > 0 ? hash : -hash;
}

/// The first column of each row.
std::vector<std::string> texts_from(SQLite::Database& database, const std::string& sql) {
  std::vector<std::string> texts;
  for (SQLite::Statement rows(database, sql); rows.executeStep();) texts.push_back(rows.getColumn(0));
  return texts;
}

}  // namespace

void track_checksum(SQLite::Database& database, std::uint64_t& checksum) {
  database.createFunction("count_row", -1, false, &checksum, count_row);
  // Or else INSERT OR REPLACE would delete rows unseen.
  database.exec("PRAGMA recursive_triggers = ON");
  database.exec(
      "SELECT count(count_row(1, name, sql)) FROM sqlite_master WHERE type = 'table' AND name NOT GLOB "
      "'sqlite_*'");
  // A store may come from anywhere, so only plain names get into SQL. Others still show in the schema's rows.
  const std::string is_plain = "name NOT GLOB '*[^a-z_]*' AND name NOT GLOB 'sqlite_*'";
  for (const std::string& table :
       texts_from(database,
                  fmt::format("SELECT name FROM sqlite_master WHERE type = 'table' AND name != '{}' AND {}",
                              kIdentityTable, is_plain))) {
    const std::vector<std::string> columns = texts_from(
        database, fmt::format("SELECT name FROM pragma_table_info('{}') WHERE {}", table, is_plain));
    const auto counted = [&](int sign, const std::string& row) {
      std::string call = fmt::format("count_row({}, '{}'", sign, table);
      for (const std::string& column : columns) call += fmt::format(", {}.[{}]", row, column);
      return call + ")";
    };
    database.exec(fmt::format(R"(
      SELECT count({1}) FROM [{0}] AS NEW;
      CREATE TEMP TRIGGER {0}_insert AFTER INSERT ON [{0}] BEGIN SELECT {1}; END;
      CREATE TEMP TRIGGER {0}_delete AFTER DELETE ON [{0}] BEGIN SELECT {2}; END;
      CREATE TEMP TRIGGER {0}_update AFTER UPDATE ON [{0}] BEGIN SELECT {1}, {2}; END)",
                              table, counted(1, "NEW"), counted(-1, "OLD")));
  }
}

}  // namespace snmf
