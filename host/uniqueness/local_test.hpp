// The local test, which extends Krone and Kubjas 2021 to fixed sparseness.
//
// At full rank, every nearby factorization of WH is W inv(I + D) and (I + D) H, with D's diagonal zero. To
// first order (D H)_it >= 0 where H_it = 0, (W D)_ji <= 0 where W_ji = 0, and each fixed sparseness gives one
// equation. If only D = 0 satisfies them all, no other factorization is near.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/uniqueness/structure.hpp"
#include "snmf/matrix.hpp"

namespace snmf {

/// Whether d = 0 is the only solution of  A d >= 0,  E d = 0.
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

  /// A negligible row is dropped, which can only widen the cone.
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

struct LocalOutcome {
  LocalTest test = LocalTest::kNotRun;
  /// For kFailed: a first-order feasible D, for the balanced factors. Only a witness along it is a proof.
  Matrix direction;
  /// For kNotRun.
  std::string why_not;
};

LocalOutcome local_test(const Factors& factors, const kernels::UnitL1& unit_l1, const Structure& structure);

}  // namespace snmf
