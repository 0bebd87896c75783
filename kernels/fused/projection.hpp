// The search of math/threshold_search.hpp with a vector in each lane.
#pragma once

#include "kernels/fused/lanes.hpp"
#include "kernels/math/threshold_search.hpp"

namespace snmf::kernels {

template <class L, class Mask>
SNMF_OWN_REGISTERS void project_one_by_one(const Lanes<L>& lanes, Mask mask, typename L::Pack* x, int length,
                                           double unit_l1) {
  lanes.one_by_one(mask, [&](int lane, typename L::Number* scratch) {
    read_lane<L>(x, lane, scratch, length);
    project_onto_cone(SoloTeam{}, scratch, length, unit_l1, -kInfinity);
    write_lane<L>(x, lane, scratch, length);
  });
}

/// As project_onto_cone.
template <class L>
SNMF_MATH typename L::Pack project_lanes(const Lanes<L>& lanes, typename L::Pack* x, int length,
                                         double unit_l1, typename L::Pack guess) {
  using T = typename L::Number;
  using V = typename L::Pack;
  ThresholdSearch<V, T> search(guess, unit_l1);
  for (int pass = 0; pass < search.kMostPasses; ++pass) {
    Moments<V> support = empty_pass<V, T>();
    for (int i = 0; i < length; ++i) search.add(support, V{x[i]});
    if (!L::any(search.needs_pass(
            support, support.lowest, support.highest, [](V value) { return square_root(value); },
            [](auto holds) { return holds; })))
      break;
  }

  const V norm = search.nearest_norm();
  if (!L::any(!search.is_found())) {
    for (int i = 0; i < length; ++i) x[i] = search.projected(V{x[i]}, norm);
    return search.threshold();
  }
  for (int i = 0; i < length; ++i) x[i] = search.is_found() ? search.projected(V{x[i]}, norm) : x[i];
  project_one_by_one(lanes, !search.is_found(), x, length, unit_l1);
  return search.is_found() ? search.threshold() : -search.endless();
}

}  // namespace snmf::kernels
