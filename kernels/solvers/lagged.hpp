// The lagged sweep, in which no projection waits for another.
//
// Hoyer's projection of a target t is gain * max(0, t - threshold), and those two numbers change slowly. So
// each row is swept alone, as in a free factor, with every column's previous pair. Then all the targets are
// projected exactly and at once, which also gives the next pairs. The result is feasible, and a fixed point
// of the exact sweep is one of this too. The loss may rise, so it runs only where momentum.hpp can undo that.
#pragma once

#include "kernels/solvers/coordinate.hpp"

namespace snmf::kernels {

template <class T>
struct ProjectTargets {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    if (step.slot_states[vector / step.rank].sweeps_exactly()) return;
    T* const a = step.a.vector(vector);
    project_column(team, step, vector, step.targets.vector(vector), a);
    // The sweep wrote whole packs, and a negative threshold makes their padding positive.
    team.each_index(step.a.stride - step.a.length, [&](Index i) { a[step.a.length + i] = 0; });
  }
};

/// Once G and P are known. Slots whose pairs cannot be trusted get exact sweeps.
template <class Ops, class T>
void lagged_sweeps(Ops& ops, const HalfStep<T>& step, int sweeps) {
  ops.sweep_flagged_exactly(step, sweeps);
  // Projecting only after the last sweep would make the loss rise in one iteration of three.
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    ops.sweep_lagged(step);
    ops.for_each_vector(step.vectors(), step.a.length, ProjectTargets<T>{step});
  }
}

}  // namespace snmf::kernels
