// At full rank, every factorization of WH is W inv(A) and A H for some r x r matrix A. Searching over A keeps
// the product exact, and is far quicker than the solver where zeros and sparseness leave little room.
#pragma once

#include <optional>

#include "host/solve/solution.hpp"

namespace snmf {

/// A has rank^2 entries, and a Newton step costs their cube.
inline constexpr Index kMostMixedRank = 16;

/// The place of D's entry among the r (r - 1) off its diagonal, for A = I + D.
inline int mixing_unknown(Index rank, Index row, Index column) {
  return static_cast<int>(row * (rank - 1) + column - (column > row ? 1 : 0));
}
/// D, from those entries.
Matrix mixing_change(const std::vector<double>& unknowns, Index rank);

/// For each vector j, how fast vector k's 1-norm over its 2-norm changes as j is added to it.
std::vector<double> sparseness_slopes(const Matrix& vectors, Index k);

/// W inv(A) and A H, unless A is singular.
std::optional<Factors> mixed(const Factors& factors, const Matrix& a);

/// The A for which A H is nearest to the other's H.
std::optional<Matrix> nearest_mixing(const Factors& factors, const Factors& other);

/// Mixes factors that may be negative or off their sparseness until they are neither, by damped Newton steps
/// on the violations. The caller must check what comes back.
Factors mixed_until_feasible(Factors factors, const kernels::UnitL1& unit_l1);

}  // namespace snmf
