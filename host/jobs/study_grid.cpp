#include "host/jobs/study_grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/core/checks.hpp"
#include "host/core/memory.hpp"
#include "host/core/sparseness.hpp"
#include "host/engine/engine.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/schema.hpp"
#include "host/report/methods.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

using kernels::Generator;

constexpr double kMostCells = 10'000;
constexpr double kMostRestartsInAll = 1e15;

/// A vector with only `room` entries that may be non-zero has a least sparseness.
void check_room(const std::string& vectors, Index length, Index room, double unit_l1) {
  if (room < 1) throw InputError(fmt::format("{} need more than {} entries", vectors, length));
  if (unit_l1 * unit_l1 > static_cast<double>(room) * (1 + 4 * DBL_EPSILON)) {
    std::vector<double> densest(length);
    std::fill_n(densest.begin(), room, 1);
    throw InputError(fmt::format("{} need a planted sparseness of at least {:.3f}", vectors,
                                 std::ceil(1000 * sparseness(densest)) / 1000));
  }
}

kernels::Recipe recipe_of(const Json& settings, Shape shape, std::uint64_t seed) {
  kernels::Recipe recipe{shape,
                         settings["planted_rank"],
                         settings["generator"].is_null()
                             ? Generator::kUniform
                             : choice_in(settings, "generator", Generator::kUniform),
                         {},
                         settings["noise"],
                         seed};
  recipe.noise_kind = choice_in(settings, "noise_kind", recipe.noise_kind);
  recipe.correlation = optional_number(settings["correlation"]).value_or(0);
  if (recipe.correlation > 0 && recipe.generator != Generator::kLognormal)
    throw InputError("correlation is only for the lognormal generator");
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
    if (const auto share = optional_number(settings[is_w ? "planted_zeros_w" : "planted_zeros_h"])) {
      recipe.zeros[side] = std::llround(*share * static_cast<double>(length));
      if (recipe.generator != Generator::kUniform && recipe.generator < Generator::kLognormal)
        throw InputError("a share of zeros is only for the uniform, lognormal and peaks generators");
      check_room(fmt::format("{} with {} zeros", vectors, recipe.zeros[side]), length,
                 length - recipe.zeros[side], recipe.unit_l1[side]);
    }
    if (recipe.unit_l1[side] == 1 &&
        (recipe.generator >= Generator::kLognormal || recipe.zeros[side] != kernels::Recipe::kAsProjected))
      throw InputError(fmt::format("{} is 1, which only the projection's zeros can reach", key));
    if (recipe.generator == Generator::kSeparable ||
        recipe.generator == (is_w ? Generator::kSeparableW : Generator::kSeparableH)) {
      if (length < recipe.rank)
        throw InputError(
            fmt::format("{} {} of {} entries cannot be separable", recipe.rank, vectors, length));
      check_room(fmt::format("separable {}", vectors), length, length - recipe.rank + 1,
                 recipe.unit_l1[side]);
    }
  }
  return recipe;
}

/// A cell's settings with "planted" and null replaced by the values that they stand for.
Json completed(Json settings, const std::optional<GridInput>& input) {
  if (input) {
    settings["rows"] = input->size.shape.rows;
    settings["columns"] = input->size.shape.columns;
  } else if (settings["planted_rank"].is_null()) {
    settings["planted_rank"] = settings["rank"];
  }
  for (const std::string key : {"sparseness_w", "sparseness_h"}) {
    if (settings[key] == "planted") settings[key] = settings["planted_" + key];
  }
  for (const auto& [key, loss] : {std::pair("beta", "beta"), std::pair("huber_delta", "huber")}) {
    if (settings.contains(key) && settings["loss"] != loss) settings[key] = nullptr;
  }
  Json model = settings;
  if (input && input->model_files.weights.rows() > 0) model["weights"] = true;
  settings["solver"] =
      name_of(method_for(working_loss_of(model), choice_in(settings, "solver", Solver::kAuto)).solver);
  return settings;
}

/// Without restarts, the planted factors must themselves be an exact solution of the model.
void check_judged_directly(const Json& settings) {
  const auto require = [](bool holds, const char* what) {
    if (!holds)
      throw InputError(
          fmt::format("restarts is 0, which judges the planted factors as they are, so it needs {}", what));
  };
  require(!settings["planted_rank"].is_null(), "planted matrices and no input");
  require(settings["noise"] == 0, "a noise of 0");
  require(settings["planted_rank"] == settings["rank"], "rank to be the planted one");
  for (const std::string key : {"sparseness_w", "sparseness_h"})
    require(settings[key].is_null() || settings[key] == settings["planted_" + key],
            "any imposed sparseness to be the planted one");
}

Cell cell_of(const Json& settings, Json config, const std::optional<GridInput>& input) {
  if (config["restarts"] == 0) check_judged_directly(settings), config["restarts"] = 1;
  config.update(settings);
  for (const char* key : kModelKeys) {
    if (config.value(key, Json()).is_null()) config.erase(key);
  }
  Cell cell{{settings["rows"], settings["columns"]}, factorize_options(config), {}};
  const Init init = cell.options.init;
  if (input) {
    cell.options = input->model_files.added_to(std::move(cell.options));
    cell.missing = input->size.missing;
  } else {
    cell.recipe = recipe_of(settings, cell.shape, cell.options.seed);
  }
  check_options(cell.shape, cell.options);
  // Fixed columns are no start: every restart has them.
  cell.options.init = init;
  cell.options.path = path_of_study({cell.shape, sizeof(double), 0, cell.missing}, cell.options);
  return cell;
}

}  // namespace

