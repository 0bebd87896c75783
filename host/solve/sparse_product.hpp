// The host's products with a sparse matrix, in float64.
#pragma once

#include "kernels/problem.hpp"

namespace snmf {

/// X B if `side` is kW, and X'B if it is kH, with X times 2^exponent. A missing entry counts as `filling`.
Matrix sparse_product(const SparseMatrix& x, int exponent, kernels::Side side, const Matrix& b,
                      std::optional<double> filling = {});
/// X X'B, in one pass. No entry is missing.
Matrix sparse_square_product(const SparseMatrix& x, int exponent, const Matrix& b);

}  // namespace snmf
