// Least squares: half the squared Frobenius norm of X - WH.
#pragma once

#include "kernels/losses/loss.hpp"

namespace snmf::kernels {

struct FrobeniusLoss {
  static constexpr LossTraits kTraits{
      .name = "frobenius",
      .full_name = "Frobenius norm of the residual",
      .label = "loss",
      .solvers = {Solver::kCoordinate, Solver::kHoyer, Solver::kMultiplicative},
      // With both factors free, Hoyer's algorithm is Lee and Seung's.
      .multiplicative_update = Solver::kHoyer,
      .is_least_squares = true,
      .needs_every_entry = false,
      .is_for_counts = false,
      .operations_per_entry = 4};

  template <class T, class V>
  static SNMF_HOST_AND_DEVICE V entry(V x, V fitted, T /*parameter*/) {
    return (x - fitted) * (x - fitted);
  }
  static SNMF_HOST_AND_DEVICE double degree(double /*parameter*/) { return 2; }
};

}  // namespace snmf::kernels