void settle_study(Json& config) {
  const bool is_planted = config["input"].is_null();
  const bool has_stacks = !config["planted_w"].is_null() || !config["planted_h"].is_null();
  Json& grid = config["grid"];
  const auto refuse_any = [&](std::initializer_list<const char*> keys, const char* why) {
    for (const char* key : keys) {
      if (grid[key] != Json::array({nullptr}))
        throw InputError(fmt::format("grid.{} is for {}; remove one", key, why));
    }
  };
  const auto require_all = [&](std::initializer_list<const char*> keys, const char* advice) {
    for (const char* key : keys) {
      if (std::ranges::count(grid[key], Json()) > 0)
        throw InputError(fmt::format("grid.{} is missing; give {}", key, advice));
    }
  };
  if (grid["loss"].size() == 1 && grid["loss"][0] != "beta" && config["weights"].is_null()) {
    const Solver usual =
        method_for(value_named<Loss>(grid["loss"][0].get<std::string>()).value_or(Loss::kFrobenius),
                   Solver::kAuto)
            .solver;
    std::ranges::replace(grid["solver"], Json("auto"), Json(name_of(usual)));
  }
  if (has_stacks) {
    if (config["planted_w"].is_null() || config["planted_h"].is_null() || !is_planted)
      throw InputError("planted_w and planted_h go together, and without an input");
    refuse_any({"generator", "planted_zeros_w", "planted_zeros_h", "correlation"},
               "generated factors, but this study has stacks");
  } else {
    require_all({"rank"}, "the number of components that are fitted");
    if (config["instances"].is_null()) config["instances"] = is_planted ? 20 : 1;
  }
  if (is_planted) {
    for (const char* key : {"transpose", "weights", "shrinkage", "init_w", "fixed_w"}) {
      if (config[key] != rules_of("study")[key]["default"])
        throw InputError(fmt::format("{} is set, but there is no input", key));
    }
    std::ranges::replace(grid["noise"], Json(), Json(0));
    std::ranges::replace(grid["noise_kind"], Json(), Json("gaussian"));
    if (has_stacks) return;
    require_all({"rows", "columns"}, "the planted matrices' shape, or an input");
    std::ranges::replace(grid["generator"], Json(), Json("uniform"));
    std::ranges::replace(grid["correlation"], Json(), Json(0));
    return;
  }
  refuse_any({"rows", "columns", "planted_rank", "generator", "planted_sparseness_w", "planted_sparseness_h",
              "noise", "planted_zeros_w", "planted_zeros_h", "correlation", "noise_kind"},
             "planted matrices, but this study has an input");
  if (config["fixed_w"] > 0 && grid["init"] != Json::array({"random"}))
    throw InputError("grid.init cannot be combined with fixed_w, beside which every start is random");
  if (config["instances"] != 1) {
    throw InputError(fmt::format("instances is {}, but an input is one instance; raise restarts instead",
                                 brief(config["instances"])));
  }
}

StudyGrid study_of(const Json& config, const std::optional<GridInput>& input, GivenFactors given) {
  const Json& grid = config["grid"];
  double count = 1;
  for (const Json& values : grid) count *= static_cast<double>(values.size());
  if (count > kMostCells)
    throw InputError(fmt::format("the grid has {} cells; the limit is {}", count, kMostCells));

  if (input) {
    const ModelFiles& files = input->model_files;
    host_budget(resources_of(config))
        .require(
            count * (files.weights.shape().cells() + files.fixed_columns.shape().cells()) * sizeof(double),
            "a copy of the weights and fixed columns for each cell");
  }
  Study study{{}, config["instances"], config["restarts"], config["recovery_tolerance"], {}, config["timed"]};
  if (given) study.given = std::make_shared<const GivenFactors>(std::move(given));
  std::vector<Json> cell_settings;
  Json shared = config;
  shared.erase("grid");
  for (std::size_t index = 0; static_cast<double>(index) < count; ++index) {
    Json settings;
    std::vector<std::string> varied;
    auto period = static_cast<std::size_t>(count);
    for (const auto& [key, values] : grid.items()) {
      // A study's tables have a column for one of these only if it is used.
      if (std::ranges::count(kModelKeys, key) > 0 && values == Json::array({nullptr})) continue;
      period /= values.size();
      settings[key] = values[index / period % values.size()];
      if (values.size() > 1) varied.push_back(fmt::format("{} {}", key, brief(settings[key])));
    }
    try {
      cell_settings.push_back(completed(settings, input));
      study.cells.push_back(cell_of(cell_settings.back(), shared, input));
      if (auto& recipe = study.cells.back().recipe) recipe->given = study.given.get();
    } catch (const InputError& error) {
      if (varied.empty()) throw;
      throw InputError(fmt::format("in the cell with {}: {}", fmt::join(varied, ", "), error.what()));
    }
  }
  if (study.all_work() > kMostRestartsInAll) {
    throw InputError(fmt::format("the study has {:g} restarts in all; the limit is {:g}", study.all_work(),
                                 kMostRestartsInAll));
  }
  return {std::move(study), std::move(cell_settings)};
}

}  // namespace snmf
