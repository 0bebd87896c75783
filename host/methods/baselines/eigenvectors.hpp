// The leading eigenvalues and eigenvectors of a symmetric matrix that has no negative eigenvalue.
#pragma once

#include <functional>

#include "snmf/matrix.hpp"

namespace snmf {

/// The largest first, with a column for each.
struct Eigenpairs {
  std::vector<double> values;
  Matrix vectors;
};

/// Only the upper triangle is read.
Eigenpairs leading_eigenpairs(Matrix symmetric, Index count);

/// The same for a matrix that is known only by its products, with `width` vectors at a time. Its side must be
/// at least `lanczos_vectors(count)`.
Eigenpairs leading_eigenpairs(const std::function<Matrix(const Matrix&)>& times, Index side, Index count,
                              Index width);
/// The most vectors that it holds.
Index lanczos_vectors(Index count);

}  // namespace snmf
