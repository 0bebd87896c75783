// The search of math/threshold_search.hpp with a vector in each lane.
#pragma once

#include "kernels/fused/lanes.hpp"
#include "kernels/math/threshold_search.hpp"

namespace snmf::kernels {

/// As project_onto_cone.
template <class L>
SNMF_MATH typename L::Pack project_lanes(const Lanes<L>& lanes, LanePointer<L> x, int length, double unit_l1,
                                         typename L::Pack guess) {
  using T = typename L::Number;
  using V = typename L::Pack;
  ThresholdSearch<V, T> search(guess, unit_l1);
  for (int pass = 0; pass < search.kMostPasses; ++pass) {
    Moments<V> support = empty_pass<V, T>();
    for (int i = 0; i < length; ++i) search.add(support, V{x[i]});
    if (!L::any(search.needs_pass(
            support, support.lowest, support.highest, [](V value) { return L::root(value); },
            [](auto holds) { return holds; })))
      break;
  }

  const V norm = search.nearest_norm();
  for (int i = 0; i < length; ++i) {
    const V value = x[i];
    x[i] = search.is_found() ? search.projected(value, norm) : value;
  }
  lanes.one_by_one(!search.is_found(), [&](int lane, T* scratch) {
    x.read(lane, scratch, length);
    project_onto_cone(SoloTeam{}, scratch, length, unit_l1, -kInfinity);
    x.write(lane, scratch, length);
  });
  return search.is_found() ? search.threshold() : -search.endless();
}

}  // namespace snmf::kernels
