// solvers/coordinate.hpp in lanes: exact minimisation over one component at a time.
// G and P are defined by LaneStep in products.hpp.
#pragma once

#include "kernels/fused/penalties.hpp"
#include "kernels/fused/projection.hpp"
#include "kernels/math/updates.hpp"

namespace snmf::kernels {

/// Writes finish(column k's target).
template <class L, int Rank, class Finish>
SNMF_MATH void update_column(const LaneStep<L, Rank>& step, int k, Finish finish) {
  using V = typename L::Pack;
  V* const a = step.a + k * step.a_length;
  const V* const product = step.product + k * step.a_length;
  const V inverse_curvature = 1 / step.gram[k * Rank + k];
  for_each_fitted(step, step.a, k, [&](Index i, V fitted) {
    a[i] = finish(coordinate_target(a[i], product[i] - fitted, inverse_curvature));
  });
}

template <class L, int Rank>
SNMF_OWN_REGISTERS void sweep_free_lanes(const LaneStep<L, Rank>& given, int sweeps) {
  using V = typename L::Pack;
  const LaneStep<L, Rank> step = given;
  for (int sweep = 0; sweep < sweeps; ++sweep)
    unrolled(Constant<Rank>{},
             [&](int k) { update_column(step, k, [](V target) { return positive_part(target); }); });
}

template <class L, int Rank>
SNMF_OWN_REGISTERS void sweep_constrained_lanes(const Lanes<L>& lanes, const LaneStep<L, Rank>& given,
                                                int sweeps) {
  using V = typename L::Pack;
  const LaneStep<L, Rank> step = given;
  const double* const unit_l1 = lanes.job.unit_l1(step.side);
  const bool holds_norms = holds_unit_norms(lanes.job.scale, step.side);
  V* const before = lanes.memory + lanes.job.lane.trial;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int k = 0; k < Rank; ++k) {
      V* const a = step.a + k * step.a_length;
      for (Index i = 0; holds_norms && i < step.a_length; ++i) before[i] = in_register(a[i]);
      if (unit_l1 == nullptr) {
        update_column(step, k, [](V target) { return positive_part(target); });
      } else {
        update_column(step, k, [](V target) { return target; });
        V& threshold = lanes.threshold(step.side, k);
        threshold = project_lanes(lanes, a, static_cast<int>(step.a_length), unit_l1[k], threshold);
      }
      if (holds_norms) hold_unit_norm_in_lanes<L>(a, before, step.a_length);
    }
  }
}

}  // namespace snmf::kernels
