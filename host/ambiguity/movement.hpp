// How far a solution's vectors and entries have been seen to move.
#pragma once

#include "host/solve/solution.hpp"

namespace snmf {

/// The least and the greatest value of each entry.
struct Envelope {
  Factors low;
  Factors high;

  explicit Envelope(const Factors& solution) : low(solution), high(solution) {}
  /// `part` has these components, in this order.
  void add(const Factors& part, const std::vector<Index>& components);
};

/// By Side and component.
using Angles = std::array<std::vector<double>, 2>;

/// In radians, from each of the solution's vectors to the nearest of the other's, whichever component that
/// is.
Angles angles_to(const Factors& unit_solution, const Factors& other);
/// Keeps the larger of each.
void widen(Angles& widest, const Angles& more);

/// Components that are moved together while the rest stand still. The first `leaders` are those it is for.
struct ComponentGroup {
  std::vector<Index> members;
  Index leaders;

  [[nodiscard]] Factors part_of(const Factors& factors) const;
  void put_back(const Factors& part, Factors& factors) const;
};

/// All the components as one group, or if there are more than `most`, each with the few most like it.
std::vector<ComponentGroup> groups_of(const Factors& factors, Index most);

}  // namespace snmf
