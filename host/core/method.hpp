// Which solver a job runs, and whether with momentum. Settings, plans and reports all ask here.
#pragma once

#include "kernels/losses/losses.hpp"

namespace snmf {

constexpr kernels::LossTraits loss_traits(Loss loss) {
  return kernels::with_loss(loss, [](auto kind) { return decltype(kind)::kTraits; });
}

struct Method {
  /// The solver as settings and reports name it. Never kAuto.
  Solver solver;
  /// The update that the kernels run for it.
  Solver update;
  bool has_momentum;
};

constexpr Method method_for(Loss loss, Solver wanted, bool wants_momentum = false, Index missing = 0) {
  const kernels::LossTraits traits = loss_traits(loss);
  const Solver solver = wanted == Solver::kAuto ? traits.solvers.front() : wanted;
  return {solver, solver == Solver::kMultiplicative ? traits.multiplicative_update : solver,
          wants_momentum && solver == Solver::kCoordinate && missing == 0};
}

}  // namespace snmf
