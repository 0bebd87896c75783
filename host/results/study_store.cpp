#include "host/results/study_store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/io/arrays/npy.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

using Statement = Store::Statement;

std::string tables() {
  return fmt::format(R"(
    CREATE TABLE IF NOT EXISTS cells (cell INTEGER PRIMARY KEY, settings TEXT, block_size INTEGER);
    CREATE TABLE IF NOT EXISTS blocks (cell, instance, block, restarts, PRIMARY KEY (cell, instance, block)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS censuses (cell, instance, block, part, bytes, PRIMARY KEY (cell, instance, block, part));
    CREATE TABLE IF NOT EXISTS instances ({}, PRIMARY KEY (cell, instance)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS witnesses (cell, instance, name, part, bytes, PRIMARY KEY (cell, instance, name, part));
    CREATE TABLE IF NOT EXISTS device (is_cuda INTEGER);
    CREATE TABLE IF NOT EXISTS seconds (solve REAL, analysis REAL);
    CREATE TABLE IF NOT EXISTS rules (rules TEXT);
    INSERT INTO seconds SELECT 0, 0 WHERE NOT EXISTS (SELECT 1 FROM seconds))",
                     fmt::join(StudyStore::finding_columns(), ", "));
}

Store::Key tally_key(Index cell, Index instance, Index block) {
  // Tallies are in the table "censuses", a name that existing stores depend on.
  return {"censuses", {"cell", "instance", "block"}, Store::with(cell, instance, block)};
}

Store::Key witness_key(Index cell, Index instance, const std::string& name) {
  return {"witnesses", {"cell", "instance", "name"}, Store::with(cell, instance, name)};
}

void bind_json(Statement& statement, int place, const Json& value) {
  if (value.is_string()) return statement.bind(place, value.get<std::string>());
  if (value.is_number_integer()) return statement.bind(place, value.get<Index>());
  value.is_null() ? statement.bind(place) : statement.bind(place, value.get<double>());
}

Json as_json(const SQLite::Column& column) {
  if (column.isText()) return column.getString();
  if (column.isInteger()) return column.getInt64();
  return column.isFloat() ? Json(column.getDouble()) : Json();
}

}  // namespace

std::vector<std::string> StudyStore::finding_columns() {
  std::vector<std::string> names;
  const Finding any;
  for_each_column(any, [&](const char* name, const auto&) { names.emplace_back(name); });
  return names;
}

StudyStore::StudyStore(OutputFolder& folder, const Study& study, const std::vector<Json>& cell_settings,
                       Device device, Store::OnWait on_wait)
    : store_(folder.claim_store(), folder.job(), {"witnesses", tables()}, std::move(on_wait)) {
  store_.change("INSERT INTO device SELECT ? WHERE NOT EXISTS (SELECT 1 FROM device)",
                Store::with(device == Device::kCuda ? 1 : 0));
  for (Index cell = 0; cell < std::ssize(study.cells); ++cell) {
    const std::string settings = cell_settings[cell].dump();
    store_.change("INSERT OR IGNORE INTO cells VALUES (?, ?, ?)",
                  Store::with(cell, settings, restarts_per_block(study.cells[cell])));
    block_sizes_.push_back(store_.number("SELECT block_size FROM cells WHERE cell = ? AND settings = ?",
                                         Store::with(cell, settings)));
    if (block_sizes_.back() <= 0) store_.refuse("is the store of another study");
  }
  forget_findings_unless_by(study.cells.front().options.rival);
  store_.commit();
}

/// Marks findings made by other rules to be judged again, keeping their restarts. Stores of 0.1.0
/// record no thresholds.
void StudyStore::forget_findings_unless_by(const RivalThresholds& rival) {
  const std::string rules = fmt::format("certificates, rival_t {}, rival_loss {}, rival_cosine {}", rival.t,
                                        rival.loss, rival.cosine);
  if (store_.number("SELECT count(*) FROM rules WHERE rules = ?", Store::with(rules)) > 0) return;
  store_.change("UPDATE instances SET restarts = 0");
  store_.change("DELETE FROM rules");
  store_.change("INSERT INTO rules VALUES (?)", Store::with(rules));
}

