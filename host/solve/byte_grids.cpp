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
  float highest = 0;

  void widen(LineRange other) {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

/// Each unit is a power of two, so whole numbers that span at most 255 are held exactly.
kernels::ByteGrid grid_over(const std::vector<LineRange>& lines) {
  constexpr double kNarrowestSpan = 0x1p-100;
  kernels::ByteGrid grid;
  for (const auto [lowest, highest] : lines) {
    const double span = std::max(kNarrowestSpan, double{highest} - lowest);
    grid.lowest.push_back(lowest);
    grid.units.push_back(static_cast<float>(std::exp2(std::ceil(std::log2(span / 255)))));
  }
  return grid;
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
    std::vector<LineRange> rows(block.shape.rows);
    for (Index j = 0; j < block.shape.columns; ++j) {
      const double* const values = block.values + j * block.shape.rows;
      LineRange column;
      for (Index i = 0; i < block.shape.rows; ++i) {
        const auto entry = static_cast<float>(values[i]);
        rows[i].widen({entry, entry});
        column.widen({entry, entry});
      }
      ranges[kH][block.first_column + j].widen(column);
      const Index place = places[kH][block.first_column + j];
      for (Index i = 0; place >= 0 && i < block.shape.rows; ++i) {
        if (const Index row = places[kW][block.first_row + i]; row >= 0) sample(row, place) = values[i];
      }
    }
    const std::lock_guard lock(rows_mutex);
    for (Index i = 0; i < block.shape.rows; ++i) ranges[kW][block.first_row + i].widen(rows[i]);
  });

  const double noise = noise_in(std::move(sample), rank);
  data.may_fit_closely = noise < kFloat32Limit * std::sqrt(data.squares / shape.cells());
  std::array grids{grid_over(ranges[kW]), grid_over(ranges[kH])};
  if (!data.may_fit_closely &&
      std::max(std::ranges::max(grids[kW].units), std::ranges::max(grids[kH].units)) <= noise)
    data.byte_grids = std::make_shared<const std::array<kernels::ByteGrid, 2>>(std::move(grids));
  return data;
}

}  // namespace snmf
