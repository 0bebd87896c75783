#include "host/methods/baselines/baselines.hpp"

#include "host/core/checks.hpp"
#include "host/core/scan.hpp"
#include "host/core/sparseness.hpp"
#include "snmf/errors.hpp"

namespace snmf {

double k_means_bytes(Shape shape, Index rank) {
  return (shape.cells() + 4 * Shape{shape.rows + shape.columns, rank}.cells()) * sizeof(double);
}

ScaledCopy::ScaledCopy(const MatrixView& data) : x(data) {
  check_entries(data, {.negative = true, .no_positive = true}, 1);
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
