#include "host/results/store.hpp"

#include <SQLiteCpp/Statement.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cstring>
#include <span>
#include <thread>
#include <vector>

#include "host/core/files.hpp"
#include "host/core/hash.hpp"
#include "host/core/input_watch.hpp"
#include "host/core/trace.hpp"
#include "host/io/folder.hpp"
#include "host/results/output_folder.hpp"
#include "snmf/errors.hpp"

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

/// The SQL function count_row(1 or -1, table, values...), which adds a row's hash to the checksum or
/// subtracts it.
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

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// "snmf" in ASCII.
constexpr Index kApplicationId = 0x736e6d66;
constexpr std::size_t kPartBytes = std::size_t{1} << 24;

/// Writable even for a reader, so that SQLite can roll back what a kill left half done.
SQLite::Database connect(const fs::path& path, bool may_create) {
  if (!may_create) size_of_file(path);
  // Not on the store itself, since closing it would drop this process's other locks on it.
  require_locks(path.parent_path() / kManifest);
  try {
    return {fs::absolute(path).string(), SQLite::OPEN_READWRITE | (may_create ? SQLite::OPEN_CREATE : 0)};
  } catch (const SQLite::Exception& error) {
    refuse_file(path, fmt::format("cannot be opened: {}", error.what()));
  }
}

std::string condition_for(const Store::Key& key) {
  std::string condition = "1";
  for (const std::string& column : key.columns) condition += fmt::format(" AND {} = ?", column);
  return condition;
}

}  // namespace

