// Whether d = 0 is the only solution of  A d >= 0,  E d = 0.
#pragma once

#include <span>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

class Cone {
 public:
  enum class Relation { kAtLeastZero, kZero };
  struct Answer {
    enum class Kind { kOnlyZero, kOpen, kUnknown };
    Kind kind = Kind::kUnknown;
    /// For kOpen: a solution that is not zero.
    std::vector<double> direction;
  };

  explicit Cone(int unknowns) : unknowns_(unknowns) {}

  /// A row of next to nothing is left out, which can only widen the cone.
  void add_row(std::span<const int> unknowns, std::span<const double> coefficients, Relation relation);

  /// kOnlyZero rests on a certificate that is checked here, not on the LP solver's tolerances.
  [[nodiscard]] Answer solve() const;

 private:
  struct WeakestDirection {
    double singular_value;
    std::vector<double> direction;
  };
  [[nodiscard]] WeakestDirection weakest_direction() const;
  [[nodiscard]] bool holds(const std::vector<double>& direction) const;
  [[nodiscard]] int rows() const { return static_cast<int>(relations_.size()); }

  int unknowns_;
  /// Compressed rows, each of unit norm.
  std::vector<int> starts_{0};
  std::vector<int> indices_;
  std::vector<double> values_;
  std::vector<Relation> relations_;
};

}  // namespace snmf
