// The beta divergences, entry by entry. V is a number or a SIMD pack of T.
#pragma once

#include "kernels/losses/kl.hpp"

namespace snmf::kernels {

struct BetaLoss {
  static constexpr LossTraits kTraits{.name = "beta",
                                      .full_name = "beta divergence",
                                      .label = "divergence",
                                      .solvers = {Solver::kExtrapolated, Solver::kMultiplicative},
                                      .multiplicative_update = Solver::kMultiplicative,
                                      .is_least_squares = false,
                                      .needs_every_entry = true,
                                      .is_for_counts = false,
                                      .operations_per_entry = 16};

  /// With t = log(p / x), it is x^b ((e^(bt) - 1) / b - (e^((b - 1) t) - 1) / (b - 1)), which is accurate
  /// near p = x. An x of 0 counts as 0 unless b is positive.
  template <class T, class V>
  static SNMF_HOST_AND_DEVICE V entry(V x, V fitted, T beta) {
    if (beta == 2) return (x - fitted) * (x - fitted) / 2;
    const V least = V{} + kLeastEntry<T>;
    const V p = larger(least, fitted);
    // An x far below p is raised, with no effect on the sum, so that e^(bt) cannot overflow.
    constexpr T kMostGrowth = sizeof(T) == sizeof(float) ? 72 : 600;
    const V t =
        smaller(V{} + kMostGrowth / larger(T{1}, beta), Logarithm<T, V>(p / larger(least, x)).value());
    const V log_of_p = Logarithm<T, V>(p).value();
    const V size = Exponential<T, V>((x > least ? log_of_p - t : log_of_p) * beta).value();
    const V at_zero = beta > 0 ? (fitted > 0 ? size / beta : V{}) : V{};
    return x > least ? size * (growth<T>(t, beta) - growth<T>(t, beta - 1)) : at_zero;
  }

  template <class T, class V>
  static SNMF_HOST_AND_DEVICE Slope<V> slope(V x, V fitted, T beta) {
    if (beta == 2) return slope_of_square(x, fitted);
    // Sums of this size are still finite.
    const V most = V{} + (sizeof(T) == sizeof(float) ? T(1e28) : T(1e280));
    const V p = larger(V{} + kLeastEntry<T>, fitted);
    const V rise = beta == 1 ? V{} + 1 : smaller(most, beta == 0 ? 1 / p : power<T>(p, beta - 1));
    return {smaller(most, rise * (x / p)), rise};
  }

  /// The second derivative in p, over Slope::rise / p.
  template <class V>
  static SNMF_HOST_AND_DEVICE V relative_curvature(V x, V fitted, double beta) {
    return beta - 1 - (beta - 2) * x / fitted;
  }

  /// Févotte and Idier's power of the multiplicative update, with which it always descends.
  static SNMF_HOST_AND_DEVICE double update_power(double beta) {
    return beta < 1 ? 1 / (2 - beta) : 1 / larger(1.0, beta - 1);
  }
  static SNMF_HOST_AND_DEVICE double degree(double beta) { return beta; }
};

/// A name for a beta of 0.
struct ItakuraSaitoLoss : BetaLoss {
  static constexpr LossTraits kTraits = [] {
    LossTraits traits = BetaLoss::kTraits;
    traits.name = "is";
    traits.full_name = "Itakura–Saito divergence";
    return traits;
  }();
};

}  // namespace snmf::kernels
