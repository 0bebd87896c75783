#include "host/solve/widened_start.hpp"

#include <lapacke.h>

#include "host/core/blas.hpp"
#include "host/solve/encoder.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/solution.hpp"

namespace snmf {

std::optional<Factors> widened_start(const Factors& factors, const kernels::ScaledData& data,
                                     const kernels::Problem& problem, double to_beat,
                                     const std::function<void()>& tick) {
  // With fewer lines for each component, the solver gets there by itself.
  constexpr Index kManyLines = 256;
  const kernels::Side side = problem.shape.rows <= problem.shape.columns ? kW : kH;
  const kernels::Side other = kernels::other_side(side);
  const Index rank = problem.rank;
  if (!kernels::is_least_squares(problem.loss) || problem.has_sparseness() ||
      !problem.depends_only_on_product() || data.missing_entries || problem.length(other) < kManyLines * rank)
    return std::nullopt;

  // The codes without their bound. The ridge lets the rank exceed the data's.
  constexpr double kRidge = 1e-12;
  const SerialBlas serial;
  Matrix edges = kernels::with_unit_vectors(factors)[side];
  Matrix gram = inner_products(edges, edges);
  for (Index k = 0; k < rank; ++k) gram(k, k) += kRidge;
  Matrix codes = data_product(data, other, edges, problem.threads).transposed();
  const auto size = static_cast<lapack_int>(rank);
  if (LAPACKE_dposv(LAPACK_COL_MAJOR, 'L', size, static_cast<lapack_int>(codes.columns()), gram.data(), size,
                    codes.data(), size) != 0)
    return std::nullopt;

  // Adding shares[k] times its sum to entry k makes every code non-negative. The edges take the inverse.
  Matrix shares(rank, 1);
  for (Index line = 0; line < codes.columns(); ++line) {
    const double sum = std::reduce(codes.column(line), codes.column(line + 1));
    for (Index k = 0; sum > 0 && k < rank; ++k) shares(k, 0) = std::max(shares(k, 0), -codes(k, line) / sum);
  }
  const Matrix shift = inner_products(edges.transposed(), shares);
  const double divisor = 1 + std::reduce(shares.values().begin(), shares.values().end());
  for (Index k = 0; k < rank; ++k) {
    for (Index i = 0; i < edges.rows(); ++i) edges(i, k) = std::max(0.0, edges(i, k) - shift(i, 0) / divisor);
  }

  Factors start;
  start[other] = best_partners(data, edges, side, problem.threads, tick);
  start[side] = std::move(edges);
  if (!(measure_fit(start, data, problem.threads).error() < to_beat)) return std::nullopt;
  return balanced(std::move(start));
}

}  // namespace snmf
