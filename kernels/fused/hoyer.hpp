// solvers/hoyer.hpp in lanes: a projected gradient step with a line search, or a multiplicative update.
// A, G and P are defined by LaneStep in products.hpp.
#pragma once

#include "kernels/fused/products.hpp"
#include "kernels/fused/projection.hpp"
#include "kernels/math/updates.hpp"

namespace snmf::kernels {

template <class L, int Rank>
SNMF_OWN_REGISTERS void hoyer_lanes(const Lanes<L>& lanes, const LaneStep<L, Rank>& step) {
  using T = typename L::Number;
  using V = typename L::Pack;
  const auto length = static_cast<int>(step.a_length);
  const int entries = Rank * length;
  V* const trial = lanes.memory + lanes.job.lane.trial;
  V* const move = lanes.memory + lanes.job.lane.move;
  for (int k = 0; k < Rank; ++k) {
    for_each_fitted(step, step.a, k, [&](Index i, V fitted) { move[Index{k} * length + i] = fitted; });
  }
  const double* const unit_l1 = lanes.job.unit_l1(step.side);
  if (unit_l1 == nullptr) {
    for (int i = 0; i < entries; ++i)
      step.a[i] = multiplicative_update<T>(step.a[i], step.product[i], move[i]);
    return;
  }

  // gradient = A G - P
  V* const gradient = step.product;
  for (int i = 0; i < entries; ++i) gradient[i] = move[i] - step.product[i];
  V& size = lanes.memory[lanes.job.lane.steps + step.side];
  auto is_searching = size > 0;
  for (int tried = 0; tried < kTrialsPerIteration && L::any(is_searching); ++tried) {
    // trial = projection of (A - step * gradient),  move = trial - A
    for (int i = 0; i < entries; ++i) trial[i] = step.a[i] - gradient[i] * size;
    for (int k = 0; k < Rank; ++k) {
      V& threshold = lanes.threshold(step.side, k);
      const V found = project_lanes(lanes, trial + k * length, length, unit_l1[k], threshold);
      threshold = is_searching ? found : threshold;
    }
    for (int i = 0; i < entries; ++i) move[i] = trial[i] - step.a[i];
    V change{};
    for (int k = 0; k < Rank; ++k) {
      for_each_fitted(step, move, k, [&](Index i, V curvature) {
        const Index entry = Index{k} * length + i;
        change += loss_change(move[entry], gradient[entry], curvature);
      });
    }
    const auto is_accepted = is_searching && change < 0;
    for (int i = 0; i < entries; ++i) step.a[i] = is_accepted ? trial[i] : step.a[i];
    size = is_searching ? next_step<T>(size, is_accepted, Rank) : size;
    is_searching = is_searching && !is_accepted;
  }
}

}  // namespace snmf::kernels
