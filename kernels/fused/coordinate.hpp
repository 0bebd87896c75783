// solvers/coordinate.hpp in lanes: exact minimisation over one component at a time.
// G and P are defined by LaneStep in products.hpp.
#pragma once

#include "kernels/fused/products.hpp"
#include "kernels/fused/projection.hpp"
#include "kernels/math/updates.hpp"

namespace snmf::kernels {

/// The rows of a free factor do not depend on each other, so they are swept while their P is in registers.
template <class L>
SNMF_MATH void sweep_free_lanes(const LaneStep<L>& step, int sweeps) {
  using V = typename L::Pack;
  step.with_rank([&](auto rank) {
    constexpr int kRank = decltype(rank)::kValue;
    V inverse_curvature[kRank];
    unrolled(rank, [&](int k) { inverse_curvature[k] = 1 / step.gram[k * kRank + k]; });
    const V zero = L::held(V{});
    for_each_row_pair(step, rank, [&](const int* places, auto& products) {
      V rows[2][kRank];
      const auto each_entry = [&](auto f) {
        unrolled(rank, [&](int k) { unrolled(Constant<2>{}, [&](int i) { f(i, k); }); });
      };
      each_entry([&](int i, int k) { rows[i][k] = step.a[k * step.a_length + places[i]]; });
      for (int sweep = 0; sweep < sweeps; ++sweep) {
        each_entry([&](int i, int k) {
          // The most recently updated entry is used last, which shortens the dependency chain.
          V descent = products[i][k];
          unrolled(rank, [&](int j) {
            descent -= rows[i][(k + j) % kRank] * step.gram[k * kRank + (k + j) % kRank];
          });
          rows[i][k] = larger(zero, coordinate_target(rows[i][k], descent, inverse_curvature[k]));
          // Storing at once also stops the compiler from trying to keep all of G in registers.
          step.a[k * step.a_length + places[i]] = rows[i][k];
        });
      }
    });
  });
}

template <class L>
SNMF_MATH void sweep_constrained_lanes(const Lanes<L>& lanes, const LaneStep<L>& step, int sweeps) {
  using V = typename L::Pack;
  for (int sweep = sweeps; sweep > 0; --sweep) {
    for (int k = 0; k < step.rank; ++k) {
      const LanePointer<L> a = step.a + k * step.a_length;
      const LanePointer<L> product = step.product + k * step.a_length;
      const V inverse_curvature = 1 / step.gram[k * step.rank + k];
      for_each_fitted(step, step.a, k, [&](int i, V fitted) {
        a[i] = coordinate_target(a[i], product[i] - fitted, inverse_curvature);
      });
      V& threshold = lanes.threshold(step.side, k);
      threshold = project_lanes(lanes, a, step.a_length, lanes.job.unit_l1(step.side)[k], threshold);
    }
  }
}

}  // namespace snmf::kernels
