// Polishing: the coordinate solver in float64, with Anderson acceleration, until the factors stop changing.
//
// Equal errors prove nothing, since a slow restart nears its final error long before its final factors. So a
// solution is called "settled" only when an iteration barely moves it. A point 1e-3 from its limit could pass
// this test only where the loss is flat to 1e-10.
#pragma once

#include <memory>
#include <vector>

#include "host/solve/solution.hpp"
#include "host/solve/verdict_budget.hpp"

namespace snmf {

/// Anderson's acceleration of a fixed-point iteration z <- g(z) (type II; Walker and Ni 2011).
class Anderson {
 public:
  using Vector = std::vector<double>;
  static constexpr Index kDepth = kPolishHistory;

  explicit Anderson(Index size);

  /// Takes g(z) and the residual g(z) - z. Returns the combination of recent g(z) with the least residual.
  Vector next(const Vector& image, const Vector& step);
  void forget();

 private:
  /// Differences of consecutive g(z) and of their residuals, scaled so that the latter have unit norm.
  Matrix image_changes_;
  Matrix step_changes_;
  Matrix gram_{kDepth, kDepth};
  Vector last_image_;
  Vector last_step_;
  Index changes_ = 0;
};

struct Polished {
  Factors factors;
  double error = 0;
  bool is_settled = false;
};

/// By how much the error may rise when a sparseness that was met in float32 is met to the last digit.
double cost_of_feasibility(const Factors& factors, const kernels::Problem& problem);

/// Polishing minimises least squares, which agrees with other losses only at an exact fit. So under another
/// loss a polish is tried only up to this relative error, and settles only if the error reaches 0.
inline constexpr double kWorthAnExactPolish = 1e-2;

/// Always on the CPU, and on dense data.
class Polisher {
 public:
  /// `data` must outlive the Polisher.
  Polisher(const kernels::ScaledData& data, kernels::Problem problem);

  /// Subtracts its cost from the budget `operations`, and stops when that runs out. The result is never worse
  /// than a feasible start.
  Polished polish(const Factors& start, double& operations);

 private:
  const kernels::ScaledData& data_;
  bool needs_exact_fit_;
  kernels::Problem problem_;
  std::unique_ptr<kernels::Run> run_;
};

}  // namespace snmf
