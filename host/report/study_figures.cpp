#include "host/report/study_figures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/report/line_chart.hpp"
#include "host/report/methods.hpp"
#include "host/report/transitions.hpp"

namespace snmf {
namespace {

bool is_an_axis(const Json& values) {
  return values.size() > 1 && std::ranges::all_of(values, &Json::is_number);
}

Chart::Axis axis_of_shares(std::string label) { return {std::move(label), 0, 1}; }

Series::Point point_of(const CellTotals& cell, std::string_view subject, double x) {
  // Smaller distances are the solver's tolerance, and would stretch the axis.
  constexpr double kLeastDistance = 1e-7;
  const auto shown = [&](int place) {
    return std::isnan(cell.distances.at(place)) ? NAN : std::max(kLeastDistance, cell.distances.at(place));
  };
  if (subject == "distance") return {x, shown(1), shown(0), shown(2), cell.is_solver_limited()};
  const std::optional<Share> share = cell.share_of(subject);
  const bool needs_answer = value_named<Uniqueness>(subject) && subject != "inconclusive";
  if (!share || (needs_answer && !cell.has_answer())) return {x, NAN};
  // A proof or a witness stands however the restarts ended.
  const bool rests_on_restarts = subject == "recovered" || cell.verdicts.of(Uniqueness::kInconclusive) > 0;
  // The share of restarts is meant to tell of the solver.
  const bool is_doubtful = rests_on_restarts && cell.is_solver_limited() && subject != "restarts_recovered";
  return {x, share->value, share->low, share->high, is_doubtful};
}

std::string title_of(std::string_view subject) {
  if (subject == "distance") return "Distance to the planted factors: median, and 10th to 90th percentile";
  if (subject == "recovered") return "Share of instances whose planted factors were recovered";
  if (subject == "restarts_recovered") return "Share of restarts that recovered the planted factors";
  if (subject == "not_unique") return "Share of instances with a second solution";
  if (subject == "sparseness_rejected") return "Share of instances whose data rejects the imposed sparseness";
  return "Share of instances: " + spaced(std::string(subject));
}

std::string table_of(const std::vector<Json>& rows) {
  std::string text = csv_line(rows.front(), true);
  for (const Json& row : rows) text += csv_line(row, false);
  return text;
}

/// The midpoints against the first other key that is a number.
std::string transitions_svg(const GridView& view, const std::string& along,
                            const std::vector<Transition>& by_cell) {
  std::vector<std::string> keys = view.varied_keys();
  std::erase_if(keys, [&](const std::string& key) { return key == along || !is_an_axis(view.grid[key]); });
  if (keys.empty()) return "";
  const std::string key = *std::ranges::max_element(keys, {}, [&](const std::string& each) {
    return std::pair(each == "columns", view.grid[each].size());
  });
  std::vector<Series> series;
  for (const GridView::Line& line : view.lines_along({along, key})) {
    Series& own = series.emplace_back(Series{line.label, {}});
    for (const std::size_t cell : line.cells) {
      const auto [midpoint, low, high] = by_cell[cell];
      if (view.grid_value(cell, along) == view.grid[along][0] && std::isfinite(midpoint))
        own.points.push_back({view.grid_value(cell, key), midpoint, low, high});
    }
  }
  std::erase_if(series, [](const Series& each) { return each.points.empty(); });
  if (series.empty()) return "";
  return line_chart("Where half the instances have a second solution", view.conditions(),
                    axis_for(grid_label(key), series, true), axis_for(grid_label(along), series, false),
                    series);
}

/// One solver's result on one problem.
struct Attempt {
  double error;
  std::array<double, 2> costs;
};

}  // namespace

std::string csv_line(const Json& row, bool of_keys) {
  std::string line;
  for (const auto& [key, value] : row.items()) {
    const std::string text =
        of_keys ? key
                : (value.is_string() ? value.get<std::string>() : (value.is_null() ? "" : value.dump()));
    line += (text.find(',') == std::string::npos ? text : '"' + text + '"') + ',';
  }
  line.back() = '\n';
  return line;
}

std::string curve_name(std::string_view subject, std::string_view key) {
  return fmt::format("{}_by_{}.svg", subject, key);
}

std::vector<std::string> figure_names(const Json& grid) {
  std::vector<std::string> names{"phase_map.svg", "profiles.csv", "profile_iterations.svg",
                                 "profile_seconds.svg"};
  for (const TransitionAxis& axis : transition_axes())
    names.insert(names.end(), {axis.stem + ".csv", axis.stem + ".svg"});
  for (const auto& [key, values] : grid.items()) {
    for (std::size_t i = 0; is_an_axis(values) && i < kCurveSubjects.size(); ++i)
      names.push_back(curve_name(kCurveSubjects.at(i), key));
  }
  return names;
}

Files curve_files(const GridView& view, const std::vector<CellTotals>& cells) {
  Files files;
  for (const std::string& key : view.varied_keys()) {
    if (!is_an_axis(view.grid[key])) continue;
    const std::vector<GridView::Line> lines = view.lines_along({key});
    for (const std::string_view subject : kCurveSubjects) {
      std::vector<Series> series;
      bool has_any = subject == "not_unique";
      for (const GridView::Line& line : lines) {
        Series& own = series.emplace_back(Series{line.label, {}});
        for (const std::size_t cell : line.cells) {
          const double y =
              own.points.emplace_back(point_of(cells[cell], subject, view.grid_value(cell, key))).y;
          has_any = has_any || y > 0 || (subject.ends_with("recovered") && y == 0);
        }
      }
      if (!has_any) continue;
      const bool has_rings = std::ranges::any_of(series, [](const Series& each) {
        return std::ranges::any_of(each.points, &Series::Point::is_doubtful);
      });
      const std::string conditions =
          view.conditions() +
          (has_rings ? ". At a ring, the restarts fell short, so the solver decided the figure" : "");
      files[curve_name(subject, key)] =
          line_chart(title_of(subject), conditions, axis_for(grid_label(key), series, true),
                     subject == "distance" ? axis_for("distance", series, false)
                                           : axis_of_shares("share, and its 95% interval"),
                     series);
    }
  }
  return files;
}

namespace {

Files transitions_along(const TransitionAxis& axis, const GridView& view,
                        const std::vector<CellTotals>& cells) {
  const std::string along =
      fmt::format("{}_{}", axis.key, is_an_axis(view.grid[axis.key + "_h"]) ? "h" : "w");
  Files files;
  if (!is_an_axis(view.grid[along])) return files;
  std::vector<Json> rows;
  std::vector<Transition> by_cell(cells.size());
  for (GridView::Line& line : view.lines_along({along})) {
    std::ranges::sort(line.cells, {},
                      [&](std::size_t cell) { return view.grid_value(cell, along).get<double>(); });
    std::vector<double> values;
    std::vector<const std::vector<bool>*> known;
    std::vector<const std::vector<bool>*> possible;
    for (const std::size_t cell : line.cells) {
      values.push_back(view.grid_value(cell, along));
      known.push_back(&cells[cell].is_not_unique);
      possible.push_back(&cells[cell].is_not_unique_or_undecided);
    }
    // An undecided instance may have a second solution, so it cannot make a crossing.
    const Transition latest = transition_of(values, possible);
    Transition transition = std::isnan(latest.midpoint) ? latest : transition_of(values, known);
    if (!std::isnan(transition.midpoint)) transition.high = latest.high;
    for (const std::size_t cell : line.cells) by_cell[cell] = transition;
    Json& row = rows.emplace_back(view.cell_settings[line.cells.front()]);
    row.erase(along);
    // An imposed sparseness that follows the planted one has no single value.
    for (const auto& [key, value] : row.items()) {
      if (value != view.cell_settings[line.cells.back()][key])
        value = view.grid_value(line.cells.front(), key);
    }
    row.update({{"midpoint", json_of(transition.midpoint)},
                {"midpoint_low", json_of(transition.low)},
                {"midpoint_high", json_of(transition.high)}});
  }
  files[axis.stem + ".csv"] = table_of(rows);
  if (const std::string figure = transitions_svg(view, along, by_cell); !figure.empty())
    files[axis.stem + ".svg"] = figure;
  return files;
}

}  // namespace

std::vector<TransitionAxis> transition_axes() {
  return {{"planted_sparseness", "transitions", "planted sparseness"},
          {"planted_zeros", "zeros_transitions", "share of zeros"}};
}

Files transition_files(const GridView& view, const std::vector<CellTotals>& cells) {
  Files files;
  for (const TransitionAxis& axis : transition_axes()) files.merge(transitions_along(axis, view, cells));
  return files;
}

// Dolan and Moré's profiles. A problem is an instance at one setting of the other keys. A solver has solved
// it if its best restart fits about as well as any solver's.
Files profile_files(const GridView& view, StudyStore& store, bool is_timed) {
  constexpr double kErrorRatio = 1.01;
  constexpr double kExactEnough = 1e-4;
  constexpr int kStepsPerDoubling = 8;
  constexpr int kSteps = 10 * kStepsPerDoubling;
  const std::vector<std::string> solver_keys{"solver", "init", "momentum"};
  const std::vector<GridView::Line> lines = view.lines_along(solver_keys);
  const std::size_t solvers = lines.front().cells.size();
  Files files;
  if (solvers < 2 || view.restarts == 0) return files;
  // By cost, solver and step: the problems that it solved within that many steps of the cheapest.
  std::array<std::vector<std::vector<double>>, 2> counts;
  counts.fill(std::vector(solvers, std::vector<double>(kSteps + 1)));
  for (const GridView::Line& line : lines) {
    std::vector<std::vector<Attempt>> attempts(view.instances);
    for (const std::size_t cell : line.cells) {
      store.for_each_finding(static_cast<Index>(cell), view.instances, [&](const Finding& finding) {
        attempts[finding.instance].push_back(
            {finding.best_restart_misfit.value_or(HUGE_VAL),
             {finding.mean_iterations, finding.restart_seconds.value_or(NAN)}});
      });
    }
    for (const std::vector<Attempt>& problem : attempts) {
      const double enough =
          std::max(kExactEnough, kErrorRatio * std::ranges::min(problem, {}, &Attempt::error).error);
      for (const int cost : {0, 1}) {
        double cheapest = HUGE_VAL;
        for (const Attempt& attempt : problem)
          cheapest = attempt.error <= enough ? std::min(cheapest, attempt.costs.at(cost)) : cheapest;
        for (std::size_t solver = 0; solver < solvers; ++solver) {
          for (int step = 0; step <= kSteps && problem[solver].error <= enough; ++step)
            counts.at(cost)[solver][step] +=
                problem[solver].costs.at(cost) <= cheapest * std::exp2(step / double{kStepsPerDoubling}) ? 1
                                                                                                         : 0;
        }
      }
    }
  }
  std::vector<std::string> other_keys = view.varied_keys();
  std::erase_if(other_keys, [&](const std::string& key) { return std::ranges::count(solver_keys, key) > 0; });
  const std::vector<GridView::Line> by_solver = view.lines_along(other_keys);
  const double problems = Shape{std::ssize(lines), view.instances}.cells();
  std::vector<Json> rows;
  for (int cost = 0; cost < (is_timed ? 2 : 1); ++cost) {
    const char* const name = cost == 0 ? "iterations" : "seconds";
    std::vector<Series> series;
    int last_rise = kStepsPerDoubling;
    for (std::size_t solver = 0; solver < solvers; ++solver) {
      Series& own = series.emplace_back(Series{by_solver[solver].label, {}});
      const std::vector<double>& solved = counts.at(cost)[solver];
      for (int step = 0; step <= kSteps; ++step) {
        own.points.push_back({std::exp2(step / double{kStepsPerDoubling}), solved[step] / problems});
        if (step > 0 && solved[step] == solved[step - 1]) continue;
        last_rise = std::max(last_rise, step);
        Json& row = rows.emplace_back();
        for (const std::string& key : solver_keys)
          row[key] = view.grid_value(lines.front().cells[solver], key);
        row.update({{"cost", name}, {"ratio", own.points.back().x}, {"share", own.points.back().y}});
      }
    }
    for (Series& own : series) own.points.resize(std::min(kSteps + 1, last_rise + 3));
    files[fmt::format("profile_{}.svg", name)] =
        line_chart(fmt::format("Performance profile, by {}", name), view.conditions(),
                   {fmt::format("a restart's {}, over the best solver's", name), 1,
                    series.front().points.back().x, true},
                   axis_of_shares("share of problems solved"), series, Joining::kSteps);
  }
  files["profiles.csv"] = table_of(rows);
  return files;
}

}  // namespace snmf
