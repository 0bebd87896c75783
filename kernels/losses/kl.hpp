// The generalised Kullback-Leibler divergence, entry by entry. V is a number or a SIMD pack of T.
#pragma once

#include "kernels/losses/loss.hpp"
#include "kernels/math/logarithm.hpp"

namespace snmf::kernels {

/// Less than any product of two factors' floors, and far enough from zero to divide by.
template <class T>
constexpr T kLeastEntry = sizeof(T) == sizeof(float) ? T(1e-30) : T(1e-290);

/// X / WH, which is 0 wherever X is.
template <class T, class V>
SNMF_HOST_AND_DEVICE V data_over_fit(V x, V fitted) {
  return x / larger(V{} + kLeastEntry<T>, fitted);
}

/// x log(x / p) - x + p, as x (q - 1 - log q) with q = p / x. The logarithm's series is taken apart so that
/// nothing cancels near q = 1, and so that it runs in SIMD lanes.
template <class T, class V>
SNMF_HOST_AND_DEVICE V divergence(V x, V fitted) {
  const V least = V{} + kLeastEntry<T>;
  const V q = larger(least, fitted) / larger(least, x);
  if constexpr (std::is_arithmetic_v<V>) {
    if (!(q < kInfinity)) return q;
  }
  const Logarithm<T, V> log(q);
  const V excess =
      (q - log.mantissa) - log.exponent * kLogOfTwo<T> + log.s * (log.mantissa - 1 - 2 * log.series);
  return x > least ? x * excess : fitted;
}

struct KlLoss {
  static constexpr LossTraits kTraits{.name = "kl",
                                      .full_name = "generalised Kullback–Leibler divergence",
                                      .label = "KL divergence",
                                      .solvers = {Solver::kExtrapolated, Solver::kMultiplicative},
                                      .multiplicative_update = Solver::kMultiplicative,
                                      .is_least_squares = false,
                                      .needs_every_entry = false,
                                      .is_for_counts = true,
                                      .operations_per_entry = 8};

  template <class T, class V>
  static SNMF_HOST_AND_DEVICE V entry(V x, V fitted, T /*parameter*/) {
    return divergence<T>(x, fitted);
  }
  static SNMF_HOST_AND_DEVICE double degree(double /*parameter*/) { return 1; }
};

}  // namespace snmf::kernels
