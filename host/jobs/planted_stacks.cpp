#include "host/jobs/planted_stacks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/hash.hpp"
#include "host/core/memory.hpp"
#include "host/core/scan.hpp"
#include "host/core/sparseness.hpp"
#include "host/jobs/inputs.hpp"
#include "host/solve/solution.hpp"
#include "host/solve/starts.hpp"
#include "snmf/errors.hpp"
#include "snmf/project.hpp"

namespace snmf {
namespace {

/// Each column of `stack` is an instance's matrix.
void check_stack(const char* key, const MatrixView& stack, Shape shape) {
  for (Index instance = 0; instance < stack.shape().columns; ++instance) {
    for (Index i = 0; i < stack.shape().rows; ++i) {
      if (const double value = stack(i, instance); !(value >= 0 && std::isfinite(value))) {
        throw InputError(
            fmt::format("{}[{}, {}, {}] is {:g}, but planted factors must be finite and non-negative", key,
                        instance, i % shape.rows, i / shape.rows, value));
      }
    }
  }
}

}  // namespace

PlantedStacks::PlantedStacks(const Json& config, const JobContext& context) {
  for (const auto& [side, key] : {std::pair(kW, "planted_w"), std::pair(kH, "planted_h")}) {
    const std::filesystem::path path = path_in(config, key);
    const Input input =
        as_dense(context.open(key, path, {.table = {.asks_about_labels = false}, .is_stack = true}));
    host_budget(resources_of(config)).require(2 * input.shape.cells() * sizeof(double), path.string());
    stacks_[side] = input.load();
    shapes_[side] = input.images ? input.images->shape : input.shape;
    if (!input.images) {
      // A plain matrix is a stack of one.
      const auto whole = std::make_shared<Matrix>(stacks_[side].view());
      stacks_[side] = {MatrixView::column_major(whole->data(), {std::ssize(whole->values()), 1}), whole};
    }
    check_stack(key, stacks_[side].view(), shapes_[side]);
  }
  const auto [w, h] = shapes_;
  if (stacks_[kW].shape().columns != stacks_[kH].shape().columns || w.columns != h.rows) {
    throw InputError(fmt::format(
        "planted_w is {} x {} x {} and planted_h is {} x {} x {}, but they must be (instances, m, r) and "
        "(instances, r, n)",
        stacks_[kW].shape().columns, w.rows, w.columns, stacks_[kH].shape().columns, h.rows, h.columns));
  }
}

kernels::Factors PlantedStacks::at(Index instance) const {
  const auto matrix_of = [&](kernels::Side side) {
    const Matrix entries(stacks_[side].view().block(0, instance, {stacks_[side].shape().rows, 1}));
    return Matrix(MatrixView::column_major(entries.data(), shapes_[side]));
  };
  kernels::Factors factors{matrix_of(kW), matrix_of(kH).transposed()};
  // In the user's units the product might overflow.
  take_out_scale(factors);
  return factors;
}

std::string PlantedStacks::hash() const {
  return hash_of_bytes(fmt::format("{} {} {}", shapes_[kW].columns, hash_of_matrix(stacks_[kW].view()),
                                   hash_of_matrix(stacks_[kH].view())));
}

void PlantedStacks::complete(Json& config) const {
  Json& grid = config["grid"];
  for (const auto& [key, size] : {std::pair("rows", shapes_[kW].rows),
                                  {"columns", shapes_[kH].columns},
                                  {"planted_rank", shapes_[kW].columns}}) {
    std::ranges::replace(grid[key], Json(), Json(size));
    if (grid[key] != Json::array({size}))
      throw InputError(fmt::format("grid.{} must be the stacks' own, {}; leave it out", key, size));
  }
  std::ranges::replace(grid["rank"], Json(), Json(shapes_[kW].columns));
  const Index count = stacks_[kW].shape().columns;
  if (config["instances"].is_null()) config["instances"] = count;
  if (config["instances"] > count)
    throw InputError(
        fmt::format("instances is {}, but the stacks hold {}", brief(config["instances"]), count));
  for (const auto side : {kW, kH}) complete_sparseness(side, config["instances"], grid);
}

void PlantedStacks::complete_sparseness(kernels::Side side, Index instances, Json& grid) const {
  // What float32 rounds away.
  constexpr double kSame = 1e-6;
  // What saving with a few decimals does.
  constexpr double kShared = 2e-3;
  const std::string name = side == kW ? "w" : "h";
  const Index length = side == kW ? shapes_[kW].rows : shapes_[kH].columns;
  Json& planted = grid["planted_sparseness_" + name];
  std::pair range{1.0, 0.0};
  for (Index instance = 0; instance < instances; ++instance) {
    const kernels::Factors factors = at(instance);
    if (std::ranges::min(weights_of(factors)) == 0)
      throw InputError(fmt::format("instance {} of the stacks has a component that is zero", instance));
    for (Index k = 0; k < factors[side].columns() && length > 1; ++k) {
      const std::span<const double> vector = column_of(factors[side], k);
      range = {std::min(range.first, sparseness(vector)), std::max(range.second, sparseness(vector))};
      // A power keeps the zeros, and the ties for the largest entry.
      const auto most = static_cast<double>(length - std::ranges::count(vector, 0));
      const auto least = static_cast<double>(std::ranges::count(vector, std::ranges::max(vector)));
      for (const Json& target : planted) {
        const double squared = target.is_null() ? least : std::pow(unit_l1(length, target), 2);
        if (squared < least * (1 - kSame) || squared > most * (1 + kSame))
          throw InputError(fmt::format(
              "grid.planted_sparseness_{} has {}, which no power of vector {} of instance {} can reach", name,
              brief(target), k, instance));
      }
    }
  }
  if (planted != Json::array({nullptr}) || length < 2 || range.second - range.first > kShared) return;
  const double middle = (range.first + range.second) / 2;
  const double steps = range.second - range.first > kSame ? 1e3 : 1e6;
  planted[0] = std::round(middle * steps) / steps;
  for (const Json& imposed : grid["sparseness_" + name]) {
    if (imposed.is_number() && std::abs(imposed.get<double>() - middle) <= 1 / steps) planted[0] = imposed;
  }
}

}  // namespace snmf
