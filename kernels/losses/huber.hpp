// Huber's loss, entry by entry: least squares up to a residual of delta, and linear beyond it.
// V is a number or a SIMD pack of T.
#pragma once

#include "kernels/losses/loss.hpp"

namespace snmf::kernels {

struct HuberLoss {
  static constexpr LossTraits kTraits{.name = "huber",
                                      .full_name = "Huber loss",
                                      .label = "Huber loss",
                                      .solvers = {Solver::kExtrapolated, Solver::kMultiplicative},
                                      .multiplicative_update = Solver::kMultiplicative,
                                      .is_least_squares = false,
                                      .needs_every_entry = true,
                                      .is_for_counts = false,
                                      .operations_per_entry = 12};

  template <class T, class V>
  static SNMF_HOST_AND_DEVICE V entry(V x, V fitted, T delta) {
    const V distance = larger(x - fitted, fitted - x);
    const V clipped = smaller(V{} + delta, distance);
    return clipped * (distance - clipped / 2);
  }

  /// That of least squares, at a weight that falls with the residual.
  template <class T, class V>
  static SNMF_HOST_AND_DEVICE Slope<V> slope(V x, V fitted, T delta) {
    const V weight = delta / larger(V{} + delta, larger(x - fitted, fitted - x));
    const Slope<V> whole = slope_of_square(x, fitted);
    return {weight * whole.fall, weight * whole.rise};
  }

  template <class V>
  static SNMF_HOST_AND_DEVICE V relative_curvature(V x, V fitted, double delta) {
    return larger(x - fitted, fitted - x) <= delta ? V{} + 1 : V{};
  }

  static SNMF_HOST_AND_DEVICE double update_power(double /*delta*/) { return 1; }
  static SNMF_HOST_AND_DEVICE double degree(double /*delta*/) { return 2; }
};

}  // namespace snmf::kernels
