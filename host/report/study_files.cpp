#include "host/report/study_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/report/shares.hpp"
#include "host/results/verdict_files.hpp"

namespace snmf {
namespace {

/// All text in these tables is snmf's own.
std::string csv_field(const Json& value) {
  if (value.is_null()) return "";
  if (!value.is_string()) return value.dump();
  const auto& text = value.get_ref<const std::string&>();
  return text.find(',') == std::string::npos ? text : '"' + text + '"';
}

std::string csv_line(const Json& row, bool of_keys) {
  std::vector<std::string> fields;
  for (const auto& [key, value] : row.items()) fields.push_back(of_keys ? key : csv_field(value));
  return fmt::format("{}\n", fmt::join(fields, ","));
}

struct Tally {
  VerdictCounts verdicts{};
  Index pass_local_test = 0;
  std::optional<Index> recovered;
  /// Sums over the instances, by column.
  Json sums = Json::object();

  void add(const Json& finding, double recovery_tolerance) {
    verdicts.add(finding);
    pass_local_test += finding["local_test"] == name_of(LocalTest::kPassed) ? 1 : 0;
    if (const Json& distance = finding["distance_to_planted"]; !distance.is_null()) {
      recovered = recovered.value_or(0) + (distance.get<double>() <= recovery_tolerance ? 1 : 0);
    }
    for (const char* key : {"agreeing", "rival", "worse", "unconverged", "unexamined", "failed", "recovered",
                            "relative_error", "mean_iterations"}) {
      sums[key] = finding[key].is_null() ? Json() : Json(sums.value(key, 0.0) + finding[key].get<double>());
    }
  }
};

Json cell_row(const Study& study, Index cell, const Tally& tally) {
  const Json& settings = study.cells[cell].settings;
  Json row{{"cell", cell}};
  row.update(settings);
  row["sparseness"] = settings[settings["sparseness_h"].is_null() ? "sparseness_w" : "sparseness_h"];
  row["instances"] = study.instances;
  row["restarts"] = study.restarts;
  const auto add_share = [&](const std::string& name, std::optional<Index> count) {
    const Share share(count.value_or(0), study.instances);
    row["share_" + name] = count ? Json(share.value) : Json();
    row["share_" + name + "_low"] = count ? Json(share.low) : Json();
    row["share_" + name + "_high"] = count ? Json(share.high) : Json();
  };
  for (std::size_t i = 0; i < kVerdictNames.size(); ++i)
    add_share(kVerdictNames.at(i), tally.verdicts.of(static_cast<Uniqueness>(i)));
  add_share("local_test_passed", tally.pass_local_test);
  add_share("recovered", tally.recovered);
  for (const auto& [key, sum] : tally.sums.items()) {
    const bool is_count = key != "relative_error" && key != "mean_iterations";
    const double whole = Shape{study.instances, is_count ? study.restarts : 1}.cells();
    const std::string name =
        is_count ? "restarts_" + key : (key == "relative_error" ? "mean_relative_error" : key);
    row[name] = sum.is_null() ? Json() : Json(sum.get<double>() / whole);
  }
  for (const ScopedVerdict& each : kScopedVerdicts) {
    if (each.has_scope())
      add_share(fmt::format("{}_{}", name_of(each.uniqueness), name_of(each.scope)),
                tally.verdicts.of(each.uniqueness, each.scope));
  }
  return row;
}

Content instances_csv(const Study& study, StudyStore& store) {
  return Content([&](const Content::Sink& sink) {
    sink(fmt::format("{}\n", fmt::join(StudyStore::finding_columns(), ",")));
    for (Index cell = 0; cell < std::ssize(study.cells); ++cell) {
      store.for_each_finding(cell, study.instances,
                             [&](const Json& finding) { sink(csv_line(finding, false)); });
    }
  });
}

}  // namespace

std::vector<std::string> study_names() {
  return with_common_names({"cells.csv", "instances.csv", "phase_map.svg", kStoreName});
}

StudyFiles study_files(const Study& study, const Json& config, StudyStore& store, Json summary) {
  StudyFiles result;
  std::vector<VerdictCounts> by_cell;
  std::string cells_csv;
  for (Index cell = 0; cell < std::ssize(study.cells); ++cell) {
    Tally tally;
    store.for_each_finding(cell, study.instances, [&](const Json& finding) {
      tally.add(finding, study.recovery_tolerance);
      result.verdicts.add(finding);
    });
    const Json row = cell_row(study, cell, tally);
    if (cell == 0) cells_csv = csv_line(row, true);
    cells_csv += csv_line(row, false);
    by_cell.push_back(tally.verdicts);
  }
  summary.update({{"cells", study.cells.size()},
                  {"instances", study.instances},
                  {"restarts", study.restarts},
                  {"seed", config["seed"]}});
  for (std::size_t i = 0; i < kVerdictNames.size(); ++i)
    summary["verdicts"][kVerdictNames.at(i)] = result.verdicts.of(static_cast<Uniqueness>(i));
  for (const ScopedVerdict& each : kScopedVerdicts) {
    if (each.has_scope())
      summary["verdicts_by_scope"][name_of(each.uniqueness)][name_of(each.scope)] =
          result.verdicts.of(each.uniqueness, each.scope);
  }
  const StudyStore::Seconds seconds = store.seconds();
  summary["solve_seconds"] = seconds.solve;
  summary["analysis_seconds"] = seconds.analysis;
  summary["tolerances"] = verdict_summary({})["tolerances"];
  result.files = job_files(config, summary);
  result.files["cells.csv"] = cells_csv;
  result.files["instances.csv"] = instances_csv(study, store);
  if (auto figure = phase_map_svg(study, config["grid"], by_cell))
    result.files["phase_map.svg"] = std::move(*figure);
  return result;
}

}  // namespace snmf
