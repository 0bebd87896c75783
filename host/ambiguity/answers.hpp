// The one answer for each vector. Every output that says what to trust follows from it.
#pragma once

#include <cmath>
#include <numbers>

#include "snmf/verdict.hpp"

namespace snmf {

constexpr double in_degrees(double radians) { return radians * 180 / std::numbers::pi; }

/// Verdict::threshold_degrees. Without noise, any two solutions that differ can be told apart.
inline double threshold_degrees(bool is_exact, double rival_cosine) {
  return in_degrees(is_exact ? kSameSolution : std::acos(rival_cosine));
}

/// `degrees` is the widest turn that was seen, or NaN. A proof concerns WH alone, so a vector that it covers
/// may still move in a fit with another product.
inline Identity identity_of(double degrees, double threshold, bool is_proved) {
  if (degrees > threshold) return Identity::kMoves;
  return is_proved ? Identity::kIdentified : Identity::kOpen;
}

}  // namespace snmf
