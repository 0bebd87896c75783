// normalize_partner of math/components.hpp in lanes.
#pragma once

#include "kernels/fused/lanes.hpp"

namespace snmf::kernels {

/// Normalises each vector of this side's partner that is out of range, or all with `to_unit`. G's diagonal
/// gives the norms.
template <class L>
SNMF_OWN_REGISTERS void normalize_lanes(const Lanes<L>& lanes, int side, bool to_unit) {
  using T = typename L::Number;
  using V = typename L::Pack;
  const FactorLayout layout = lanes.job.layout;
  const int a_length = layout.length(side);
  const int b_length = layout.length(1 - side);
  for (int k = 0; k < layout.rank; ++k) {
    V* const a = lanes.vector(side, k);
    V* const b = lanes.vector(1 - side, k);
    const V square = lanes.memory[lanes.job.lane.gram + k * layout.rank + k];
    const auto is_in_range = is_in_norm_range<T>(square);
    lanes.one_by_one(!is_in_range, [&](int lane, T* scratch) {
      V& revivals = lanes.revivals(1 - side, k);
      const DrawKey key = key_of_vector(lanes.job.key_of(lanes.slot[lane]), 1 - side, k,
                                        static_cast<int>(revivals[lane]) + 1);
      read_lane<L>(a, lane, scratch, a_length);
      read_lane<L>(b, lane, scratch + a_length, b_length);
      if (normalize_partner(SoloTeam{}, scratch, a_length, scratch + a_length, b_length, 1, key))
        ++revivals[lane];
      write_lane<L>(a, lane, scratch, a_length);
      write_lane<L>(b, lane, scratch + a_length, b_length);
    });
    if (!to_unit) continue;
    const V norm = is_in_range ? square_root(square) : V{} + 1;
    const V inverse = 1 / norm;
    for (int i = 0; i < a_length; ++i) a[i] *= norm;
    for (int t = 0; t < b_length; ++t) b[t] *= inverse;
  }
}

}  // namespace snmf::kernels
