// The arithmetic of products by steps, entry by entry. solvers/steps.hpp explains the method.
// V is a float or a SIMD pack of them.
#pragma once

#include "kernels/math/portable.hpp"

namespace snmf::kernels {

/// The nearest whole number, for values below 2^22.
template <class V>
SNMF_HOST_AND_DEVICE V nearest_whole(V value) {
  // At this size a float's last place is worth 1.
  constexpr float kWholeOnly = 0x1.8p23F;
  return (value + kWholeOnly) - kWholeOnly;
}

/// An entry of X as a number from 0 to 255, on the grid of its line (see ByteGrid).
template <class V>
SNMF_HOST_AND_DEVICE V byte_of(V entry, V lowest, V unit) {
  return nearest_whole((entry - lowest) / unit);
}

/// How a vector's last step was written as small whole numbers.
struct StepScale {
  /// The step is this times the numbers.
  float unit;
  /// Of the numbers.
  float sum;
  /// Whether the step is from zero, so that the earlier product is dropped.
  bool is_from_zero;
};

/// A line of X times a step, from the whole-number product of their bytes.
template <class V>
SNMF_MATH V product_with_step(V byte_product, V lowest, V unit, const StepScale& step) {
  return (byte_product * unit + lowest * step.sum) * step.unit;
}

/// A step's numbers lie within plus or minus this, so that `depth` products with bytes add up in 32 bits.
/// `most` is what the device's instructions allow.
inline Index step_levels(Index most, Index depth) { return smaller(most, INT32_MAX / (255 * depth)); }

}  // namespace snmf::kernels
