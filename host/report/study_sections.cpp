#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/report/sections.hpp"

namespace snmf {
namespace {

std::string sources_methods(const ResultFacts& facts) {
  const Json grid = facts.all().value("grid", Json::object());
  const auto is_planted = [&](const char* key) {
    return grid.value(key, Json::array({nullptr})) != Json::array({nullptr});
  };
  if (!is_planted("planted_sparseness_w") && !is_planted("planted_sparseness_h")) return "";
  return " Planted vectors were given their sparseness by Hoyer's projection, which sets entries to "
         "exactly zero. "
         "The shares hold for such sources only: those of equal sparseness without zeros can be far less "
         "often unique.";
}

}  // namespace

std::string study_methods(const ResultFacts& facts) {
  return facts.fill(facts.has("input")
                        ? "One matrix was factorized with snmf {version} in each of {cells} settings"
                        : "In each of {cells} settings, snmf {version} planted {instances} matrices with "
                          "uniformly drawn factors and factorized each") +
         facts.fill(
             ", from {restarts} random starts (seed {seed}, at most {max_iter} iterations), with sparseness "
             "as defined by Hoyer 2004. Uniqueness was assessed ") +
         uniqueness_methods(facts) + " Shares are of instances, with Wilson's 95% intervals." +
         sources_methods(facts);
}

void add_study_headline(Report& report) {
  const Json verdicts = report.facts().all().value("verdicts", Json::object());
  const Json scopes = report.facts().all().value("verdicts_by_scope", Json::object());
  std::vector<std::string> counts;
  for (const auto& [name, count] : verdicts.items()) {
    counts.push_back(plain(count) + " " + spaced(name));
    const Json by_scope = scopes.value(name, Json::object());
    if (const Json some = by_scope.value("fitted_product", Json(0)); some != 0)
      counts.back() += fmt::format(" ({} of them only for the fitted product)", plain(some));
    if (const Json some = by_scope.value("within_noise", Json(0)); some != 0)
      counts.back() += fmt::format(" ({} of them only within the noise)", plain(some));
  }
  report.page().banner(
      plain(verdicts.value("not_unique", Json())) + " instances have a second solution",
      fmt::format("In all: {}. A share of not unique is a lower bound.", fmt::join(counts, ", ")));
}

void add_study_figures(Report& report) {
  report.add_figure("phase_map.svg", "Phase map",
                    "The bar under each cell shows the shares of all verdicts.");
  report.page().heading("Cells");
  std::vector<std::string> columns{"cell"};
  const Json grid = report.facts().all().value("grid", Json::object());
  for (const auto& [key, values] : grid.items()) {
    if (values.size() > 1) columns.push_back(key);
  }
  columns.insert(columns.end(),
                 {"share_unique", "share_locally_unique", "share_not_unique", "share_not_unique_within_noise",
                  "share_no_alternative_found", "share_inconclusive", "share_recovered"});
  report.add_table("cells.csv", columns, 500);
}

}  // namespace snmf
