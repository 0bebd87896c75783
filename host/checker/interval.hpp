// Arithmetic that rounds outward, so that the true value always lies between the ends.
#pragma once

#include <algorithm>
#include <cmath>

#include "host/checker/certificate.hpp"

namespace snmf::checker {

/// Write conditions so that NaN makes them false.
inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Refusal(otherwise);
}

struct Interval {
  double low = 0;
  double high = 0;

  Interval(double exact) : low(exact), high(exact) {}  // NOLINT(google-explicit-constructor): it is a number
  /// The ends may each have been rounded once.
  Interval(double least, double most)
      : low(std::nextafter(least, -HUGE_VAL)), high(std::nextafter(most, HUGE_VAL)) {
    require(std::isfinite(low) && std::isfinite(high), "a bound is not finite");
  }
};

inline Interval operator+(Interval a, Interval b) { return {a.low + b.low, a.high + b.high}; }
inline Interval operator-(Interval a, Interval b) { return {a.low - b.high, a.high - b.low}; }
inline Interval operator*(Interval a, Interval b) {
  const auto [least, most] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {least, most};
}
/// Each divisor here is a margin that the proof needs.
inline Interval operator/(Interval a, Interval b) {
  require(b.low > 0, "its margins do not cover the rounding and the spread of the sparseness");
  return a * Interval(1 / b.high, 1 / b.low);
}
inline Interval root(Interval a) { return {std::sqrt(std::max(0.0, a.low)), std::sqrt(a.high)}; }

/// A computed value with at most this relative error.
inline Interval within(double value, double error) { return value * (1 + Interval(-error, error)); }

}  // namespace snmf::checker
