// A matrix that is written out a few rows at a time, so that it is never copied whole.
#pragma once

#include <algorithm>
#include <functional>

#include "snmf/matrix.hpp"

namespace snmf {

/// Gives `count` rows from `first`, each as a column.
using RowSource = std::function<Matrix(Index first, Index count)>;

/// The matrix must outlive the result.
inline RowSource rows_of(const Matrix& matrix) {
  return [&matrix](Index first, Index count) {
    return Matrix(matrix.view().block(first, 0, {count, matrix.columns()}).transposed());
  };
}

/// Calls f(first row, rows as columns).
template <class F>
void for_each_row_block(Shape shape, const RowSource& rows, F f) {
  const Index together = std::max<Index>(1, (Index{1} << 20) / std::max<Index>(1, shape.columns));
  for (Index first = 0; first < shape.rows; first += together)
    f(first, rows(first, std::min(together, shape.rows - first)));
}

}  // namespace snmf
