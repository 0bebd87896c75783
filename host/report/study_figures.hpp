// A study's figures and the tables behind them, besides its map.
#pragma once

#include "host/report/cell_totals.hpp"
#include "host/report/grid_lines.hpp"
#include "host/results/study_store.hpp"

namespace snmf {

/// What can be drawn along a key of the grid: the shares of cells.csv, and the distance to the planted
/// factors.
inline constexpr std::array kCurveSubjects{"not_unique",
                                           "recovered",
                                           "restarts_recovered",
                                           "distance",
                                           "unique",
                                           "locally_unique",
                                           "no_alternative_found",
                                           "inconclusive",
                                           "local_test_passed",
                                           "sparseness_rejected"};
std::string curve_name(std::string_view subject, std::string_view key);

/// Every name that the functions below may use for this grid.
std::vector<std::string> figure_names(const Json& grid);

/// For each varied key whose values are numbers.
Files curve_files(const GridView& view, const std::vector<CellTotals>& cells);
/// A setting that makes second solutions rarer as it rises.
struct TransitionAxis {
  /// The grid's key, without _w or _h.
  std::string key;
  /// Of the table's and the figure's names.
  std::string stem;
  std::string label;
};
std::vector<TransitionAxis> transition_axes();

/// A table and a figure for each of those that is varied.
Files transition_files(const GridView& view, const std::vector<CellTotals>& cells);
/// profiles.csv and its figures, if the solver's settings are varied.
Files profile_files(const GridView& view, StudyStore& store, bool is_timed);

/// Each cell's share of `not_unique`, with one key of the grid across and the other varied keys down. Nothing
/// if there are too many cells to read.
Files phase_map_files(const GridView& view, const std::vector<CellTotals>& cells);

/// A line of a CSV file with this row's keys, or its values. All text in them is snmf's own.
std::string csv_line(const Json& row, bool of_keys);

}  // namespace snmf
