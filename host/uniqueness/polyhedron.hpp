// Linear inequalities in a few unknowns, and the nearest point that meets them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

using Point = std::vector<double>;

double dot(std::span<const double> a, std::span<const double> b);

class Polyhedron {
 public:
  explicit Polyhedron(Index dimension) : dimension_(dimension) {}

  /// Requires value + the sum of coefficients[j] * x[first + j * stride] >= 0.
  void add(std::span<const double> coefficients, double value = 0, Index first = 0, Index stride = 1);
  /// The same with =.
  void add_equation(std::span<const double> coefficients, double value, Index first = 0, Index stride = 1);
  void clear() { rows_.clear(), coefficients_.clear(); }

  /// By Goldfarb and Idnani's dual method. Absent if there is no such point. Subtracts its cost from
  /// `operations`.
  std::optional<Point> nearest_to(Point x, double& operations) const;

 private:
  struct Row {
    double value;
    Index first;
    Index stride;
    /// In `coefficients_`, where it has unit norm.
    Index start;
    Index size;
  };
  [[nodiscard]] double product(const Row& row, const double* x) const;

  Index dimension_;
  std::vector<Row> rows_;
  std::vector<double> coefficients_;
};

}  // namespace snmf
