// A study's cells seen along one key of its grid.
#pragma once

#include <string>
#include <vector>

#include "host/core/json.hpp"
#include "snmf/matrix.hpp"

namespace snmf {

struct GridView {
  /// Each key with its list of values.
  const Json& grid;
  /// By cell, in the grid's order.
  const std::vector<Json>& cell_settings;
  Index instances;
  Index restarts;

  /// The cells that differ only in the keys that it runs along, in the grid's order.
  struct Line {
    /// The other varied keys, and their values.
    std::string label;
    std::vector<std::size_t> cells;
  };
  /// Lines that differ in a word, such as the generator, are kept apart from each other.
  [[nodiscard]] std::vector<Line> lines_along(const std::vector<std::string>& keys) const;

  [[nodiscard]] std::vector<std::string> varied_keys() const;
  /// The value as the grid has it, which may be "planted".
  [[nodiscard]] const Json& grid_value(std::size_t cell, const std::string& key) const;
  /// What all the cells have in common, for a figure to state.
  [[nodiscard]] std::string conditions() const;
};

std::string grid_label(const std::string& key);
std::string grid_text(const Json& value);

}  // namespace snmf
