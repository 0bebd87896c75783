#include "host/solve/byte_grids.hpp"

#include <lapacke.h>

#include <cmath>
#include <mutex>

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/trace.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

struct LineRange {
  float lowest = HUGE_VALF;
  float highest = -HUGE_VALF;

  void widen(double least, double most) {
    lowest = std::min(lowest, static_cast<float>(least));
    highest = std::max(highest, static_cast<float>(most));
  }
};

/// The distance between neighbouring levels, if the sample's entries lie on even ones. 0 if all are equal.
double level_spacing(const Matrix& sample) {
  std::vector<double> values(sample.values().begin(), sample.values().end());
  std::ranges::sort(values);
  double gap = HUGE_VAL;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i] > values[i - 1]) gap = std::min(gap, values[i] - values[i - 1]);
  }
  // The whole range gives it far more accurately than one gap does.
  const double range = values.back() - values.front();
  return range > 0 ? range / std::round(range / gap) : 0;
}

std::optional<kernels::ByteGrid> grid_over(const std::vector<LineRange>& lines, double spacing) {
  kernels::ByteGrid grid{{}, std::vector(lines.size(), static_cast<float>(spacing))};
  for (const auto [lowest, highest] : lines) {
    if (!(double{highest} - lowest < 255.5 * spacing)) return std::nullopt;
    grid.lowest.push_back(lowest);
  }
  return grid;
}

/// Whether every entry is a whole number of levels from `origin`, to within float32's rounding.
bool lies_on_levels(const kernels::ScaledData& data, double origin, double spacing, int threads) {
  constexpr double kRounding = 4 * FLT_EPSILON;
  const bool is_stored_whole = data.x.dense().entry_bytes() < sizeof(float);
  if (is_stored_whole && spacing == std::ldexp(1.0, data.exponent)) return true;
  const auto strays = [&](const Block& block) {
    if (data.missing_entries) block.fill_missing(0);
    return static_cast<double>(std::count_if(block.values, block.values + block.size(), [&](double value) {
      const double levels = (value - origin) / spacing;
      return std::abs(levels - std::rint(levels)) * spacing > kRounding;
    }));
  };
  return Blocks(data.x.dense(), data.exponent).sum(threads, strays) == 0;
}

/// The standard deviation of what the best matrix of this rank leaves of X, judged by some of its rows and
/// columns. A few huge entries cannot raise it: they are either not among those, or take one component each.
double noise_in(Matrix sample, Index rank) {
  const auto rows = static_cast<lapack_int>(sample.rows());
  const auto columns = static_cast<lapack_int>(sample.columns());
  std::vector<double> values(std::min(rows, columns));
  const SerialBlas serial;
  if (rank >= std::ssize(values) || LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'N', rows, columns, sample.data(), rows,
                                                   values.data(), nullptr, 1, nullptr, 1) != 0)
    return 0;
  return norm_of(std::span(values).subspan(rank)) / std::sqrt(Shape{rows - rank, columns - rank}.cells());
}

}  // namespace

kernels::ScaledData with_byte_grids(kernels::ScaledData data, Index rank, int threads) {
  const Phase phase("byte_grids");
  const Shape shape = data.x.shape();
  const Index sampled = 2 * rank + 96;
  Matrix sample(std::min(sampled, shape.rows), std::min(sampled, shape.columns));
  const std::array places{evenly_sampled(shape.rows, sample.rows()),
                          evenly_sampled(shape.columns, sample.columns())};
  std::array ranges{std::vector<LineRange>(shape.rows), std::vector<LineRange>(shape.columns)};
  std::mutex rows_mutex;
  Blocks(data.x.dense(), data.exponent).fold_strips<char>(threads, [&](char, const Block& block) {
    if (data.missing_entries) block.fill_missing(0);
    const Index rows = block.shape.rows;
    std::array<double, Blocks::kSide> lowest{};
    std::array<double, Blocks::kSide> highest{};
    lowest.fill(HUGE_VAL), highest.fill(-HUGE_VAL);
    in_wide_loops([&, rows] {
      for (Index j = 0; j < block.shape.columns; ++j) {
        const double* const values = block.values + j * rows;
        Lanes least(HUGE_VAL);
        Lanes most(-HUGE_VAL);
        Lanes<>::for_each(rows, [&](Index lane, Index i) {
          const double value = values[i];
          Lanes<>::lower(least[lane], value), Lanes<>::lower(lowest[i], value);
          Lanes<>::raise(most[lane], value), Lanes<>::raise(highest[i], value);
        });
        ranges[kH][block.first_column + j].widen(least.least(), most.most());
        const Index place = places[kH][block.first_column + j];
        for (Index i = 0; place >= 0 && i < rows; ++i) {
          if (const Index row = places[kW][block.first_row + i]; row >= 0) sample(row, place) = values[i];
        }
      }
    });
    const std::lock_guard lock(rows_mutex);
    for (Index i = 0; i < rows; ++i) ranges[kW][block.first_row + i].widen(lowest[i], highest[i]);
  });

  const double origin = sample(0, 0);
  const double spacing = level_spacing(sample);
  const double noise = noise_in(std::move(sample), rank);
  data.may_fit_closely = noise < kFloat32Limit * std::sqrt(data.squares / shape.cells());
  auto of_rows = grid_over(ranges[kW], spacing);
  auto of_columns = grid_over(ranges[kH], spacing);
  if (!data.may_fit_closely && of_rows && of_columns && lies_on_levels(data, origin, spacing, threads)) {
    data.byte_grids = std::make_shared<const std::array<kernels::ByteGrid, 2>>(
        std::array{std::move(*of_rows), std::move(*of_columns)});
  }
  return data;
}

}  // namespace snmf
