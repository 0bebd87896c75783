#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace snmf {

/// A mean and its standard error.
struct Measured {
  double mean = 0;
  double error = 0;

  /// Student's t, with 0 / 0 as 0.
  [[nodiscard]] double in_errors() const { return mean == 0 ? 0 : mean / error; }
};

/// Needs at least two values.
inline Measured measured(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / (count - 1) / count)};
}

/// The mean of paired differences, in which the variation common to both series cancels.
inline Measured measured_difference(std::vector<double> first, const std::vector<double>& second) {
  std::ranges::transform(first, second, first.begin(), std::minus{});
  return measured(first);
}

}  // namespace snmf
