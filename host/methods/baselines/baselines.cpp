#include "host/methods/baselines/baselines.hpp"

#include <algorithm>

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

}  // namespace snmf