void track_checksum(SQLite::Database& database, std::uint64_t& checksum) {
  database.createFunction("count_row", -1, false, &checksum, count_row);
  // Without this, the rows that INSERT OR REPLACE deletes would fire no trigger.
  database.exec("PRAGMA recursive_triggers = ON");
  database.exec(
      "SELECT count(count_row(1, name, sql)) FROM sqlite_master WHERE type = 'table' AND name NOT GLOB "
      "'sqlite_*'");
  // A store is untrusted, so only plain names are put into SQL. Others still alter the checksum through the
  // schema.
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

Store::Store(fs::path path, const Json& job, const Schema& schema, OnWait on_wait)
    : path_(std::move(path)),
      job_(job.empty() ? "" : job.dump(-1, ' ', false, Json::error_handler_t::replace)),
      on_wait_(std::move(on_wait)),
      database_(connect(path_, !schema.sql.empty())) {
  sqlite3_busy_handler(
      database_.getHandle(),
      [](void* store, int attempts) { return static_cast<Store*>(store)->keeps_waiting(attempts) ? 1 : 0; },
      this);
  try {
    open(schema);
  } catch (const SQLite::Exception& error) {
    fail(error);
  }
}

void Store::open(const Schema& schema) {
  const bool is_empty = number("SELECT count(*) FROM sqlite_master") == 0;
  const Index version = number("PRAGMA user_version");
  const bool is_new = is_empty && version == 0;
  if (!is_new) {
    if (number("PRAGMA application_id") != kApplicationId) refuse("is not a store of snmf's");
    if (version < 1 || version > kStoreVersion) {
      refuse_file(path_, fmt::format("has format version {}, and this snmf reads up to {}; use a newer one",
                                     version, kStoreVersion));
    }
    if (database_.execAndGet("PRAGMA integrity_check(1)").getString() != "ok")
      refuse("is damaged (its pages do not fit together)");
  }
  if ((!is_new || schema.sql.empty()) && !database_.tableExists(schema.main_table))
    refuse("is damaged, or is of another kind of job");
  // A migration takes effect only at the first commit, so a store that is refused stays unchanged.
  if (version < kStoreVersion && !schema.sql.empty()) {
    begin();
    database_.exec(
        fmt::format("{}; CREATE TABLE {} (job TEXT, checksum INTEGER); PRAGMA application_id = {}; PRAGMA "
                    "user_version = {}",
                    schema.sql, kIdentityTable, kApplicationId, kStoreVersion));
  }
  track_checksum(database_, checksum_);
  if (version == kStoreVersion) check_identity();
  if (!is_new && version < OutputFolder::store_version_in(path_.parent_path()))
    refuse("is the store of another job");
}

void Store::check_identity() {
  const std::string count = fmt::format("SELECT count(*) FROM {} WHERE ", kIdentityTable);
  if (number(count + "checksum = ?", with(static_cast<Index>(checksum_))) != 1)
    refuse("is damaged, or was changed by another program (its checksum is wrong)");
  if (!job_.empty() && number(count + "job = ?", with(job_)) != 1) refuse("is the store of another job");
}

/// Another program, such as the sqlite3 shell, may be reading the store while the job runs.
bool Store::keeps_waiting(int attempts) {
  constexpr auto kPause = 50ms;
  constexpr auto kBrief = 1s;
  const auto waited = attempts * kPause;
  try {
    if (waited >= kBrief &&
        !on_wait_(
            waited > kBrief
                ? ""
                : fmt::format(
                      "note: waiting for another program to let go of {}; end its transaction, or close it\n",
                      path_.string())))
      throw Interrupted();
  } catch (...) {
    interruption_ = std::current_exception();
  }
  if (interruption_ || waited >= 10min) return false;
  std::this_thread::sleep_for(kPause);
  return true;
}

void Store::refuse(std::string_view fault) const {
  refuse_file(path_, fmt::format("{}; restore it, or delete it to start the job again", fault));
}

void Store::fail(const SQLite::Exception& error) const {
  const int status = error.getErrorCode();
  if (interruption_) std::rethrow_exception(interruption_);
  // Our SQL gives SQLITE_ERROR only on a foreign schema. A damaged header may also make the store read-only.
  if ((status == SQLITE_READONLY && access(path_.c_str(), W_OK) == 0) || status == SQLITE_NOTADB ||
      status == SQLITE_CORRUPT || status == SQLITE_ERROR)
    refuse(fmt::format("is damaged ({})", brief(error.what())));
  const int system_cause = status == SQLITE_IOERR ? sqlite3_system_errno(database_.getHandle()) : 0;
  throw std::runtime_error(
      fmt::format("cannot write {}: {}. What was saved is safe, and the same command goes on from there",
                  path_.string(), system_cause != 0 ? std::strerror(system_cause) : error.what()));
}

void Store::query(const std::string& sql, const Action& bind, const Action& on_row) {
  try {
    Statement& statement = statements_.try_emplace(sql, database_, sql).first->second;
    statement.tryReset();
    bind(statement);
    while (statement.executeStep()) on_row(statement);
    statement.clearBindings();
  } catch (const SQLite::Exception& error) {
    fail(error);
  }
}

Index Store::number(const std::string& sql, const Action& bind) {
  Index value = 0;
  query(sql, bind, [&](Statement& row) { value = row.getColumn(0).getInt64(); });
  return value;
}

void Store::begin() {
  try {
    if (!transaction_)
      transaction_ = std::make_unique<SQLite::Transaction>(database_, SQLite::TransactionBehavior::IMMEDIATE);
  } catch (const SQLite::Exception& error) {
    fail(error);
  }
}

void Store::change(const std::string& sql, const Action& bind) {
  begin();
  query(sql, bind, {});
}

void Store::change_tables(const std::string& sql) {
  begin();
  try {
    // The checksum's triggers name each column, so they are made again.
    for (const std::string& trigger :
         texts_from(database_, "SELECT name FROM sqlite_temp_master WHERE type = 'trigger'"))
      database_.exec("DROP TRIGGER temp." + trigger);
    database_.exec(sql);
    checksum_ = 0;
    track_checksum(database_, checksum_);
  } catch (const SQLite::Exception& error) {
    fail(error);
  }
}

void Store::commit() {
  if (!transaction_) return;
  InputWatch::require_unchanged();
  change(fmt::format("INSERT OR REPLACE INTO {} (rowid, job, checksum) VALUES (1, ?, ?)", kIdentityTable),
         with(job_, static_cast<Index>(checksum_)));
  try {
    transaction_->commit();
  } catch (const SQLite::Exception& error) {
    fail(error);
  }
  transaction_.reset();
}

void Store::compact() {
  const Phase phase("compact_store");
  constexpr Index kLeastFreePages = 256;
  const Index free_pages = number("PRAGMA freelist_count");
  if (free_pages < kLeastFreePages || 8 * free_pages < number("PRAGMA page_count")) return;
  // If there is no room for the copy that this makes, the store stays as it is.
  database_.tryExec("VACUUM");
  if (interruption_) std::rethrow_exception(interruption_);
}

void Store::put_bytes(const Key& key, std::string_view bytes) {
  change(fmt::format("DELETE FROM {} WHERE {}", key.table, condition_for(key)), key.bind);
  std::string places;
  for (std::size_t i = 0; i < key.columns.size(); ++i) places += "?, ";
  for (std::size_t start = 0; start < bytes.size(); start += kPartBytes) {
    change(fmt::format("INSERT INTO {} VALUES ({}:part, :bytes)", key.table, places), [&](Statement& insert) {
      const std::string_view part = bytes.substr(start, kPartBytes);
      key.bind(insert);
      insert.bind(":part", static_cast<Index>(start / kPartBytes));
      insert.bindNoCopy(":bytes", part.data(), static_cast<int>(part.size()));
    });
  }
}

std::string Store::get_bytes(const Key& key) {
  std::string bytes;
  query(fmt::format("SELECT bytes FROM {} WHERE {} ORDER BY part", key.table, condition_for(key)), key.bind,
        [&](Statement& row) { bytes += row.getColumn(0).getString(); });
  return bytes;
}

}  // namespace snmf
