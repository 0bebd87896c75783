// At rank 3 the mixtures lie in a plane, where the feasible region can be drawn (Borgen and Kowalski 1985).
#pragma once

#include <complex>

#include "host/ambiguity/feasible_set.hpp"

namespace snmf {

/// A solution is a triangle within `outer` that holds `inner`. Under a sparseness its corners are on the
/// circle.
class PlaneRegion {
 public:
  using Spot = std::complex<double>;

  /// The plane of H's rows, in which distances are those between rows at sum 1, and the circle is about 0.
  explicit PlaneRegion(const FeasibleSet& set);

  [[nodiscard]] Spot spot_of(std::span<const double> mixture) const;
  /// Whether some solution has a corner there. Under a sparseness the spot must be on the circle.
  [[nodiscard]] bool is_feasible(Spot spot) const;

  /// Counter-clockwise. `outer` is empty if the rows of H do not span a plane.
  std::vector<Spot> outer;
  std::vector<Spot> inner;
  std::optional<double> radius;

 private:
  [[nodiscard]] bool is_within_outer(Spot spot) const;

  /// The true rows.
  std::array<Spot, 3> axes_;
  /// Where the other two corners may be: along the boundary, or on the circle.
  std::vector<Spot> corners_;
};

}  // namespace snmf
