// The mixtures q of one side's vectors that could replace one of them. See docs/proofs.md.
//
// Their coefficients sum to 1. Those that are non-negative form a polytope, with a wall for each line, and
// those at the held sparseness form a sphere. The true vectors are the axes.
#pragma once

#include "host/solve/solution.hpp"
#include "host/uniqueness/polyhedron.hpp"

namespace snmf {

/// The factors with this side's vectors at sum 1, and the other side's carrying the scale. None may be zero.
Factors with_unit_sums(Factors factors, kernels::Side side);

struct Walls {
  /// A column c for each, with q c >= 0 and 1-norm 1.
  Matrix normals;
  /// The line that each comes from.
  std::vector<int> lines;

  /// One for each of these rows of `vectors`.
  Walls(const Matrix& vectors, std::vector<int> chosen);
  [[nodiscard]] Index rank() const { return normals.rows(); }
  [[nodiscard]] Index count() const { return normals.columns(); }
  [[nodiscard]] std::span<const double> normal(Index wall) const {
    return {normals.column(wall), normals.column(wall + 1)};
  }
};

/// The vectors' Gram matrix G, scaled so that the sphere through the shortest is q G q = 1.
Matrix sphere_through(const Matrix& vectors);
Matrix identity(Index size);
Point axis_point(Index rank, Index k);
/// a G b.
double inner(const Matrix& gram, std::span<const double> a, std::span<const double> b);

/// Where the segment from `outside` toward `other` first meets the sphere, or else `other`.
Point first_crossing(const Matrix& sphere, const Point& outside, const Point& other);

}  // namespace snmf
