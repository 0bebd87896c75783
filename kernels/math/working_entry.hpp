// X as a device holds it. A missing entry is -0: a product reads it as zero, and a residual knows it by its
// sign.
#pragma once

#include <type_traits>

#include "kernels/losses/losses.hpp"

namespace snmf::kernels {

/// Turns a stored S into a working T.
template <class T, class S>
struct ToWorking {
  using Wide = std::conditional_t<std::is_same_v<S, double>, double, T>;

  /// Two factors, as in PowerOfTwo.
  Wide first;
  Wide second;

  explicit ToWorking(int exponent)
      : first(std::ldexp(Wide{1}, exponent / 2)), second(std::ldexp(Wide{1}, exponent - exponent / 2)) {}

  SNMF_HOST_AND_DEVICE T operator()(S stored) const {
    // Adding zero makes the data's own -0 positive.
    const T value = static_cast<T>(stored * first * second) + T{0};
    return value >= 0 ? value : -T{0};
  }
};

/// V is a number or a SIMD pack of T.
template <class T, class V>
SNMF_HOST_AND_DEVICE auto is_missing(V entry) {
  return same_bits<BitsOf<T, V>>(entry) < 0;
}

/// The share of a missing entry that is filled with the present fit instead of being left out. That moves no
/// fixed point, and keeps a step finite where little but rounding is left of a row's curvature.
template <class T>
constexpr T kMissingDamping = T{1} / 1024;

/// A multiplicative update's `above / below`, where `below` has counted `missing` too much.
template <class T, class V>
SNMF_MATH void discount_missing(V& above, V& below, V missing) {
  const V filled = larger(V{}, missing) * kMissingDamping<T>;
  above = above > 0 ? above + filled : above;
  below -= missing - filled;
}

}  // namespace snmf::kernels
