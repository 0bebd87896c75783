// Searches for a scale of the components at which both factors are sufficiently scattered.
#pragma once

#include "host/checker/certificate.hpp"
#include "host/uniqueness/structure.hpp"

namespace snmf {

/// The sums to give H's rows so that each equals its column of W's. In `factors` they are 1.
std::vector<double> even_sums(const Factors& factors);

struct Scattering {
  /// Not yet checked.
  std::optional<checker::Certificate> certificate;
  bool is_past_the_limit = false;
};

/// In `factors`, H's rows sum to 1. Subtracts its costs from the two budgets.
Scattering find_scattering(const Factors& factors, const Structure& structure, double& fan_operations,
                           double& pair_operations);

}  // namespace snmf
