// Polishing: the coordinate solver in float64, accelerated, until the factors stand still.
//
// Equal errors prove nothing, since a slow restart has almost its final error long before it has its final
// factors. A solution is settled only when an iteration moves it by next to nothing. One that is still 1e-3
// from its limit could pass only where the loss is flat to 1e-10.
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

  /// Takes g(z) and g(z) - z. Returns the mixture of the recent images whose step would be least.
  Vector next(const Vector& image, const Vector& step);
  void forget();

 private:
  /// Differences between consecutive images and between their steps, scaled so that the latter are unit.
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

/// Polishing is by least squares, and only an exact fit is the same under every loss. So under another loss a
/// polish is tried from this relative error, and settles only at 0.
inline constexpr double kWorthAnExactPolish = 1e-2;

/// Always on the CPU, and on dense data.
class Polisher {
 public:
  /// `data` must outlive it.
  Polisher(const kernels::ScaledData& data, kernels::Problem problem);

  /// Takes what it spends off `operations`, and stops when they run out. A feasible start never comes back
  /// worse.
  Polished polish(const Factors& start, double& operations);

 private:
  const kernels::ScaledData& data_;
  bool needs_exact_fit_;
  kernels::Problem problem_;
  std::unique_ptr<kernels::Run> run_;
};

}  // namespace snmf
