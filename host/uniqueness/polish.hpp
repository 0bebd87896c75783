// The host's side of a polish (see kernels/polish.hpp and solve/settler.hpp): its budget, and the check of
// its result.
#pragma once

#include "host/solve/settler.hpp"
#include "host/solve/verdict_budget.hpp"

namespace snmf {

struct Polished {
  Factors factors;
  double error = 0;
  bool is_settled = false;
};

/// How nearly a fit in float32 has its sparseness.
inline constexpr double kFloat32Rounding = 1e-6;

/// By how much the error may rise when a sparseness that was met in float32 is met to the last digit.
double cost_of_feasibility(const Factors& factors, const kernels::Problem& problem);

/// Polishing minimises least squares, which agrees with other losses only at an exact fit. So under another
/// loss a polish is tried only up to this relative error, and settles only if the error reaches 0.
inline constexpr double kWorthAnExactPolish = 1e-2;

/// X must be dense.
class Polisher {
 public:
  /// `data` must outlive the Polisher.
  Polisher(const kernels::ScaledData& data, const kernels::Problem& problem);

  /// Subtracts its cost from the budget `operations`, and stops when that runs out. The result is never worse
  /// than a feasible start.
  Polished polish(const Factors& start, double& operations);

  /// Frees the copies of X that `polish` has made, until it is called again.
  void release() { settler_.release(); }

 private:
  [[nodiscard]] const kernels::Problem& problem() const { return settler_.problem(); }

  const kernels::ScaledData& data_;
  bool needs_exact_fit_;
  Settler settler_;
};

}  // namespace snmf
