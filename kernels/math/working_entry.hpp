// Entries of X as a device stores them. A missing entry is -0: a matrix product reads it as zero, and the
// residual recognises it by its bits.
#pragma once

#include <type_traits>

#include "kernels/losses/losses.hpp"

namespace snmf::kernels {

/// Turns a stored S into a working T.
template <class T, class S>
struct ToWorking {
  using Wide = std::conditional_t<std::is_same_v<S, double>, double, T>;

  /// 2^exponent as a product of two numbers, to avoid overflow. See PowerOfTwo.
  Wide first;
  Wide second;

  explicit ToWorking(int exponent)
      : first(std::ldexp(Wide{1}, exponent / 2)), second(std::ldexp(Wide{1}, exponent - exponent / 2)) {}

  SNMF_HOST_AND_DEVICE T operator()(S stored) const {
    // Adding zero makes the data's own -0 positive.
    const T value = static_cast<T>(stored * first * second) + T{0};
    return value > static_cast<T>(-kInfinity) ? value : -T{0};
  }
};

/// V is a number or a SIMD pack of T.
template <class T, class V>
SNMF_HOST_AND_DEVICE auto is_missing(V entry) {
  return same_bits<BitsOf<T, V>>(entry) == same_bits<BitsOf<T, T>>(-T{0});
}

/// Each missing entry keeps this weight, filled with the current fit. The damping changes no fixed point, and
/// keeps the step finite in a row whose curvature is little more than rounding error.
template <class T>
constexpr T kMissingDamping = T{1} / 1024;

/// Takes `missing`, the missing entries' part of `below`, out of a multiplicative update's `above / below`.
template <class T, class V>
SNMF_MATH void discount_missing(V& above, V& below, V missing) {
  const V filled = larger(V{}, missing) * kMissingDamping<T>;
  above = above > 0 ? above + filled : above;
  below -= missing - filled;
}

}  // namespace snmf::kernels
