#include "host/engine/rescaled_start.hpp"

#include <utility>

#include "host/analysis/solution.hpp"
#include "host/engine/backends.hpp"
#include "host/engine/blas.hpp"
#include "host/engine/blocks.hpp"
#include "host/engine/encoder.hpp"
#include "host/engine/recheck.hpp"
#include "host/engine/restarts.hpp"
#include "host/engine/sparseness.hpp"
#include "host/engine/typical_values.hpp"

namespace snmf {
namespace {

using kernels::other_side;
using kernels::Side;

constexpr Index kMostIterations = 6000;
/// Exact solves for one factor and then the other go on while such a round gains this share.
constexpr double kLeastGain = 0.005;
constexpr int kMostRounds = 100;

/// Of every line on `side`, the sample holds the entries in this many lines of the other.
Index sampled_lines(const kernels::Problem& problem, Side side) {
  constexpr Index kCheapCells = Index{1} << 16;
  return std::min(problem.length(other_side(side)),
                  std::max(4 * problem.rank, kCheapCells / problem.length(side)));
}

/// It has a row for each line on `side`, and each row has a norm of 1 over the whole data. Missing entries
/// get their typical values, since the solver is much slower around them.
Matrix even_sample(const kernels::ScaledData& data, const kernels::Problem& problem, Side side,
                   const std::vector<double>& norms) {
  Matrix sample(problem.length(side), sampled_lines(problem, side));
  const std::vector<Index> places = evenly_sampled(problem.length(other_side(side)), sample.columns());
  const auto put = [&](Index row, Index column, double value) {
    const Index line = side == kW ? row : column;
    const Index place = places[side == kW ? column : row];
    if (place >= 0 && norms[line] > 0) sample(line, place) = value / norms[line];
  };
  for_each_stored(data.x, data.exponent, put);
  if (data.gaps) with_typical_values(data).gaps->for_each(put);
  return sample;
}

/// The factor that has a row for each of the sample's. It is a free fit in least squares, which is the
/// quickest.
Matrix fit_sample(const Matrix& sample, const kernels::Problem& problem, Index restart,
                  const std::function<void()>& tick) {
  Options options;
  options.rank = problem.rank;
  options.seed = problem.seed;
  options.max_iter = kMostIterations;
  // Rounding in the large lines would drown the small ones.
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
  const std::vector<double>& norms = scales.norms[side];
  Factors start;
  start[side] = fit_sample(even_sample(data, problem, side, norms), problem, restart, tick);
  for (Index k = 0; k < problem.rank; ++k)
    std::ranges::transform(column_of(start[side], k), norms, start[side].column(k), std::multiplies{});
  // The vectors on this side are now nearly parallel, so a solver's sweeps would not find their partners.
  const auto solve_for = [&](Side unknown) {
    start[unknown] =
        best_partners(data, start[other_side(unknown)], other_side(unknown), problem.threads, tick);
  };
  solve_for(other_side(side));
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
