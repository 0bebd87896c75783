// Logarithms and exponentials that run in SIMD lanes. V is a number or a SIMD pack of T.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>

#include "kernels/math/portable.hpp"

namespace snmf::kernels {

template <class T>
constexpr T kLogOfTwo = static_cast<T>(0.6931471805599453);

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

/// static_cast, for packs too.
template <class To, class From>
SNMF_HOST_AND_DEVICE To converted(From value) {
  if constexpr (std::is_arithmetic_v<From>) {
    return static_cast<To>(value);
  } else {
    return __builtin_convertvector(value, To);
  }
}

/// log q = exponent log 2 + 2 s (1 + series), in parts, so that a caller can avoid cancellation near q = 1.
/// q is positive and normal.
template <class T, class V>
struct Logarithm {
  V exponent;
  /// q / 2^exponent, between sqrt(1/2) and sqrt(2).
  V mantissa;
  V s;
  V series{};

  SNMF_HOST_AND_DEVICE explicit Logarithm(V q) {
    constexpr auto kRootOfTwo = static_cast<T>(1.4142135623730951);
    constexpr int kShift = std::numeric_limits<T>::digits - 1;
    constexpr int kTerms = sizeof(T) == sizeof(float) ? 5 : 11;
    using Bits = BitsOf<T, V>;
    const Bits whole =
        (same_bits<Bits>(q * kRootOfTwo) >> kShift) - (std::numeric_limits<T>::max_exponent - 1);
    exponent = converted<V>(whole);
    mantissa = same_bits<V>(same_bits<Bits>(q) - (whole << kShift));
    s = (mantissa - 1) / (mantissa + 1);
    SNMF_UNROLL
    for (int term = kTerms; term > 0; --term) series = (series + 1 / static_cast<T>(2 * term + 1)) * (s * s);
  }

  [[nodiscard]] SNMF_HOST_AND_DEVICE V value() const {
    return exponent * kLogOfTwo<T> + 2 * s * (1 + series);
  }
};

/// e^z = scale (1 + rest). It saturates a little before it would overflow or turn subnormal.
template <class T, class V>
struct Exponential {
  V scale;
  V rest{};

  SNMF_HOST_AND_DEVICE explicit Exponential(V z) {
    constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
    constexpr T kMost = (kBias - 2) * kLogOfTwo<T>;
    constexpr int kTerms = sizeof(T) == sizeof(float) ? 7 : 13;
    z = smaller(V{} + kMost, larger(V{} - kMost, z));
    const auto biased = converted<BitsOf<T, V>>(z * (1 / kLogOfTwo<T>)+(kBias + T{0.5}));
    scale = same_bits<V>(biased << (std::numeric_limits<T>::digits - 1));
    const V reduced = z - converted<V>(biased - kBias) * kLogOfTwo<T>;
    SNMF_UNROLL
    for (int term = kTerms; term > 0; --term) rest = (rest + 1) * (reduced * (1 / static_cast<T>(term)));
  }

  [[nodiscard]] SNMF_HOST_AND_DEVICE V value() const { return scale * (1 + rest); }
  [[nodiscard]] SNMF_HOST_AND_DEVICE V minus_one() const { return scale * rest + (scale - 1); }
};

/// (e^(rate t) - 1) / rate.
template <class T, class V>
SNMF_HOST_AND_DEVICE V growth(V t, T rate) {
  return rate == 0 ? t : Exponential<T, V>(t * rate).minus_one() / rate;
}

/// `base` is positive and normal.
template <class T, class V>
SNMF_HOST_AND_DEVICE V power(V base, T exponent) {
  // A root is several times quicker, and serves the usual betas of 0.5 and 1.5.
  if (exponent == T{0.5}) return square_root(base);
  if (exponent == T{-0.5}) return 1 / square_root(base);
  return Exponential<T, V>(Logarithm<T, V>(base).value() * exponent).value();
}

}  // namespace snmf::kernels
