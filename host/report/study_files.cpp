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

/// Sums over a cell's instances.
struct CellTotals {
  VerdictCounts verdicts{};
  Index pass_local_test = 0;
  /// Instances whose best restart found the planted factors, and all the restarts that did.
  std::optional<Index> recovered;
  std::optional<Index> restarts_recovered;
  /// By the names of RestartCounts, in their order.
  std::vector<std::pair<std::string, Index>> restarts;
  double relative_error = 0;
  double mean_iterations = 0;

  void add(const Finding& finding, double recovery_tolerance) {
    verdicts.add(finding.uniqueness, finding.scope);
    pass_local_test += finding.local_test == LocalTest::kPassed ? 1 : 0;
    if (finding.distance_to_planted)
      recovered = recovered.value_or(0) + (*finding.distance_to_planted <= recovery_tolerance ? 1 : 0);
    if (finding.recovered) restarts_recovered = restarts_recovered.value_or(0) + *finding.recovered;
    std::size_t place = 0;
    for_each_count(finding.counts, [&](const char* name, Index count) {
      if (place == restarts.size()) restarts.emplace_back(name, 0);
      restarts[place++].second += count;
    });
    relative_error += finding.relative_error;
    mean_iterations += finding.mean_iterations;
  }
};

Json cell_row(const Study& study, Index cell, const Json& settings, const CellTotals& totals) {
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
    add_share(kVerdictNames.at(i), totals.verdicts.of(static_cast<Uniqueness>(i)));
  add_share("local_test_passed", totals.pass_local_test);
  add_share("recovered", totals.recovered);
  const auto of_all_restarts = [&](Index count) {
    return static_cast<double>(count) / Shape{study.instances, study.restarts}.cells();
  };
  for (const auto& [name, count] : totals.restarts) row["restarts_" + name] = of_all_restarts(count);
  row["restarts_recovered"] =
      totals.restarts_recovered ? Json(of_all_restarts(*totals.restarts_recovered)) : Json();
  row["mean_relative_error"] = json_of(totals.relative_error / static_cast<double>(study.instances));
  row["mean_iterations"] = totals.mean_iterations / static_cast<double>(study.instances);
  for (const ScopedVerdict& each : kScopedVerdicts) {
    if (each.has_scope())
      add_share(fmt::format("{}_{}", name_of(each.uniqueness), name_of(each.scope)),
                totals.verdicts.of(each.uniqueness, each.scope));
  }
  return row;
}

Content instances_csv(const Study& study, StudyStore& store) {
  return Content([&](const Content::Sink& sink) {
    sink(fmt::format("{}\n", fmt::join(StudyStore::finding_columns(), ",")));
    for (Index cell = 0; cell < std::ssize(study.cells); ++cell) {
      store.for_each_finding(cell, study.instances, [&](const Finding& finding) {
        std::vector<std::string> fields;
        for_each_column(finding,
                        [&](const char*, const auto& field) { fields.push_back(csv_field(json_of(field))); });
        sink(fmt::format("{}\n", fmt::join(fields, ",")));
      });
    }
  });
}

}  // namespace

std::vector<std::string> study_names() {
  return with_common_names({"cells.csv", "instances.csv", "phase_map.svg", kStoreName});
}

StudyFiles study_files(const Study& study, const std::vector<Json>& cell_settings, const Json& config,
                       StudyStore& store, Json summary) {
  StudyFiles result;
  std::vector<VerdictCounts> by_cell;
  std::string cells_csv;
  for (Index cell = 0; cell < std::ssize(study.cells); ++cell) {
    CellTotals totals;
    store.for_each_finding(cell, study.instances, [&](const Finding& finding) {
      totals.add(finding, study.recovery_tolerance);
      result.verdicts.add(finding.uniqueness, finding.scope);
    });
    const Json row = cell_row(study, cell, cell_settings[cell], totals);
    if (cell == 0) cells_csv = csv_line(row, true);
    cells_csv += csv_line(row, false);
    by_cell.push_back(totals.verdicts);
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
  if (auto figure = phase_map_svg(study, cell_settings, config["grid"], by_cell))
    result.files["phase_map.svg"] = std::move(*figure);
  return result;
}

}  // namespace snmf
