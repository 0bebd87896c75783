// At full rank, every factorization of WH is W inv(A) and A H for some r x r matrix A. Searching over A keeps
// the product exact, and is far quicker than the solver where zeros and sparseness leave little room.
#pragma once

#include <optional>

#include "host/solve/solution.hpp"

namespace snmf {

/// The highest rank for this search: A has rank^2 entries, so a Newton step costs rank^6.
inline constexpr Index kMostMixedRank = 16;

/// Replaces b by inv(a) b. Returns whether a could be inverted.
bool solve_linear(Matrix a, Matrix& b);

/// The place of D's entry among the r (r - 1) off its diagonal, for A = I + D.
inline int mixing_unknown(Index rank, Index row, Index column) {
  return static_cast<int>(row * (rank - 1) + column - (column > row ? 1 : 0));
}
/// Builds D from its off-diagonal entries.
Matrix mixing_change(const std::vector<double>& unknowns, Index rank);

/// For each vector j, how fast vector k's 1-norm over its 2-norm changes as j is added to it.
std::vector<double> sparseness_slopes(const Matrix& vectors, Index k);

/// W inv(A) and A H, unless A is singular.
std::optional<Factors> mixed(const Factors& factors, const Matrix& a);

/// The same product with column k of W given as much of each other column as their rows of H can spare, or,
/// without `adds`, rid of as much of each as it holds. No other column of W changes.
Factors sheared(Factors factors, Index k, bool adds);

/// The A for which A H is nearest to the other's H.
std::optional<Matrix> nearest_mixing(const Factors& factors, const Factors& other);

/// Applies mixing matrices, by damped Newton steps on the violations, until the factors are non-negative and
/// have their sparseness. This can fail, so the caller must check the result.
Factors mixed_until_feasible(Factors factors, const kernels::UnitL1& unit_l1);

}  // namespace snmf
