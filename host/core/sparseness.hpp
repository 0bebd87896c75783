#pragma once

#include <numeric>
#include <span>

#include "snmf/matrix.hpp"

namespace snmf {

/// The 1-norm of a vector with this sparseness and 2-norm 1. Exact at both ends of the range.
double unit_l1(Index length, double sparseness);

/// A 2-norm as mantissa * 2^exponent, so that no finite vector overflows or underflows it.
struct ScaledNorm {
  double mantissa = 0;
  int exponent = 0;
};
ScaledNorm scaled_norm(std::span<const double> vector);

/// The 2-norm, with no guard against overflow: for vectors in solver units (see ScaledData).
double norm_of(std::span<const double> vector);
double squared_distance(std::span<const double> a, std::span<const double> b);
inline double dot_of(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}
/// A vector's 1-norm divided by its 2-norm.
double unit_l1_of(std::span<const double> vector);

inline std::span<double> column_of(Matrix& matrix, Index column) {
  return {matrix.column(column), static_cast<std::size_t>(matrix.rows())};
}
inline std::span<const double> column_of(const Matrix& matrix, Index column) {
  return {matrix.column(column), static_cast<std::size_t>(matrix.rows())};
}

inline std::span<double> entries_of(Matrix& matrix) { return {matrix.data(), matrix.values().size()}; }

/// The upper median of the finite values, or 0 if there are none.
double median_of(std::vector<double> values);

/// Multiplies by factor * 2^exponent.
void scale(std::span<double> vector, double factor, int exponent = 0);

}  // namespace snmf
