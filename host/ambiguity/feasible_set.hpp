// The factorizations that have one product, as mixings Q H and W inv(Q) whose rows of H sum to 1.
#pragma once

#include "host/checker/certificate.hpp"
#include "host/uniqueness/mixtures.hpp"

namespace snmf {

/// By Side, with a column for each vector: its coefficients in the given vectors. So Q is the transpose of
/// H's.
using Mixing = std::array<Matrix, 2>;

struct FeasibleSet {
  /// H's rows sum to 1.
  Factors factors;
  checker::Held held;
  /// By Side: the factor with `slack` times each vector's mean added, which a solution keeps non-negative.
  Factors lifted;
  /// By Side: those lines of `lifted` that are no mixtures of others, and perhaps a few that are.
  std::array<Walls, 2> walls;
  std::array<Matrix, 2> grams;

  FeasibleSet(const Factors& solution, checker::Held sides, double slack);

  [[nodiscard]] Index rank() const { return factors[kW].columns(); }
  [[nodiscard]] Factors mixed_by(const Mixing& mixing) const;
  /// The normal c for which q c >= 0 says that a mixture of H's rows makes no wider an angle with row k than
  /// with row j. A solution is labelled if each of its rows meets all of these.
  [[nodiscard]] Point label_wall(Index k, Index j) const;
};

/// The rows of `vectors` that are not zero.
std::vector<int> nonzero_lines(const Matrix& vectors);

/// Up to `most` of the candidate columns, each as far as can be from those before it.
std::vector<Index> spread_out(const Matrix& columns, std::vector<Index> candidates, Index most);

}  // namespace snmf
