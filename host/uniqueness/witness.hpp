// Finds and checks second solutions.
#pragma once

#include <optional>
#include <random>

#include "host/uniqueness/polish.hpp"

namespace snmf {

/// Second solutions to one settled solution. All that it returns are feasible and different, and have either
/// the same product or else a clearly different one that is settled at an equal error.
class WitnessSearch {
 public:
  /// It spends from `operations`, which must outlive it.
  WitnessSearch(const Factors& solution, const kernels::Problem& problem, double& operations);
  WitnessSearch(const WitnessSearch&) = delete;
  WitnessSearch& operator=(const WitnessSearch&) = delete;

  /// Whether the solution fits each feature and sample on its own scale.
  [[nodiscard]] bool fits_each_line(const kernels::ScaledData& data) const;

  /// `rival` is settled, at an error equal to the solution's.
  std::optional<Factors> from_rival(const Factors& rival);
  /// From where a restart ended, converged or not.
  std::optional<Factors> near(const Factors& other);
  /// From a step along the local test's D.
  std::optional<Factors> along(const Matrix& direction);
  /// From random mixtures, which fall back on the rim of whatever room there is.
  std::optional<Factors> at_random();
  /// By exchanging two features, or two samples, that are equal in the data. Restarts may never find this,
  /// since they all break a tie the same way.
  [[nodiscard]] std::optional<Factors> by_symmetry(const MatrixView& x) const;
  /// For a product of less than full rank.
  std::optional<Factors> in_null_space();

 private:
  [[nodiscard]] double product_difference(const Factors& factors) const;
  [[nodiscard]] bool is_feasible_and_different(const Factors& factors) const;
  [[nodiscard]] std::optional<Factors> if_exact(Factors factors) const;
  std::optional<Factors> exact_from(const Factors& start);
  std::optional<Factors> by_mixing(const Matrix& a);
  /// Uniform about 0.
  double draw();

  Factors solution_;
  kernels::UnitL1 unit_l1_;
  Matrix product_;
  kernels::ScaledData data_;
  Polisher polisher_;
  double& operations_;
  std::minstd_rand random_{1};
};

}  // namespace snmf
