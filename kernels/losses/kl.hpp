// The generalised Kullback-Leibler divergence, entry by entry. V is a number or a SIMD pack of T.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>

#include "kernels/losses/loss.hpp"

namespace snmf::kernels {

/// Less than any product of two factors' floors, and far enough from zero to divide by.
template <class T>
constexpr T kLeastEntry = sizeof(T) == sizeof(float) ? T(1e-30) : T(1e-150);

/// X / WH, which is 0 wherever X is.
template <class T, class V>
SNMF_HOST_AND_DEVICE V data_over_fit(V x, V fitted) {
  return x / larger(V{} + kLeastEntry<T>, fitted);
}

/// Signed integers as wide as V's numbers.
template <class T, class V>
using BitsOf = std::conditional_t<std::is_arithmetic_v<V>,
                                  std::conditional_t<sizeof(T) == sizeof(float), std::int32_t, std::int64_t>,
                                  decltype(V{} > V{})>;

/// std::bit_cast, which a GPU cannot call.
template <class To, class From>
SNMF_HOST_AND_DEVICE To same_bits(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

/// q = mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2). q is positive and normal.
template <class T, class V>
SNMF_HOST_AND_DEVICE V split_exponent(V q, V& exponent) {
  constexpr auto kRootOfTwo = static_cast<T>(1.4142135623730951);
  using Bits = BitsOf<T, V>;
  constexpr int kShift = std::numeric_limits<T>::digits - 1;
  const Bits whole = (same_bits<Bits>(q * kRootOfTwo) >> kShift) - (std::numeric_limits<T>::max_exponent - 1);
  if constexpr (std::is_arithmetic_v<V>) {
    exponent = static_cast<T>(whole);
  } else {
    exponent = __builtin_convertvector(whole, V);
  }
  return same_bits<V>(same_bits<Bits>(q) - (whole << kShift));
}

/// x log(x / p) - x + p, as x (q - 1 - log q) with q = p / x. The logarithm's series is taken apart so that
/// nothing cancels near q = 1, and so that it runs in SIMD lanes.
template <class T, class V>
SNMF_HOST_AND_DEVICE V divergence(V x, V fitted) {
  constexpr int kTerms = sizeof(T) == sizeof(float) ? 5 : 11;
  constexpr auto kLogOfTwo = static_cast<T>(0.6931471805599453);
  const V least = V{} + kLeastEntry<T>;
  const V q = larger(least, fitted) / larger(least, x);
  if constexpr (std::is_arithmetic_v<V>) {
    if (!(q < kInfinity)) return q;
  }
  V exponent{};
  const V mantissa = split_exponent<T>(q, exponent);
  // log(mantissa) = 2 (s + s^3 / 3 + s^5 / 5 + ...)
  const V s = (mantissa - 1) / (mantissa + 1);
  V series{};
  SNMF_UNROLL
  for (int term = kTerms; term > 0; --term) series = (series + 1 / static_cast<T>(2 * term + 1)) * (s * s);
  const V excess = (q - mantissa) - exponent * kLogOfTwo + s * (mantissa - 1 - 2 * series);
  return x > least ? x * excess : fitted;
}

struct KlLoss {
  static constexpr LossTraits kTraits{.name = "kl",
                                      .full_name = "generalised Kullback–Leibler divergence",
                                      .label = "KL divergence",
                                      .solvers = {Solver::kExtrapolated, Solver::kMultiplicative},
                                      .multiplicative_update = Solver::kMultiplicative,
                                      .is_least_squares = false,
                                      .holds_sparseness = false,
                                      .is_for_counts = true,
                                      .degree = 1,
                                      .operations_per_entry = 8};

  template <class T, class V>
  static SNMF_HOST_AND_DEVICE V entry(V x, V fitted) {
    return divergence<T>(x, fitted);
  }
  static SNMF_HOST_AND_DEVICE double total(const FitSums& sums) { return sums.divergence; }
  static SNMF_HOST_AND_DEVICE double data_size(double /*squares*/, double sum) { return sum; }
  static SNMF_HOST_AND_DEVICE double squared_misfit(double total, double size) { return 2 * total / size; }
};

}  // namespace snmf::kernels
