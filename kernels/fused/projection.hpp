// The search of math/projection.hpp with a vector in each lane, in the working precision.
// Ties and other rare cases fall back on project_onto_cone.
#pragma once

#include "kernels/fused/lanes.hpp"

namespace snmf::kernels {

/// As project_onto_cone.
template <class L>
SNMF_MATH typename L::Pack project_lanes(const Lanes<L>& lanes, LanePointer<L> x, int length, double unit_l1,
                                         typename L::Pack guess) {
  using T = typename L::Number;
  using V = typename L::Pack;
  constexpr int kMostPasses = 24;
  const V endless = V{} + static_cast<T>(kInfinity);
  const auto l1 = static_cast<T>(unit_l1);
  const T fewest = l1 * l1 * static_cast<T>(1 + 8 * kEpsilon<T>);

  auto covers_support = !(guess > -endless);
  V cut = covers_support ? -endless : guess;
  V shift = covers_support ? V{} : guess;
  AffineMap<V> map{};
  auto is_found = endless < V{};
  for (int pass = 0; pass < kMostPasses; ++pass) {
    Moments<V> support{V{}, V{}, V{}, endless, V{}};
    V highest_outside = -endless;
    for (int i = 0; i < length; ++i) {
      const V value = x[i];
      const auto inside = value > cut;
      add_entry(support, inside, value, value - shift);
      highest_outside = inside ? highest_outside : larger(value, highest_outside);
    }
    map = affine_map(support, shift, l1, [](V value) { return L::root(value); });
    const V threshold = shift + map.threshold;
    const auto is_ordinary = support.count > fewest && map.slope < endless;
    // While slope * y is of order 1, cancellation in the spread costs the result only a rounding or two.
    const auto is_centred = map.slope * map.slope * support.squares <= 4;
    is_found = is_ordinary && is_centred && threshold < support.lowest &&
               (covers_support || threshold >= highest_outside);
    const auto goes_on = !is_found && (is_ordinary || !covers_support);
    if (!L::any(goes_on)) break;
    cut = goes_on ? (is_ordinary ? (is_centred ? threshold : cut) : -endless) : cut;
    shift = goes_on ? (is_ordinary ? (is_centred ? threshold : shift + map.mean) : V{}) : shift;
    covers_support = covers_support || (goes_on && (is_centred || !is_ordinary));
  }

  const V norm = larger(V{} + static_cast<T>(kDormantNorm<T>), map.overlap);
  const V level = norm * map.level;
  const V slope = norm * map.slope;
  for (int i = 0; i < length; ++i) {
    const V value = x[i];
    const V projected = value <= cut ? V{} : positive_part(level + slope * (value - shift));
    x[i] = is_found ? projected : value;
  }
  lanes.one_by_one(!is_found, [&](int lane, T* scratch) {
    x.read(lane, scratch, length);
    project_onto_cone(SoloTeam{}, scratch, length, unit_l1, -kInfinity);
    x.write(lane, scratch, length);
  });
  return is_found ? shift + map.threshold : -endless;
}

}  // namespace snmf::kernels
