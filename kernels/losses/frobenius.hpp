// Least squares: half the squared Frobenius norm of X - WH.
#pragma once

#include "kernels/losses/loss.hpp"

namespace snmf::kernels {

struct FrobeniusLoss {
  static constexpr LossTraits kTraits{
      .name = "frobenius",
      .full_name = "Frobenius norm of the residual",
      .label = "relative error",
      .solvers = {Solver::kCoordinate, Solver::kHoyer, Solver::kMultiplicative},
      // With both factors free, Hoyer's algorithm is Lee and Seung's.
      .multiplicative_update = Solver::kHoyer,
      .is_least_squares = true,
      .holds_sparseness = true,
      .is_for_counts = false,
      .degree = 2,
      .operations_per_entry = 4};

  template <class T, class V>
  static SNMF_HOST_AND_DEVICE V entry(V x, V fitted) {
    return (x - fitted) * (x - fitted);
  }
  static SNMF_HOST_AND_DEVICE double total(const FitSums& sums) { return sums.squares; }
  static SNMF_HOST_AND_DEVICE double data_size(double squares, double /*sum*/) { return squares; }
  static SNMF_HOST_AND_DEVICE double squared_misfit(double total, double size) { return total / size; }
};

}  // namespace snmf::kernels
