// Second-order steps for a small fit, by Levenberg and Marquardt's method.
#pragma once

#include <functional>
#include <optional>

#include "host/solve/local_model.hpp"

namespace snmf {

/// The operations that one NewtonSystem takes, besides a fixed overhead, and the memory of a step.
double newton_operations(const kernels::Problem& problem);
double newton_bytes(const kernels::Problem& problem);

/// The damping of a run of steps, which rises until a step succeeds and falls after it.
class DampedSteps {
 public:
  /// Returns whether the factors that a step leads to will do. They may be negative or off their constraints.
  using Accepts = std::function<bool(kernels::Factors)>;

  /// `problem` must outlive the steps.
  DampedSteps(const kernels::Problem& problem, double damping) : problem_(problem), damping_(damping) {}

  /// Tries steps, each with `growth` times the damping of the last, and returns whether one was accepted.
  /// Subtracts their cost from the budget `operations`, and stops when that runs out.
  bool take(const LocalModel& model, double growth, double& operations, const Accepts& accepts);
  void lower_damping(double divisor);

  [[nodiscard]] double damping() const { return damping_; }
  /// Whether the latest model curved downward, so that its step was probably too short.
  [[nodiscard]] bool is_near_saddle() const { return is_near_saddle_; }

 private:
  const kernels::Problem& problem_;
  double damping_;
  bool is_near_saddle_ = false;
};

/// Whether the problem has multiplicative updates for its loss or weights, and is so small that a step costs
/// at most a few hundred iterations. Those updates crawl where weights are very uneven, where an entry has
/// sunk to zero, and along the valleys that a penalty makes, and a crawl can pass for convergence.
bool suits_gauss_newton(const kernels::Problem& problem);

/// Feasible factors with a misfit below `to_beat`, if damped Gauss-Newton steps from these reach any.
std::optional<kernels::Factors> gauss_newton(kernels::Factors factors, const kernels::ScaledData& data,
                                             const kernels::Problem& problem, double to_beat);

}  // namespace snmf
