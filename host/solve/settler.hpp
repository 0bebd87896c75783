// Runs a polish (see kernels/polish.hpp) on the CPU, and finishes a slow one by Newton's method.
//
// The coordinate solver moves one factor while it holds the other, so it crawls along a valley in which both
// must move together: where components are alike, or few zeros hold them in place. Newton steps follow such a
// valley. Each is followed by the coordinate solver, which restores the constraints, frees any zero that
// should rise, and alone decides whether the factors are settled.
#pragma once

#include <memory>

#include "host/solve/gauss_newton.hpp"
#include "host/solve/solution.hpp"
#include "kernels/polish.hpp"

namespace snmf {

/// X must be dense.
class Settler {
 public:
  /// `data` must outlive the Settler.
  Settler(const kernels::ScaledData& data, const kernels::Problem& problem);

  /// Newton steps count toward `limits` and the outcome's steps as the coordinate steps that cost as much.
  kernels::PolishedFactors settle(const Factors& start, kernels::PolishLimits limits);
  /// Frees the copies of X that `settle` has made, until it is called again.
  void release() { run_.reset(); }

  [[nodiscard]] const kernels::Problem& problem() const { return problem_; }
  /// How many steps of the coordinate solver these operations pay for, up to a limit.
  [[nodiscard]] Index steps_within(double operations) const;
  [[nodiscard]] double step_operations() const;

 private:
  class Finish;

  kernels::PolishedFactors run_coordinates(const Factors& start, kernels::PolishLimits limits);

  const kernels::ScaledData& data_;
  kernels::Problem problem_;
  std::unique_ptr<kernels::Run> run_;
};

/// Whether refinement polishes a close fit of this problem.
bool suits_polished_start(const kernels::Problem& problem);

/// Where a polish of these factors leads, if its misfit is below `to_beat`.
std::optional<Factors> polished_start(const Factors& factors, const kernels::ScaledData& data,
                                      kernels::Problem problem, double to_beat);

}  // namespace snmf
