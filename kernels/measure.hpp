// Sparseness, distance and the test for a dead component, shared by the host and the devices.
#pragma once

#include "kernels/math/portable.hpp"

namespace snmf::kernels {

/// Hoyer's sparseness of a vector with these norms.
SNMF_HOST_AND_DEVICE double hoyer_measure(Index length, double l1, double l2) {
  const double root = sqrt(static_cast<double>(length));
  return (root - l1 / l2) / (root - 1);
}

/// The squared distance between two unit vectors.
SNMF_HOST_AND_DEVICE double squared_distance(double cosine) { return larger(0.0, 2 - 2 * cosine); }

/// Whether a component adds nothing to WH at precision T. `weight` is the product of its two norms.
template <class T>
SNMF_HOST_AND_DEVICE bool is_dead(double weight) {
  return weight <= kEpsilon<T>;
}

/// What a component's column of W is multiplied by, and its row of H divided by, to give them equal norms.
SNMF_HOST_AND_DEVICE double balancing_shift(double w_norm, double h_norm) {
  return w_norm > 0 && h_norm > 0 ? sqrt(h_norm / w_norm) : 1;
}

}  // namespace snmf::kernels
