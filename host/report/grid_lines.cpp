#include "host/report/grid_lines.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "host/report/methods.hpp"

namespace snmf {
namespace {

std::size_t place_in_list(const Json& grid, std::size_t cell, const std::string& key) {
  std::size_t period = 1;
  for (const auto& [each, values] : grid.items()) period = each == key ? 1 : period * values.size();
  return cell / period % grid[key].size();
}

}  // namespace

std::string grid_label(const std::string& key) {
  if (!key.ends_with("_w") && !key.ends_with("_h")) return spaced(key);
  const bool is_penalty = key.starts_with("l1") || key.starts_with("l2");
  return (is_penalty ? fmt::format("L{} penalty", key[1]) : spaced(key.substr(0, key.size() - 2))) +
         (key.back() == 'w' ? " of W" : " of H");
}

std::string grid_text(const Json& value) {
  if (value.is_null()) return "none";
  return value.is_string() ? value.get<std::string>() : fmt::format("{:g}", value.get<double>());
}

std::vector<std::string> GridView::varied_keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, values] : grid.items()) {
    if (values.size() > 1) keys.push_back(key);
  }
  return keys;
}

const Json& GridView::grid_value(std::size_t cell, const std::string& key) const {
  return grid[key][place_in_list(grid, cell, key)];
}

std::vector<GridView::Line> GridView::lines_along(const std::vector<std::string>& keys) const {
  std::vector<std::string> others = varied_keys();
  std::erase_if(others, [&](const std::string& key) { return std::ranges::count(keys, key) > 0; });
  std::stable_partition(others.begin(), others.end(), [&](const std::string& key) {
    return std::ranges::all_of(grid[key], &Json::is_string);
  });
  std::map<std::vector<std::size_t>, Line> by_places;
  for (std::size_t cell = 0; cell < cell_settings.size(); ++cell) {
    std::vector<std::size_t> places;
    std::vector<std::string> words;
    for (const std::string& key : others) {
      places.push_back(place_in_list(grid, cell, key));
      const bool speaks_for_itself = key == "generator" || key == "solver" || key == "loss";
      words.push_back((speaks_for_itself ? "" : grid_label(key) + " ") + grid_text(grid_value(cell, key)));
    }
    Line& line = by_places[places];
    line.label = fmt::format("{}", fmt::join(words, ", "));
    line.cells.push_back(cell);
  }
  std::vector<Line> lines;
  lines.reserve(by_places.size());
  for (auto& [places, line] : by_places) lines.push_back(std::move(line));
  return lines;
}

std::string GridView::conditions() const {
  const Json& first = cell_settings[0];
  const auto is_fixed = [&](const std::string& key) {
    return std::ranges::all_of(cell_settings, [&](const Json& cell) { return cell[key] == first[key]; });
  };
  std::vector<std::string> parts;
  const bool has_one_shape = is_fixed("rows") && is_fixed("columns");
  if (has_one_shape)
    parts.push_back(fmt::format("{} × {}", grid_text(first["rows"]), grid_text(first["columns"])));
  for (const auto& [key, value] : first.items()) {
    const bool is_of_solver = key == "solver" || key == "init" || key == "momentum" || key == "loss";
    const bool is_said = (has_one_shape && (key == "rows" || key == "columns")) ||
                         (key == "planted_rank" && value == first["rank"]) ||
                         (key.starts_with("sparseness") && grid[key] == Json::array({"planted"})) ||
                         (key == "noise_kind" && is_fixed("noise") && first["noise"] == 0) ||
                         (key == "correlation" && value == 0);
    if (is_fixed(key) && !value.is_null() && !is_said && !(is_of_solver && restarts == 0))
      parts.push_back(grid_label(key) + " " + grid_text(value));
  }
  for (const std::string side : {"w", "h"}) {
    const bool is_planted = grid["planted_sparseness_" + side] != Json::array({nullptr});
    if (is_planted && grid["sparseness_" + side] == Json::array({"planted"}))
      parts.push_back(fmt::format("{} held as planted", side == "w" ? 'W' : 'H'));
    if (is_planted && grid["sparseness_" + side] == Json::array({nullptr}))
      parts.push_back(fmt::format("{} free", side == "w" ? 'W' : 'H'));
  }
  parts.push_back(fmt::format("{} instance{} in each cell, {}", instances, instances == 1 ? "" : "s",
                              restarts == 0 ? "no restarts" : fmt::format("{} restarts on each", restarts)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace snmf
