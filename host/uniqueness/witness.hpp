// Finds and checks second solutions.
#pragma once

#include <optional>
#include <random>

#include "host/uniqueness/polish.hpp"

namespace snmf {

/// Searches for a witness to a settled solution (see polish.hpp). Every result is feasible and differs from
/// the solution. It has either the same product WH, or a clearly different one that is settled at an equal
/// error.
class WitnessSearch {
 public:
  /// The search subtracts its cost from the budget `operations`, which must outlive it.
  WitnessSearch(const Factors& solution, const kernels::Problem& problem, double& operations);
  WitnessSearch(const WitnessSearch&) = delete;
  WitnessSearch& operator=(const WitnessSearch&) = delete;

  /// Whether the solution fits each feature and sample on its own scale.
  [[nodiscard]] bool fits_each_line(const kernels::ScaledData& data) const;

  /// `rival` is settled, at an error equal to the solution's.
  std::optional<Factors> from_rival(const Factors& rival);
  /// Mixes the solution toward another restart's factors, converged or not.
  std::optional<Factors> near(const Factors& other);
  /// Steps along the direction D that the local test found.
  std::optional<Factors> along(const Matrix& direction);
  /// Tries random mixing matrices, each then moved back to the boundary of the feasible set.
  std::optional<Factors> at_random();
  /// For a product of less than full rank.
  std::optional<Factors> in_null_space();

  /// Whether it met other factors that are a witness only by the rounding of their sparseness.
  [[nodiscard]] bool has_near_witness() const { return has_near_witness_; }

 private:
  [[nodiscard]] double product_difference(const Factors& factors) const;
  [[nodiscard]] bool is_feasible_and_different(const Factors& factors) const;
  std::optional<Factors> if_exact(Factors factors);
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
  bool has_near_witness_ = false;
};

}  // namespace snmf
