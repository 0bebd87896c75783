#include "host/results/study_store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/engine/codec.hpp"
#include "host/io/arrays/npy.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

using Statement = Store::Statement;

/// The user's planted factors are kept once, as the evidence of this cell.
constexpr Index kCellOfGivenFactors = -1;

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

/// Restarts cannot be removed from a tally, so a study that wants fewer than a block holds keeps its own
/// tally beside that one, under -1 - block.
Index place_of_block(Store& store, Index cell, Index instance, Index block, Index restarts) {
  const Index held = store.number("SELECT restarts FROM blocks WHERE cell = ? AND instance = ? AND block = ?",
                                  Store::with(cell, instance, block));
  return held <= restarts - block ? block : -1 - block;
}

Store::Key witness_key(Index cell, Index instance, const std::string& name) {
  return {"witnesses", {"cell", "instance", "name"}, Store::with(cell, instance, name)};
}

void bind_json(Statement& statement, int place, const Json& value) {
  if (value.is_string()) return statement.bind(place, value.get<std::string>());
  if (value.is_boolean()) return statement.bind(place, value.dump());
  if (value.is_number_integer()) return statement.bind(place, value.get<Index>());
  value.is_null() ? statement.bind(place) : statement.bind(place, value.get<double>());
}

/// SQLite has no booleans, so those are kept as the words true and false.
Json as_json(const SQLite::Column& column) {
  if (column.isText() && (column.getString() == "true" || column.getString() == "false"))
    return column.getString() == "true";
  if (column.isText()) return column.getString();
  if (column.isInteger()) return column.getInt64();
  return column.isFloat() ? Json(column.getDouble()) : Json();
}

/// Equal for equal settings, however their numbers were written.
std::string text_of_values(Json settings) {
  for (Json& value : settings) value = value.is_number() ? Json(value.get<double>()) : value;
  return nlohmann::json(settings).dump();
}

}  // namespace

Json with_later_keys(Json settings, bool as_lists) {
  const Json generator = settings.value("generator", Json());
  const bool is_planted = !(as_lists && generator.is_array() ? generator.front() : generator).is_null();
  const Json later{{"planted_zeros_w", nullptr},
                   {"planted_zeros_h", nullptr},
                   {"correlation", is_planted ? Json(0) : Json()},
                   {"noise_kind", is_planted ? Json("gaussian") : Json()},
                   {"init", "random"},
                   {"momentum", "off"},
                   {"loss", "frobenius"},
                   {"beta", nullptr},
                   {"huber_delta", nullptr},
                   {"l1_w", nullptr},
                   {"l1_h", nullptr},
                   {"l2_w", nullptr},
                   {"l2_h", nullptr}};
  for (const auto& [key, value] : later.items()) {
    if (!settings.contains(key)) settings[key] = as_lists ? Json::array({value}) : value;
  }
  return settings;
}

std::vector<std::string> StudyStore::finding_columns() {
  std::vector<std::string> names;
  const Finding any;
  for_each_column(any, [&](const char* name, const auto&) { names.emplace_back(name); });
  return names;
}

StudyStore::StudyStore(OutputFolder& folder, const Study& study, const std::vector<Json>& cell_settings,
                       Device device, Store::OnWait on_wait)
    : store_(folder.claim_store(), folder.job(), {"witnesses", tables()}, std::move(on_wait)),
      restarts_(study.restarts) {
  add_later_columns();
  store_.change("INSERT INTO device SELECT ? WHERE NOT EXISTS (SELECT 1 FROM device)",
                Store::with(device == Device::kCuda ? 1 : 0));
  number_cells(study, cell_settings);
  if (study.given) keep_given_factors(study);
  forget_findings_unless_by(study.cells.front().options.rival);
  store_.commit();
}

