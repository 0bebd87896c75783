// Finds the weights of the pair theorem, by one linear program whose columns are generated as they are
// needed.
#pragma once

#include <functional>

#include "host/checker/certificate.hpp"
#include "host/uniqueness/mixtures.hpp"

namespace snmf {

inline constexpr Index kMostPairedRank = 64;

enum class PairsOutcome { kAccepted, kNone, kPastTheLimit };

/// Offers sets of weighted pairs until `accept` takes one. Subtracts its cost from `operations`.
PairsOutcome find_pairs(const Walls& walls, const Matrix& sphere, double& operations,
                        const std::function<bool(std::vector<checker::WeightedPair>)>& accept);

}  // namespace snmf
