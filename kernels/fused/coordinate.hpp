// solvers/coordinate.hpp in lanes: exact minimisation over one component at a time.
// G and P are defined by LaneStep in products.hpp.
#pragma once

#include "kernels/fused/products.hpp"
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
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int k = 0; k < Rank; ++k) {
      update_column(step, k, [](V target) { return target; });
      V& threshold = lanes.threshold(step.side, k);
      threshold = project_lanes(lanes, step.a + k * step.a_length, static_cast<int>(step.a_length),
                                lanes.job.unit_l1(step.side)[k], threshold);
    }
  }
}

}  // namespace snmf::kernels