/// An earlier release's table of instances has only the first of the columns.
void StudyStore::add_later_columns() {
  const std::vector<std::string> columns = finding_columns();
  std::string additions;
  for (Index place = store_.number("SELECT count(*) FROM pragma_table_info('instances')");
       place < std::ssize(columns); ++place)
    additions += fmt::format("ALTER TABLE instances ADD COLUMN {};", columns[place]);
  if (!additions.empty()) store_.change_tables(additions);
}

/// A stored cell keeps its number, and new ones follow.
void StudyStore::number_cells(const Study& study, const std::vector<Json>& cell_settings) {
  // Two points of a grid can come to the same settings.
  std::multimap<std::string, std::pair<Index, Index>> stored;
  Index next = 0;
  store_.query("SELECT cell, settings, block_size FROM cells ORDER BY cell", Store::with(),
               [&](Statement& row) {
                 const Json settings = Json::parse(row.getColumn(1).getString(), nullptr, false);
                 if (!settings.is_object() || row.getColumn(2).getInt64() <= 0)
                   store_.refuse("is damaged (a cell cannot be read)");
                 stored.emplace(text_of_values(with_later_keys(settings)),
                                std::pair(row.getColumn(0).getInt64(), row.getColumn(2).getInt64()));
                 next = row.getColumn(0).getInt64() + 1;
               });
  for (std::size_t cell = 0; cell < study.cells.size(); ++cell) {
    const auto [first, end] = stored.equal_range(text_of_values(with_later_keys(cell_settings[cell])));
    const bool is_new = first == end;
    const auto [number, block_size] =
        is_new ? std::pair(next++, restarts_per_block(study.cells[cell])) : stored.extract(first).mapped();
    if (is_new)
      store_.change("INSERT INTO cells VALUES (?, ?, ?)",
                    Store::with(number, cell_settings[cell].dump(), block_size));
    numbers_.push_back(number);
    block_sizes_.push_back(block_size);
  }
}

void StudyStore::keep_given_factors(const Study& study) {
  const Index kept = store_.number("SELECT count(DISTINCT instance) FROM witnesses WHERE cell = ?",
                                   Store::with(kCellOfGivenFactors));
  for (Index instance = kept; instance < study.instances; ++instance)
    store_.put_bytes(witness_key(kCellOfGivenFactors, instance, "given"), to_bytes((*study.given)(instance)));
}

/// Marks findings made by other rules to be judged again, keeping their restarts. The mark is a count of -1 -
/// restarts. Stores of 0.1.0 record no thresholds.
void StudyStore::forget_findings_unless_by(const RivalThresholds& rival) {
  const std::string rules =
      fmt::format("certificates, symmetries, sparseness test, rival_t {}, rival_loss {}, rival_cosine {}",
                  rival.t, rival.loss, rival.cosine);
  if (store_.number("SELECT count(*) FROM rules WHERE rules = ?", Store::with(rules)) > 0) return;
  store_.change("UPDATE instances SET restarts = -1 - abs(restarts + (restarts < 0))");
  store_.change("DELETE FROM rules");
  store_.change("INSERT INTO rules VALUES (?)", Store::with(rules));
}

Device StudyStore::device() {
  return store_.number("SELECT is_cuda FROM device") == 1 ? Device::kCuda : Device::kCpu;
}

Index StudyStore::place_of(Index cell, Index instance, Index block) {
  return place_of_block(store_, number_of(cell), instance, block, restarts_);
}

Index StudyStore::restarts_in_block(Index cell, Index instance, Index block) {
  return store_.number("SELECT restarts FROM blocks WHERE cell = ? AND instance = ? AND block = ?",
                       Store::with(number_of(cell), instance, place_of(cell, instance, block)));
}

Index StudyStore::restarts_judged(Index cell, Index instance) {
  return store_.number("SELECT max(restarts + 1, 0) FROM instances WHERE cell = ? AND instance = ?",
                       Store::with(number_of(cell), instance)) -
         1;
}

Index StudyStore::judged_directly(Index cell, Index instances) {
  return store_.number("SELECT count(*) FROM instances WHERE cell = ? AND instance < ? AND restarts = 0",
                       Store::with(number_of(cell), instances));
}

