#include "host/solve/rescaled_start.hpp"

#include <utility>

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/encoder.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/restarts.hpp"
#include "host/solve/shrinkage.hpp"
#include "host/solve/solution.hpp"
#include "kernels/measure.hpp"

namespace snmf {
namespace {

using kernels::other_side;
using kernels::Side;

constexpr Index kMostIterations = 6000;
/// Alternating least squares continues while a round lowers the error by this fraction.
constexpr double kLeastGain = 0.005;
constexpr int kMostRounds = 100;

/// How many columns (for kW) or rows (for kH) of X are sampled.
Index sampled_lines(const kernels::Problem& problem, Side side) {
  constexpr Index kCheapCells = Index{1} << 16;
  return std::min(problem.length(other_side(side)),
                  std::max(4 * problem.rank, kCheapCells / problem.length(side)));
}

/// The sampled submatrix, with a row for each row (kW) or column (kH) of X. Missing entries get their typical
/// values, since the solver is much slower with missing entries.
Matrix sample_of(const kernels::ScaledData& data, const kernels::Problem& problem, Side side) {
  Matrix sample(problem.length(side), sampled_lines(problem, side));
  const std::vector<Index> places = evenly_sampled(problem.length(other_side(side)), sample.columns());
  const auto put = [&](Index row, Index column, double value) {
    const Index line = side == kW ? row : column;
    const Index place = places[side == kW ? column : row];
    if (place >= 0) sample(line, place) = value;
  };
  for_each_stored(data.x, data.exponent, put);
  if (data.missing_entries) with_typical_values(data).missing_entries->for_each(put);
  return sample;
}

/// Scales every column to unit norm, and multiplies `norms` by the old norms.
void even_out_columns(Matrix& matrix, std::vector<double>& norms) {
  for (Index j = 0; j < matrix.columns(); ++j) {
    const double norm = norm_of(column_of(matrix, j));
    if (norm > 0) scale(column_of(matrix, j), 1 / norm), norms[j] *= norm;
  }
}

/// Scales the rows to equal norms and returns the divisors. With `columns_too`, rows and columns are scaled
/// alternately, since large columns would otherwise dominate every row's norm.
std::vector<double> even_out(Matrix& sample, bool columns_too) {
  constexpr int kTurns = 3;
  std::vector<double> row_norms(sample.rows(), 1);
  std::vector<double> column_norms(sample.columns(), 1);
  for (int turn = 0; turn < kTurns; ++turn) {
    Matrix rows = sample.transposed();
    even_out_columns(rows, row_norms);
    sample = rows.transposed();
    if (columns_too) even_out_columns(sample, column_norms);
  }
  return row_norms;
}

/// Factorizes the submatrix and returns its W. The loss is least squares, which is the quickest.
Matrix fit_sample(const Matrix& sample, const kernels::Problem& problem, std::optional<double> sparseness_h,
                  Index restart, const std::function<void()>& tick) {
  Options options;
  options.rank = problem.rank;
  options.sparseness_h = sparseness_h;
  options.seed = problem.seed;
  options.max_iter = kMostIterations;
  // In float32, the rounding error of large rows and columns would swamp the small ones.
  options.precision = Precision::kFloat64;
  options.verdict = Judge::kNever;
  options.resources.threads = problem.threads;
  const kernels::ScaledData data = scale_data_by(sample.view(), 0, problem.threads);
  if (data.sum == 0) return {sample.rows(), problem.rank};
  Placement placement = place_on(*cpus().front(), {sample.shape()}, options);
  placement.rescales = false;
  return restarts_on(placement, data)
      ->next(restart, 1, nullptr, [&](const BatchProgress&) { tick(); })
      ->factors(0)[kW];
}

}  // namespace

Factors rescaled_start(const kernels::ScaledData& data, const kernels::Problem& problem,
                       const LineScales& scales, Index restart, const std::function<void()>& tick) {
  const SerialBlas serial;
  const Side side = scales.uneven_side.value_or(kW);
  // Scaling X's rows keeps the sparseness of H, and scaling its columns keeps that of W.
  const std::vector<double>& held_l1 = problem.unit_l1[other_side(side)];
  const std::optional<double> held =
      held_l1.empty()
          ? std::nullopt
          : std::optional(kernels::hoyer_measure(problem.length(other_side(side)), held_l1[0], 1));
  Matrix sample = sample_of(data, problem, side);
  const bool has_uneven_partners = scales.is_uneven[other_side(side)];
  const std::vector<double> norms = even_out(sample, has_uneven_partners && !held);
  Factors start;
  start[side] = fit_sample(sample, problem, held, restart, tick);
  for (Index k = 0; k < problem.rank; ++k)
    std::ranges::transform(column_of(start[side], k), norms, start[side].column(k), std::multiplies{});
  // These vectors are now nearly parallel, so coordinate sweeps would stall. Hence the exact solves.
  const auto solve_for = [&](Side unknown) {
    start[unknown] =
        best_partners(data, start[other_side(unknown)], other_side(unknown), problem.threads, tick);
  };
  solve_for(other_side(side));
  // Further unconstrained solves would drift away from the fixed sparseness.
  if (held) return balanced(std::move(start));
  double error = HUGE_VAL;
  for (int round = 0; round < kMostRounds; ++round) {
    solve_for(side);
    solve_for(other_side(side));
    const double before = std::exchange(error, measure_fit(start, data, problem.threads).error());
    if (!(error < before * (1 - kLeastGain))) break;
  }
  return balanced(std::move(start));
}

double rescaled_start_bytes(const kernels::Problem& problem) {
  // The sample and its working copies, the factors of both fits, and a sparse X transposed.
  const auto sample_cells = [&](Side side) {
    return Shape{problem.length(side), sampled_lines(problem, side)}.cells();
  };
  return (3 * std::max(sample_cells(kW), sample_cells(kH)) +
          4 * Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells() +
          1.5 * static_cast<double>(problem.nonzeros)) *
         sizeof(double);
}

}  // namespace snmf
