#include "host/methods/baselines/baselines.hpp"

#include <algorithm>

#include "host/core/checks.hpp"
#include "host/core/sparseness.hpp"
#include "snmf/errors.hpp"

namespace snmf {

double baseline_bytes(Shape shape, Index rank, bool has_k_means) {
  // LAPACK's divide-and-conquer SVD works in a few squares of the shorter side, and k-means in a copy of X.
  const Index shorter = std::min(shape.rows, shape.columns);
  return ((has_k_means ? shape.cells() : 0) + Shape{shorter, 7 * shorter + 2048}.cells() +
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

void Baseline::set_error(double residual_squares, double data_squares, int exponent) {
  best.misfit = best.relative_error = std::sqrt(residual_squares / data_squares);
  unit_loss = std::ldexp(data_squares / 2, -2 * exponent);
  loss = std::ldexp(residual_squares / 2, -2 * exponent);
}

}  // namespace snmf
