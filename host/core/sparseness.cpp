#include "host/core/sparseness.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/wide_loops.hpp"
#include "kernels/measure.hpp"
#include "snmf/project.hpp"

namespace snmf {

double unit_l1(Index length, double sparseness) {
  return std::lerp(std::sqrt(static_cast<double>(length)), 1.0, sparseness);
}

ScaledNorm scaled_norm(std::span<const double> vector) {
  double largest = 0;
  for (const double value : vector) largest = std::max(largest, std::abs(value));
  if (largest == 0) return {};
  const int exponent = std::isfinite(largest) ? std::ilogb(largest) : 0;
  const PowerOfTwo down(-exponent);
  double squares = 0;
  for (const double value : vector) squares += down.times(value) * down.times(value);
  return {std::sqrt(squares), exponent};
}

double norm_of(std::span<const double> vector) {
  return std::sqrt(std::transform_reduce(vector.begin(), vector.end(), vector.begin(), 0.0));
}

double squared_distance(std::span<const double> a, std::span<const double> b) {
  return in_wide_loops([=] {
    Lanes squares;
    Lanes<>::for_each(std::ssize(a),
                      [&](Index lane, Index i) { squares[lane] += (a[i] - b[i]) * (a[i] - b[i]); });
    return squares.sum();
  });
}

double unit_l1_of(std::span<const double> vector) {
  return std::reduce(vector.begin(), vector.end()) / norm_of(vector);
}

double median_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

void scale(std::span<double> vector, double factor, int exponent) {
  in_wide_loops([=, power = PowerOfTwo(exponent)] {
    Lanes<>::for_each(std::ssize(vector),
                      [&](Index, Index i) { vector[i] = power.times(vector[i]) * factor; });
  });
}

double sparseness(std::span<const double> vector) {
  if (vector.size() < 2) return std::nan("");
  const ScaledNorm norm = scaled_norm(vector);
  const PowerOfTwo down(-norm.exponent);
  double l1 = 0;
  for (const double value : vector) l1 += down.times(std::abs(value));
  return kernels::hoyer_measure(std::ssize(vector), l1, norm.mantissa);
}

}  // namespace snmf
