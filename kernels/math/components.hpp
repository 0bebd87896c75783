// What every solver does to a component: start it, keep its scale in range, and redraw it if it becomes zero.
#pragma once

#include "kernels/math/projection.hpp"
#include "kernels/math/random.hpp"
#include "kernels/measure.hpp"

namespace snmf::kernels {

template <class Team, class T>
SNMF_MATH void scale_vector(const Team& team, T* x, Index length, double factor) {
  team.template each<double>(length, [&](auto at) { at.store(x, at.load(x) * factor); });
}

template <class Team, class T>
SNMF_MATH void copy_vector(const Team& team, const T* from, T* to, Index length) {
  team.template each<T>(length, [&](auto at) { at.store(to, at.load(from)); });
}

/// If every vector of both factors has this sum, WH has the same sum as X.
SNMF_HOST_AND_DEVICE double drawn_sum(double data_sum, Index rank) {
  return sqrt(data_sum / static_cast<double>(rank));
}

/// Makes x a feasible start. With `is_drawn`, x is random and scaled to `sum`; otherwise the given x is used.
/// A `unit_l1` of 0 means no sparseness constraint.
template <class Team, class T>
SNMF_MATH void start_vector(const Team& team, T* x, Index length, double unit_l1, bool is_drawn,
                            const DrawKey& key, double sum) {
  if (is_drawn) draw_uniform(team, key, x, length);
  // About 4 L^2 / 3 of a uniform vector's entries stay above the threshold.
  const double guess = is_drawn ? 1 - 4 * unit_l1 * unit_l1 / static_cast<double>(3 * length) : -kInfinity;
  if (unit_l1 > 0) project_onto_cone(team, x, length, unit_l1, guess);
  if (is_drawn) scale_vector(team, x, length, sum / sum_of(team, x, length));
}

/// Scales b to unit norm, unless its norm is within a factor `slack` of 1, and moves the scale into a, the
/// component's other vector. A zero b (possible only in a free factor) is redrawn from `key` and a is made
/// negligible, so WH is unchanged and the next update can revive the component. Returns whether b was
/// redrawn.
template <class Team, class T>
SNMF_MATH bool normalize_partner(const Team& team, T* a, Index a_length, T* b, Index b_length, double slack,
                                 const DrawKey& key) {
  double norm = norm_of(team, b, b_length);
  if (norm < slack && norm * slack > 1) return false;
  scale_vector(team, a, a_length, larger(double{kDormantNorm<T>}, norm));
  const bool has_died = norm == 0;
  if (has_died) {
    draw_uniform(team, key, b, b_length);
    norm = norm_of(team, b, b_length);
  }
  scale_vector(team, b, b_length, 1 / norm);
  return has_died;
}

}  // namespace snmf::kernels
