#include "host/core/weights.hpp"

#include <algorithm>
#include <cmath>

namespace snmf {

bool has_weightless_entry(const Matrix& weights) { return std::ranges::count(weights.values(), 0) > 0; }

bool has_weightless_row(const Matrix& weights) {
  std::vector<double> sums(weights.rows());
  for (Index column = 0; column < weights.columns(); ++column)
    std::transform(sums.begin(), sums.end(), weights.column(column), sums.begin(), std::plus{});
  return std::ranges::count(sums, 0) > 0;
}

Matrix without_weightless(const MatrixView& x, const Matrix& weights) {
  Matrix copy(x);
  for (Index column = 0; column < copy.columns(); ++column) {
    for (Index row = 0; row < copy.rows(); ++row) {
      if (weights(weights.rows() == 1 ? 0 : row, column) == 0) copy(row, column) = NAN;
    }
  }
  return copy;
}

}  // namespace snmf
