#include "host/solve/line_blocks.hpp"

#include <algorithm>

#include "host/core/sparseness.hpp"

namespace snmf {

Matrix outer_blocks(const Matrix& factor) {
  Matrix blocks(factor.rows(), pair_count(factor.columns()));
  for_each_pair(factor.columns(), [&](Index k, Index l, Index pair) {
    for_each_line(factor.rows(), [&](Index line) { blocks(line, pair) = factor(line, k) * factor(line, l); });
  });
  return blocks;
}

void scale_blocks(Matrix& blocks, const Matrix& units) {
  for_each_pair(units.columns(), [&](Index k, Index l, Index pair) {
    for_each_line(units.rows(), [&](Index line) { blocks(line, pair) *= units(line, k) * units(line, l); });
  });
}

Index invert_blocks(Matrix& blocks, Index rank) {
  // Gauss-Jordan elimination in its symmetric form, which ends with minus the inverse.
  const Index lines = blocks.rows();
  Matrix ratios(lines, rank);
  Index negatives = 0;
  for (Index pivot = 0; pivot < rank; ++pivot) {
    double* const diagonal = blocks.column(pair_of(pivot, pivot));
    negatives += std::count_if(diagonal, diagonal + lines, [](double entry) { return entry < 0; });
    for_each_line(lines, [&](Index line) { diagonal[line] = -1 / diagonal[line]; });
    for (Index k = 0; k < rank; ++k) {
      const double* const shared = blocks.column(pair_of(k, pivot));
      for_each_line(lines, [&](Index line) { ratios(line, k) = -shared[line] * diagonal[line]; });
    }
    for_each_pair(rank, [&](Index k, Index l, Index pair) {
      if (k == pivot || l == pivot) return;
      const double* const shared = blocks.column(pair_of(l, pivot));
      for_each_line(lines, [&](Index line) { blocks(line, pair) -= ratios(line, k) * shared[line]; });
    });
    for (Index k = 0; k < rank; ++k) {
      if (k != pivot) std::ranges::copy(column_of(ratios, k), blocks.column(pair_of(k, pivot)));
    }
  }
  for_each_line(std::ssize(blocks.values()), [&](Index entry) { blocks.data()[entry] *= -1; });
  return negatives;
}

void add_block_columns(const Matrix& blocks, Index k, std::span<const double> weights, Matrix& sums) {
  for (Index l = 0; l < sums.columns(); ++l) {
    const double* const entries = blocks.column(pair_of(k, l));
    for_each_line(sums.rows(), [&](Index line) { sums(line, l) += entries[line] * weights[line]; });
  }
}

Matrix times_blocks(const Matrix& blocks, const Matrix& vectors) {
  Matrix result(vectors.rows(), vectors.columns());
  for (Index k = 0; k < vectors.columns(); ++k) add_block_columns(blocks, k, column_of(vectors, k), result);
  return result;
}

}  // namespace snmf
