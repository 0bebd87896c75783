// A study's grid as a list of cells.
#pragma once

#include <optional>

#include "host/core/json.hpp"
#include "kernels/backend.hpp"

namespace snmf {

struct Cell {
  /// Its value for each key of the grid, with "planted" and absent values worked out.
  Json settings;
  Shape shape;
  Options options;
  /// Absent if the study has an input.
  std::optional<kernels::Recipe> recipe;
};

struct Study {
  /// In the order of the grid's keys, the last changing fastest.
  std::vector<Cell> cells;
  Index instances = 0;
  Index restarts = 0;
  double recovery_tolerance = 0;
  /// The user's matrix, which must outlive the study.
  std::optional<kernels::ScaledData> data;

  [[nodiscard]] double all_restarts() const {
    return static_cast<double>(cells.size()) * Shape{instances, restarts}.cells();
  }
};

}  // namespace snmf
