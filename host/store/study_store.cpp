#include "host/store/study_store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "snmf/errors.hpp"

namespace snmf {
namespace {

using Row = Database::Row;

std::string tables() {
  return fmt::format(R"(
    CREATE TABLE cells (cell INTEGER PRIMARY KEY, settings TEXT, block_size INTEGER);
    CREATE TABLE blocks (cell, instance, block, restarts, PRIMARY KEY (cell, instance, block)) WITHOUT ROWID;
    CREATE TABLE censuses (cell, instance, block, part, bytes, PRIMARY KEY (cell, instance, block, part));
    CREATE TABLE instances ({}, PRIMARY KEY (cell, instance)) WITHOUT ROWID;
    CREATE TABLE witnesses (cell, instance, name, part, bytes, PRIMARY KEY (cell, instance, name, part));
    CREATE TABLE device (is_cuda INTEGER);
    CREATE TABLE seconds (solve REAL, analysis REAL);
    INSERT INTO seconds VALUES (0, 0);)",
                     fmt::join(StudyStore::finding_columns(), ", "));
}

constexpr const char* kBlockKey = "cell = ? AND instance = ? AND block = ?";

Database::Value as_value(const Json& json) {
  if (json.is_string()) return std::string_view(json.get_ref<const std::string&>());
  if (json.is_number_integer()) return json.get<Index>();
  return json.is_null() ? Database::Value() : json.get<double>();
}

struct AsJson {
  Json operator()(Database::Blob /*blob*/) const { return nullptr; }
  template <class Value>
  Json operator()(Value value) const {
    return value;
  }
};

}  // namespace

std::vector<std::string> StudyStore::finding_columns() {
  return {"cell",
          "instance",
          "verdict",
          "verdict_scope",
          "relative_error",
          "numerical_rank",
          "local_test",
          "witness_distance",
          "classes",
          "lowest_stability",
          "best_restart_error",
          "distance_to_planted",
          "restarts",
          "agreeing",
          "rival",
          "worse",
          "unconverged",
          "unexamined",
          "failed",
          "recovered",
          "mean_iterations",
          "reason"};
}

StudyStore::StudyStore(const std::filesystem::path& path, const Study& study, Device device)
    : database_(path, tables()) {
  database_.change("INSERT INTO device SELECT ? WHERE NOT EXISTS (SELECT 1 FROM device)",
                   {Index{device == Device::kCuda ? 1 : 0}});
  for (Index cell = 0; cell < std::ssize(study.cells); ++cell) {
    const std::string settings = study.cells[cell].settings.dump();
    database_.change("INSERT OR IGNORE INTO cells VALUES (?, ?, ?)",
                     {cell, settings, restarts_per_block(study.cells[cell])});
    block_sizes_.push_back(number("SELECT block_size FROM cells WHERE cell = ?", {cell}));
  }
  forget_findings_unless_by(study.cells.front().options.rival);
  commit();
}

/// Their restarts stay, and are judged again. Stores of 0.1.0 name no rules.
void StudyStore::forget_findings_unless_by(const RivalThresholds& rival) {
  const std::string rules =
      fmt::format("rival_t {}, rival_loss {}, rival_cosine {}", rival.t, rival.loss, rival.cosine);
  database_.change("CREATE TABLE IF NOT EXISTS rules (rules TEXT)", {});
  if (number("SELECT count(*) FROM rules WHERE rules = ?", {rules}) > 0) return;
  database_.change("UPDATE instances SET restarts = 0", {});
  database_.change("DELETE FROM rules", {});
  database_.change("INSERT INTO rules VALUES (?)", {rules});
}

Index StudyStore::number(const std::string& sql, const Row& parameters) {
  Index value = 0;
  database_.query(sql, parameters, [&](const Row& row) { value = std::get<Index>(row[0]); });
  return value;
}

Device StudyStore::device() {
  return number("SELECT is_cuda FROM device", {}) == 1 ? Device::kCuda : Device::kCpu;
}

Index StudyStore::restarts_in_block(Index cell, Index instance, Index block) {
  return number(fmt::format("SELECT restarts FROM blocks WHERE {}", kBlockKey), {cell, instance, block});
}

Index StudyStore::restarts_judged(Index cell, Index instance) {
  return number("SELECT restarts FROM instances WHERE cell = ? AND instance = ?", {cell, instance});
}

std::string StudyStore::census(Index cell, Index instance, Index block) {
  return database_.get_bytes("censuses", kBlockKey, {cell, instance, block});
}

void StudyStore::for_each_block(const std::function<void(Index, Index, Index, Index)>& f) {
  database_.query("SELECT * FROM blocks", {}, [&](const Row& row) {
    f(std::get<Index>(row[0]), std::get<Index>(row[1]), std::get<Index>(row[2]), std::get<Index>(row[3]));
  });
}

void StudyStore::add(const UnitResult& result) {
  const Unit& unit = result.unit;
  for (Index i = 0; i < std::ssize(unit.censuses); ++i) {
    const Index instance = unit.first_instance + i;
    database_.change("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)",
                     {unit.cell, instance, unit.block, unit.until});
    database_.put_bytes("censuses", kBlockKey, {unit.cell, instance, unit.block}, unit.censuses[i]);
  }
  for (const Finding& finding : result.findings) add(finding);
  database_.change("UPDATE seconds SET solve = solve + ?, analysis = analysis + ?",
                   {result.solve_seconds, result.analysis_seconds});
}

void StudyStore::add(const Finding& finding) {
  Row row;
  for (const std::string& name : finding_columns()) row.push_back(as_value(finding.row.at(name)));
  database_.change(fmt::format("INSERT OR REPLACE INTO instances VALUES ({})",
                               fmt::join(std::vector(row.size(), '?'), ", ")),
                   row);
  database_.change("DELETE FROM witnesses WHERE cell = ? AND instance = ?", {row[0], row[1]});
  for (const auto& [name, bytes] : finding.evidence) {
    database_.put_bytes("witnesses", "cell = ? AND instance = ? AND name = ?", {row[0], row[1], name}, bytes);
  }
}

StudyStore::Seconds StudyStore::seconds() {
  Seconds total;
  database_.query("SELECT solve, analysis FROM seconds", {}, [&](const Row& row) {
    total = {std::get<double>(row[0]), std::get<double>(row[1])};
  });
  return total;
}

void StudyStore::for_each_finding(Index cell, Index instances, const std::function<void(const Json&)>& f) {
  const std::vector<std::string> names = finding_columns();
  Json finding;
  database_.query("SELECT * FROM instances WHERE cell = ? AND instance < ? ORDER BY instance",
                  {cell, instances}, [&](const Row& row) {
                    for (std::size_t i = 0; i < names.size(); ++i)
                      finding[names[i]] = std::visit(AsJson{}, row[i]);
                    f(finding);
                  });
}

std::map<std::string, std::string> stored_evidence(const std::filesystem::path& store, Index cell,
                                                   Index instance) {
  Database database(store);
  bool is_a_study = false;
  database.query("SELECT 1 FROM sqlite_master WHERE name = 'witnesses'", {},
                 [&](const Row&) { is_a_study = true; });
  if (!is_a_study)
    throw InputError(
        "that folder is not a study's; a fit's witness is in its witness_W.npy and witness_H.npy");
  std::map<std::string, std::string> files;
  // Only these names, as they become file names and a store may come from anywhere.
  for (const std::string name : {"X", "W", "H", "witness_W", "witness_H"}) {
    std::string bytes =
        database.get_bytes("witnesses", "cell = ? AND instance = ? AND name = ?", {cell, instance, name});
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
