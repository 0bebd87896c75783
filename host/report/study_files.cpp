#include "host/report/study_files.hpp"

#include <fmt/format.h>

#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/report/study_figures.hpp"
#include "host/results/verdict_files.hpp"

namespace snmf {
namespace {

Json cell_row(const Study& study, Index number, const Json& settings, const CellTotals& totals) {
  Json row{{"cell", number}};
  row.update(settings);
  row["sparseness"] = settings[settings["sparseness_h"].is_null() ? "sparseness_w" : "sparseness_h"];
  row["instances"] = study.instances;
  row["restarts"] = study.restarts;
  const auto add_share = [&](const std::string& name, std::optional<Share> share) {
    row["share_" + name] = share ? Json(share->value) : Json();
    row["share_" + name + "_low"] = share ? Json(share->low) : Json();
    row["share_" + name + "_high"] = share ? Json(share->high) : Json();
  };
  for (const char* name : kVerdictNames) add_share(name, totals.share_of(name));
  for (const char* name : {"local_test_passed", "recovered"}) add_share(name, totals.share_of(name));
  const auto of_all_restarts = [&](Index count) {
    return json_of(static_cast<double>(count) / Shape{study.instances, study.restarts}.cells());
  };
  for (const auto& [name, count] : totals.restarts) row["restarts_" + name] = of_all_restarts(count);
  const std::optional<Share>& recovered = totals.restarts_recovered;
  row["restarts_recovered"] = recovered ? Json(recovered->value) : Json();
  row["mean_relative_error"] = json_of(totals.best_restart_error.value());
  row["mean_iterations"] = json_of(totals.iterations.value());
  for (const ScopedVerdict& each : kScopedVerdicts) {
    if (each.has_scope())
      add_share(fmt::format("{}_{}", name_of(each.uniqueness), name_of(each.scope)),
                Share(totals.verdicts.of(each.uniqueness, each.scope), study.instances));
  }
  row.update({{"mean_restart_error", json_of(totals.restart_error.value())},
              {"mean_solution_error", json_of(totals.solution_error.value())},
              {"seconds_per_restart", json_of(totals.restart_seconds.value())},
              {"distance_10", json_of(totals.distances[0])},
              {"distance_median", json_of(totals.distances[1])},
              {"distance_90", json_of(totals.distances[2])},
              {"mean_zeros_w", json_of(totals.zeros_w.value())},
              {"mean_zeros_h", json_of(totals.zeros_h.value())}});
  for (const char* name : {"sparseness_rejected", "solver_limited"}) add_share(name, totals.share_of(name));
  row["restarts_recovered_low"] = recovered ? Json(recovered->low) : Json();
  row["restarts_recovered_high"] = recovered ? Json(recovered->high) : Json();
  return row;
}

std::string remark_on_solver(const std::vector<CellTotals>& cells, Index restarts) {
  Index limited = 0;
  Index unconverged = 0;
  for (const CellTotals& cell : cells) {
    if (!cell.is_solver_limited()) continue;
    ++limited;
    unconverged += cell.unconverged;
  }
  if (limited == 0) return "";
  const double share =
      static_cast<double>(unconverged) / Shape{limited * cells.front().instances(), restarts}.cells();
  return fmt::format(
      "in {} of the {} cells, {}, so there the solver, and not the model, decided share_recovered, the "
      "distances "
      "and any inconclusive verdicts; raise {}",
      limited, cells.size(),
      share > 0.5 ? fmt::format("{:.0f}% of the restarts did not converge", 100 * share)
                  : "the restarts often fell short of the best fit",
      share > 0.5 ? "max_iter" : "restarts or max_iter");
}

/// Over the cells whose planted rank is the fitted one.
std::optional<double> share_of_restarts_recovered(const std::vector<CellTotals>& cells) {
  Mean mean;
  for (const CellTotals& cell : cells) {
    if (cell.restarts_recovered) mean.add(cell.restarts_recovered->value);
  }
  return std::isnan(mean.value()) ? std::nullopt : std::optional(mean.value());
}

Content instances_csv(const Study& study, const std::vector<Json>& cell_settings, StudyStore& store) {
  return Content([&](const Content::Sink& sink) {
    Json row;
    for (Index cell = 0; cell < std::ssize(study.cells); ++cell) {
      store.for_each_finding(cell, study.instances, [&](const Finding& finding) {
        const bool is_first = row.empty();
        for_each_column(finding, [&](const char* name, const auto& field) { row[name] = json_of(field); });
        if (finding.instance == 0) row.update(cell_settings[cell]);
        if (is_first) sink(csv_line(row, true));
        sink(csv_line(row, false));
      });
    }
  });
}

}  // namespace

std::vector<std::string> study_names(const Json& grid) {
  std::vector<std::string> names = figure_names(grid);
  names.insert(names.end(), {"cells.csv", "instances.csv", kStoreName});
  return with_common_names(std::move(names));
}

std::string describe_recovery(double share, double tolerance) {
  return fmt::format("{:.1f}% of the restarts recovered the planted factors, to within a distance of {:g}",
                     100 * share, tolerance);
}

StudyFiles study_files(const Study& study, const std::vector<Json>& cell_settings, const Json& config,
                       StudyStore& store, Json summary) {
  StudyFiles result;
  std::vector<CellTotals> cells;
  std::string cells_csv;
  for (Index cell = 0; cell < std::ssize(study.cells); ++cell) {
    const CellTotals& totals = cells.emplace_back(
        [&](const auto& f) { store.for_each_finding(cell, study.instances, f); }, study.recovery_tolerance);
    result.verdicts.add(totals.verdicts);
    result.rejected += totals.rejected;
    result.set_apart += totals.set_apart();
    Json row = cell_row(study, store.number_of(cell), cell_settings[cell], totals);
    if (study.cells[cell].missing > 0) row["shrinkage"] = study.cells[cell].options.shrinkage.value_or(0);
    if (cell == 0) cells_csv = csv_line(row, true);
    cells_csv += csv_line(row, false);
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
  summary["sparseness_rejected"] = result.rejected;
  result.restarts_recovered = share_of_restarts_recovered(cells);
  summary["restarts_recovered"] = json_of(result.restarts_recovered);
  result.solver_remark = remark_on_solver(cells, study.restarts);
  summary["solver_remark"] = result.solver_remark.empty() ? Json() : Json(result.solver_remark);
  const StudyStore::Seconds seconds = store.seconds();
  summary["solve_seconds"] = seconds.solve;
  summary["analysis_seconds"] = seconds.analysis;
  summary["tolerances"] = verdict_summary({})["tolerances"];
  result.files = job_files(config, summary);
  result.files["cells.csv"] = cells_csv;
  result.files["instances.csv"] = instances_csv(study, cell_settings, store);
  const GridView view{config["grid"], cell_settings, study.instances, study.restarts};
  for (const auto files_of : {phase_map_files, curve_files, transition_files})
    result.files.merge(files_of(view, cells));
  result.files.merge(profile_files(view, store, study.is_timed));
  return result;
}

}  // namespace snmf
