#include "host/jobs/study_grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/core/checks.hpp"
#include "host/core/sparseness.hpp"
#include "host/engine/engine.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

using kernels::Generator;

constexpr double kMostCells = 10'000;
constexpr double kMostRestartsInAll = 1e15;

/// A separable vector is zero where the others have their anchors, which bounds its sparseness from below.
void check_separable(const char* vectors, Index length, Index rank, double unit_l1) {
  const Index room = length - rank + 1;
  if (room < 1)
    throw InputError(fmt::format("{} {} of {} entries cannot be separable", rank, vectors, length));
  if (unit_l1 * unit_l1 > static_cast<double>(room) * (1 + 4 * DBL_EPSILON)) {
    std::vector<double> densest(length);
    std::fill_n(densest.begin(), room, 1);
    throw InputError(fmt::format("separable {} need a planted sparseness of at least {:.3f}", vectors,
                                 std::ceil(1000 * sparseness(densest)) / 1000));
  }
}

kernels::Recipe recipe_of(const Json& settings, Shape shape, std::uint64_t seed) {
  kernels::Recipe recipe{
      shape, settings["planted_rank"], choice_in(settings, "generator", Generator::kUniform),
      {},    settings["noise"],        seed};
  if (recipe.rank > kMostRank)
    throw InputError(fmt::format("planted_rank is {}; the limit is {}", recipe.rank, kMostRank));
  for (const auto side : {kernels::kW, kernels::kH}) {
    const bool is_w = side == kernels::kW;
    const char* const key = is_w ? "planted_sparseness_w" : "planted_sparseness_h";
    const char* const vectors = is_w ? "columns of W" : "rows of H";
    const Index length = is_w ? shape.rows : shape.columns;
    if (const auto target = optional_number(settings[key])) {
      check_sparseness(key, *target, length, fmt::format("the {}", vectors));
      recipe.unit_l1[side] = unit_l1(length, *target);
    }
    if (recipe.generator == Generator::kSeparable ||
        recipe.generator == (is_w ? Generator::kSeparableW : Generator::kSeparableH)) {
      check_separable(vectors, length, recipe.rank, recipe.unit_l1[side]);
    }
  }
  return recipe;
}

/// A cell's settings with "planted" and null replaced by the values that they stand for.
Json completed(Json settings, std::optional<Shape> input_shape) {
  if (input_shape) {
    settings["rows"] = input_shape->rows;
    settings["columns"] = input_shape->columns;
  } else if (settings["planted_rank"].is_null()) {
    settings["planted_rank"] = settings["rank"];
  }
  for (const std::string key : {"sparseness_w", "sparseness_h"}) {
    if (settings[key] == "planted") settings[key] = settings["planted_" + key];
  }
  return settings;
}

Cell cell_of(const Json& settings, Json config, bool is_planted) {
  config.update(settings);
  Cell cell{{settings["rows"], settings["columns"]}, solver_options(config), {}};
  if (is_planted) cell.recipe = recipe_of(settings, cell.shape, cell.options.seed);
  check_options(cell.shape, cell.options);
  path_for(cell.shape, cell.options);
  return cell;
}

}  // namespace

void settle_study(Json& config) {
  const bool is_planted = config["input"].is_null();
  Json& grid = config["grid"];
  std::ranges::replace(grid["solver"], Json("auto"),
                       Json(name_of(method_for(Loss::kFrobenius, Solver::kAuto).solver)));
  if (config["instances"].is_null()) config["instances"] = is_planted ? 20 : 1;
  if (is_planted) {
    for (const char* key : {"rows", "columns"}) {
      if (std::ranges::count(grid[key], Json()) > 0) {
        throw InputError(
            fmt::format("grid.{} is missing; give the planted matrices' shape, or an input", key));
      }
    }
    if (config["transpose"] == true) throw InputError("transpose is set, but there is no input");
    std::ranges::replace(grid["generator"], Json(), Json("uniform"));
    std::ranges::replace(grid["noise"], Json(), Json(0));
    return;
  }
  for (const char* key : {"rows", "columns", "planted_rank", "generator", "planted_sparseness_w",
                          "planted_sparseness_h", "noise"}) {
    if (grid[key] != Json::array({nullptr})) {
      throw InputError(
          fmt::format("grid.{} is for planted matrices, but this study has an input; remove one", key));
    }
  }
  if (config["instances"] != 1) {
    throw InputError(fmt::format("instances is {}, but an input is one instance; raise restarts instead",
                                 brief(config["instances"])));
  }
}

StudyGrid study_of(const Json& config, std::optional<Shape> input_shape) {
  const Json& grid = config["grid"];
  double count = 1;
  for (const Json& values : grid) count *= static_cast<double>(values.size());
  if (count > kMostCells)
    throw InputError(fmt::format("the grid has {} cells; the limit is {}", count, kMostCells));

  Study study{{}, config["instances"], config["restarts"], config["recovery_tolerance"], {}};
  std::vector<Json> cell_settings;
  Json shared = config;
  shared.erase("grid");
  for (std::size_t index = 0; static_cast<double>(index) < count; ++index) {
    Json settings;
    std::vector<std::string> varied;
    auto period = static_cast<std::size_t>(count);
    for (const auto& [key, values] : grid.items()) {
      period /= values.size();
      settings[key] = values[index / period % values.size()];
      if (values.size() > 1) varied.push_back(fmt::format("{} {}", key, brief(settings[key])));
    }
    try {
      cell_settings.push_back(completed(settings, input_shape));
      study.cells.push_back(cell_of(cell_settings.back(), shared, !input_shape));
    } catch (const InputError& error) {
      if (varied.empty()) throw;
      throw InputError(fmt::format("in the cell with {}: {}", fmt::join(varied, ", "), error.what()));
    }
  }
  if (study.all_restarts() > kMostRestartsInAll) {
    throw InputError(fmt::format("the study has {:g} restarts in all; the limit is {:g}",
                                 study.all_restarts(), kMostRestartsInAll));
  }
  return {std::move(study), std::move(cell_settings)};
}

}  // namespace snmf
