#include "host/core/weights.hpp"

#include <algorithm>
#include <cmath>

namespace snmf {

bool has_weightless_entry(const Matrix& weights) { return std::ranges::count(weights.values(), 0) > 0; }

std::optional<Index> first_weightless_column(const MatrixView& weights) {
  for (Index column = 0; column < weights.columns(); ++column) {
    Index row = 0;
    while (row < weights.rows() && weights(row, column) == 0) ++row;
    if (row == weights.rows()) return column;
  }
  return std::nullopt;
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