Device StudyStore::device() {
  return store_.number("SELECT is_cuda FROM device") == 1 ? Device::kCuda : Device::kCpu;
}

Index StudyStore::restarts_in_block(Index cell, Index instance, Index block) {
  return store_.number("SELECT restarts FROM blocks WHERE cell = ? AND instance = ? AND block = ?",
                       Store::with(cell, instance, block));
}

Index StudyStore::restarts_judged(Index cell, Index instance) {
  return store_.number("SELECT restarts FROM instances WHERE cell = ? AND instance = ?",
                       Store::with(cell, instance));
}

std::string StudyStore::tally(Index cell, Index instance, Index block) {
  return store_.get_bytes(tally_key(cell, instance, block));
}

void StudyStore::for_each_block(const std::function<void(Index, Index, Index, Index)>& f) {
  store_.query("SELECT * FROM blocks", Store::with(), [&](Statement& row) {
    f(row.getColumn(0).getInt64(), row.getColumn(1).getInt64(), row.getColumn(2).getInt64(),
      row.getColumn(3).getInt64());
  });
}

void StudyStore::add(const UnitResult& result) {
  const Unit& unit = result.unit;
  for (Index i = 0; i < std::ssize(unit.tallies); ++i) {
    const Index instance = unit.first_instance + i;
    store_.change("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)",
                  Store::with(unit.cell, instance, unit.block, unit.until));
    store_.put_bytes(tally_key(unit.cell, instance, unit.block), unit.tallies[i]);
  }
  for (const Finding& finding : result.findings) add(finding);
  store_.change("UPDATE seconds SET solve = solve + ?, analysis = analysis + ?",
                Store::with(result.solve_seconds + result.polish_seconds, result.analysis_seconds));
}

void StudyStore::add(const Finding& finding) {
  static const std::string insert = fmt::format("INSERT OR REPLACE INTO instances VALUES ({})",
                                                fmt::join(std::vector(finding_columns().size(), '?'), ", "));
  store_.change(insert, [&](Statement& statement) {
    int place = 0;
    for_each_column(finding,
                    [&](const char*, const auto& field) { bind_json(statement, ++place, json_of(field)); });
  });
  store_.change("DELETE FROM witnesses WHERE cell = ? AND instance = ?",
                Store::with(finding.cell, finding.instance));
  for (const auto& [name, matrix] : finding.evidence)
    store_.put_bytes(witness_key(finding.cell, finding.instance, name), npy_bytes(matrix));
}

StudyStore::Seconds StudyStore::seconds() {
  Seconds total;
  store_.query("SELECT solve, analysis FROM seconds", Store::with(), [&](Statement& row) {
    total = {row.getColumn(0).getDouble(), row.getColumn(1).getDouble()};
  });
  return total;
}

void StudyStore::for_each_finding(Index cell, Index instances, const std::function<void(const Finding&)>& f) {
  Finding finding;
  store_.query("SELECT * FROM instances WHERE cell = ? AND instance < ? ORDER BY instance",
               Store::with(cell, instances), [&](Statement& row) {
                 int place = 0;
                 for_each_column(finding, [&]<class Field>(const char*, Field& field) {
                   field = field_from<Field>(as_json(row.getColumn(place++)));
                 });
                 f(finding);
               });
}

std::map<std::string, std::string> stored_evidence(const std::filesystem::path& folder, Index cell,
                                                   Index instance) {
  const Json job = OutputFolder::job_in(folder);
  if (job.value("job", Json("study")) != "study")
    throw InputError(
        "that folder is not a study's; a fit's witness is in its witness_W.npy and witness_H.npy");
  Store store(folder / kStoreName, job, {"witnesses", ""}, [](const std::string&) { return true; });
  std::map<std::string, std::string> files;
  // Only these names, as they become file names and a store may come from anywhere.
  for (const std::string name : {"X", "W", "H", "witness_W", "witness_H"}) {
    std::string bytes = store.get_bytes(witness_key(cell, instance, name));
    if (!bytes.empty()) files[name] = std::move(bytes);
  }
  if (files.empty()) {
    throw InputError(fmt::format(
        "the study has no witness for cell {}, instance {}; instances.csv shows which are not_unique", cell,
        instance));
  }
  return files;
}

}  // namespace snmf
