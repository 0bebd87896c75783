// Ranges that no labelled solution with the same product leaves.
#pragma once

#include "host/ambiguity/feasible_set.hpp"
#include "host/ambiguity/movement.hpp"

namespace snmf {

inline constexpr Index kMostRankOfProvedBands = 4;

struct ProvedBands {
  Envelope ranges;
  /// Whether every solution is labelled, so that they hold for all.
  bool is_separated = false;
};

/// Absent if the factors are too nearly of lower rank. `known` solutions only make them tighter.
std::optional<ProvedBands> proved_bands(const FeasibleSet& set, const std::vector<Mixing>& known);

/// For factors that a certificate proves unique to this radius, and whose rows of H sum to 1.
ProvedBands bands_of_unique(const Factors& factors, double radius);

}  // namespace snmf
