#include "host/methods/baselines/baselines.hpp"

#include <lapacke.h>

#include <algorithm>
#include <numeric>

#include "host/core/blas.hpp"
#include "host/core/checks.hpp"
#include "host/core/sparseness.hpp"
#include "snmf/errors.hpp"

namespace snmf {

double baseline_bytes(Shape shape, Index rank) {
  // LAPACK's divide-and-conquer SVD works in a few squares of the shorter side.
  const Index shorter = std::min(shape.rows, shape.columns);
  return (shape.cells() + 6 * Shape{shorter, shorter}.cells() +
          4 * Shape{shape.rows + shape.columns, rank}.cells()) *
         sizeof(double);
}

ScaledCopy::ScaledCopy(const MatrixView& data) : x(data) {
  check_entries(data, {.negative = true}, 1);
  const ScaledNorm norm = scaled_norm(x.values());
  if (norm.mantissa == 0) throw InputError("every entry is zero, so there is nothing to factorize");
  exponent = -norm.exponent;
  squares = norm.mantissa * norm.mantissa;
  scale(entries_of(x), 1, exponent);
}

void ScaledCopy::set_error(Baseline& baseline, double residual_squares) const {
  baseline.best.misfit = baseline.best.relative_error = std::sqrt(residual_squares / squares);
  baseline.unit_loss = std::ldexp(squares / 2, -2 * exponent);
  baseline.loss = std::ldexp(residual_squares / 2, -2 * exponent);
}

Baseline principal_components(const MatrixView& data, Index rank, int threads) {
  const BlasThreads blas(threads);
  ScaledCopy scaled(data);
  Matrix& x = scaled.x;
  const auto rows = static_cast<lapack_int>(x.rows());
  const auto columns = static_cast<lapack_int>(x.columns());
  Baseline result;
  result.mean = Matrix(rows, 1);
  for (Index j = 0; j < columns; ++j) cblas_daxpy(rows, 1, x.column(j), 1, result.mean.data(), 1);
  scale(entries_of(result.mean), 1.0 / columns);
  for (Index j = 0; j < columns; ++j) cblas_daxpy(rows, -1, result.mean.data(), 1, x.column(j), 1);

  // With job 'O', LAPACK overwrites X with the singular vectors of the longer side.
  const lapack_int shorter = std::min(rows, columns);
  Matrix square(shorter, shorter);
  std::vector<double> values(shorter);
  if (LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'O', rows, columns, x.data(), rows, values.data(), square.data(), rows,
                     square.data(), shorter) != 0) {
    throw std::runtime_error("LAPACK's singular value decomposition failed");
  }
  result.w = Matrix((rows >= columns ? x : square).view().block(0, 0, {rows, rank}));
  Matrix weights((rows >= columns ? square : x).view().block(0, 0, {rank, columns}).transposed());
  const double variance = std::pow(norm_of(values), 2);
  for (Index k = 0; k < rank; ++k) {
    const double sign =
        std::ranges::max(column_of(result.w, k), {}, [](double entry) { return std::abs(entry); }) < 0 ? -1
                                                                                                       : 1;
    scale(column_of(result.w, k), sign);
    scale(column_of(weights, k), sign * values[k]);
    result.variance_shares.push_back(variance > 0 ? values[k] * values[k] / variance : 0);
  }
  result.h = Matrix(weights.view().transposed(), -scaled.exponent);
  scale(entries_of(result.mean), 1, -scaled.exponent);
  result.best.status = Status::kConverged;
  scaled.set_error(result, std::pow(norm_of(std::span(values).subspan(rank)), 2));
  result.restarts = {result.best};
  return result;
}

}  // namespace snmf
