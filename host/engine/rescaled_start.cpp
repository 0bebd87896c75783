#include "host/engine/rescaled_start.hpp"

#include "host/analysis/solution.hpp"
#include "host/engine/backends.hpp"
#include "host/engine/blas.hpp"
#include "host/engine/blocks.hpp"
#include "host/engine/encoder.hpp"
#include "host/engine/restarts.hpp"
#include "host/engine/sparseness.hpp"

namespace snmf {
namespace {

using kernels::other_side;
using kernels::Side;

constexpr Index kMostIterations = 6000;
/// Exact solves for one factor and the other in turn.
constexpr int kExactSolves = 5;

/// Of every line on `side`, the sample holds the entries in this many lines of the other.
Index sampled_lines(const kernels::Problem& problem, Side side) {
  constexpr Index kCheapCells = Index{1} << 16;
  return std::min(problem.length(other_side(side)), std::max(4 * problem.rank, kCheapCells / problem.length(side)));
}

/// It has a row for each line on `side`, and each row has a norm of 1 over the whole data.
Matrix even_sample(const kernels::ScaledData& data, const kernels::Problem& problem, Side side,
                   const std::vector<double>& norms) {
  Matrix sample(problem.length(side), sampled_lines(problem, side));
  std::vector<Index> places(problem.length(other_side(side)), -1);
  for (Index j = 0; j < sample.columns(); ++j) places[j * std::ssize(places) / sample.columns()] = j;
  for_each_stored(data.x, data.exponent, [&](Index row, Index column, double value) {
    const Index line = side == kW ? row : column;
    const Index place = places[side == kW ? column : row];
    if (place >= 0 && norms[line] > 0) sample(line, place) = value / norms[line];
  });
  return sample;
}

/// The factor that has a row for each of the sample's. It is a free fit in least squares, which is the quickest.
Matrix fit_sample(const Matrix& sample, const kernels::Problem& problem, Index restart,
                  const std::function<void()>& tick) {
  Options options;
  options.rank = problem.rank;
  options.seed = problem.seed;
  options.max_iter = kMostIterations;
  options.verdict = Judge::kNever;
  options.resources.threads = problem.threads;
  const kernels::ScaledData data = scale_data_by(sample.view(), 0, problem.threads);
  if (data.sum == 0) return {sample.rows(), problem.rank};
  Placement placement = place_on(*cpus().front(), {sample.shape(), sizeof(double), 0, data.missing()}, options);
  placement.rescales = false;
  return restarts_on(placement, data)->next(restart, 1, nullptr, [&](const BatchProgress&) { tick(); })->factors(0)[kW];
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
  Side now = side;
  for (int round = 0; round < kExactSolves; ++round, now = other_side(now))
    start[other_side(now)] = best_partners(data, start[now], now, problem.threads, tick);
  return balanced(std::move(start));
}

double rescaled_start_bytes(const kernels::Problem& problem) {
  // The sample and its working copies, the factors of both fits, and a sparse X transposed.
  const auto sample_cells = [&](Side side) { return Shape{problem.length(side), sampled_lines(problem, side)}.cells(); };
  return (2 * std::max(sample_cells(kW), sample_cells(kH)) +
          4 * Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells() +
 1.5 * static_cast<double>(problem.nonzeros)) *
         sizeof(double);
}

}  // namespace snmf