std::string StudyStore::tally(Index cell, Index instance, Index block) {
  return store_.get_bytes(tally_key(number_of(cell), instance, place_of(cell, instance, block)));
}

void StudyStore::for_each_block(const std::function<void(Index, Index, Index, Index)>& f) {
  for (Index cell = 0; cell < std::ssize(numbers_); ++cell) {
    store_.query("SELECT instance, block, restarts FROM blocks WHERE cell = ?", Store::with(number_of(cell)),
                 [&](Statement& row) {
                   const Index instance = row.getColumn(0).getInt64();
                   const Index place = row.getColumn(1).getInt64();
                   const Index block = std::max(place, -1 - place);
                   if (place == place_of(cell, instance, block))
                     f(cell, instance, block, row.getColumn(2).getInt64());
                 });
  }
}

void StudyStore::add(const UnitResult& result) {
  const Unit& unit = result.unit;
  for (Index i = 0; !unit.merges() && i < std::ssize(unit.tallies); ++i) {
    const Index instance = unit.first_instance + i;
    const Index place = place_of(unit.cell, instance, unit.block);
    store_.change("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)",
                  Store::with(number_of(unit.cell), instance, place, unit.until));
    store_.put_bytes(tally_key(number_of(unit.cell), instance, place), unit.tallies[i]);
  }
  for (const Finding& finding : result.findings) add(finding);
  store_.change("UPDATE seconds SET solve = solve + ?, analysis = analysis + ?",
                Store::with(result.solve_seconds, result.analysis_seconds));
}

void StudyStore::add(Finding finding) {
  finding.cell = number_of(finding.cell);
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
               Store::with(number_of(cell), instances), [&](Statement& row) {
                 int place = 0;
                 for_each_column(finding, [&]<class Field>(const char*, Field& field) {
                   field = field_from<Field>(as_json(row.getColumn(place++)));
                 });
                 f(finding);
               });
}

StoredInstance stored_instance(const std::filesystem::path& folder, Index cell, Index instance) {
  const Json job = OutputFolder::job_in(folder);
  if (job.value("job", Json("study")) != "study")
    throw InputError(
        "that folder is not a study's; a fit's witness is in its witness_W.npy and witness_H.npy");
  Store store(folder / kStoreName, job, {"witnesses", ""}, [](const std::string&) { return true; });
  StoredInstance stored;
  Index block_size = 0;
  store.query(
      "SELECT settings, block_size, abs(restarts + (restarts < 0)) FROM cells JOIN instances USING (cell) "
      "WHERE cell = ? AND instance = ?",
      Store::with(cell, instance), [&](Statement& row) {
        stored.settings = Json::parse(row.getColumn(0).getString(), nullptr, false);
        block_size = row.getColumn(1).getInt64();
        stored.restarts = row.getColumn(2).getInt64();
      });
  if (!stored.settings.is_object() || block_size <= 0) {
    throw InputError(fmt::format(
        "the study has no witness or verdict for cell {}, instance {}; instances.csv lists those that it has",
        cell, instance));
  }
  stored.device = store.number("SELECT is_cuda FROM device") == 1 ? Device::kCuda : Device::kCpu;
  if (stored.restarts > 0) {
    stored.tally = tally_of_blocks(stored.restarts, block_size, [&](Index block) {
      return store.get_bytes(
          tally_key(cell, instance, place_of_block(store, cell, instance, block, stored.restarts)));
    });
  }
  if (const std::string bytes = store.get_bytes(witness_key(kCellOfGivenFactors, instance, "given"));
      !bytes.empty())
    stored.given = from_bytes<Factors>(bytes);
  // Only these names, as they become file names and a store may come from anywhere.
  for (const std::string name : {"X", "W", "H", "witness_W", "witness_H", "mixing"}) {
    std::string bytes = store.get_bytes(witness_key(cell, instance, name));
    if (!bytes.empty()) stored.evidence[name] = std::move(bytes);
  }
  return stored;
}

}  // namespace snmf
