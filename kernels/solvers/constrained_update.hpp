// A multiplicative update that keeps a vector's sparseness or its norm, under any loss.
//
// The plain update is a * fall / rise, where the gradient is rise - fall. A constraint's own gradient, times
// a multiplier, is split in the same way and added, so the fixed points are the constrained optima. Unlike a
// projection, this never makes an entry zero, where a divergence could be infinite.
#pragma once

#include "kernels/math/components.hpp"
#include "kernels/math/updates.hpp"
#include "kernels/solvers/batch.hpp"

namespace snmf::kernels {

/// One vector's update, for any multiplier of the constraint |a|_1 = unit_l1 |a|_2.
template <class T>
struct TiltedUpdate {
  const T* a;
  const T* fall;
  const T* rise;
  Index length;
  double power;
  double unit_l1;
  /// unit_l1 / |a|_2, and the size of `rise`.
  double peak_rate;
  double size;
  /// What holding the norm adds to each part of the gradient, per unit of a.
  Slope<double> of_norm;

  /// `tilt` stands for the multiplier. At 0 this is the plain update, at 1 it squares a, and at -1 it levels
  /// a.
  template <class At>
  SNMF_MATH auto entries(const At& at, double tilt) const {
    constexpr double kTiny = 1e-100;
    const double kept = 1 - fabs(tilt);
    const double pull = fabs(tilt) * size;
    const auto now = at.load(a);
    const auto flat = decltype(now){} + (pull + kTiny);
    const auto peaked = now * (pull * peak_rate) + kTiny;
    return stepped<double>(now, (at.load(fall) + now * of_norm.fall) * kept + (tilt > 0 ? peaked : flat),
                           (at.load(rise) + now * of_norm.rise) * kept + (tilt > 0 ? flat : peaked), power);
  }

  /// Positive if the result is not sparse enough.
  template <class Team>
  SNMF_MATH double excess(const Team& team, double tilt) const {
    typename Team::template Pack<double> sum{};
    typename Team::template Pack<double> squares{};
    team.template each<double>(length, [&](auto at) {
      const auto next = entries(at, tilt);
      sum += next, squares += next * next;
    });
    const double l1 = team.sum(sum);
    return l1 / (unit_l1 * sqrt(team.sum(squares))) - 1;
  }

  /// Finds the tilt that gives the sparseness, by the Illinois method. Returns false if there is none.
  template <class Team>
  SNMF_MATH bool find_tilt(const Team& team, double& tilt) const {
    constexpr int kMostSteps = 60;
    constexpr double kTolerance = sizeof(T) == sizeof(float) ? 1e-8 : 1e-13;
    double other = 0;
    double at_other = 0;
    double at_tilt = 0;
    tilt = 0;
    for (int step = 0; step < kMostSteps; ++step) {
      const double next = step == 0   ? 0
                          : step == 1 ? (at_tilt > 0 ? 1 : -1)
                                      : tilt - at_tilt * (tilt - other) / (at_tilt - at_other);
      const double at_next = excess(team, next);
      const bool has_crossed = at_next * at_tilt < 0;
      if (has_crossed) other = tilt;
      at_other = has_crossed ? at_tilt : at_other / 2;
      tilt = next, at_tilt = at_next;
      if (fabs(at_tilt) <= kTolerance) return true;
      if (step == 1 && !has_crossed) break;
    }
    return false;
  }
};

/// Updates A from the two parts of its gradient, which are in `product` and `rise`.
template <class T>
struct ConstrainedUpdate {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const Index k = vector % step.rank;
    if (step.keeps_vector(k)) return;
    const Index length = step.a.length;
    T* const a = step.a.vector(vector);
    const T* const fall = step.product.vector(vector);
    const T* const rise = step.rise.vector(vector);
    const double squares = dot_of(team, a, a, length);
    const double rise_along = dot_of(team, a, rise, length);
    Slope<double> of_norm{0, 0};
    if (step.holds_norm(step.a, k)) of_norm = {rise_along / squares, dot_of(team, a, fall, length) / squares};
    const double step_share = step.slot_states[vector / step.rank].step[step.a.side] / safe_step(step.rank);
    const double unit_l1 = step.a.is_constrained() ? step.a.unit_l1[k] : 0;
    const TiltedUpdate<T> update{a,
                                 fall,
                                 rise,
                                 length,
                                 step.update_power * step_share,
                                 unit_l1,
                                 unit_l1 / sqrt(squares),
                                 rise_along / sum_of(team, a, length),
                                 of_norm};
    double tilt = 0;
    const bool is_feasible = unit_l1 == 0 || update.find_tilt(team, tilt);
    team.template each<double>(length,
                               [&](auto at) { at.store(a, update.entries(at, is_feasible ? tilt : 0)); });
    if (!is_feasible) project_onto_cone(team, a, length, unit_l1, -kInfinity);
    if (step.holds_norm(step.a, k)) scale_vector(team, a, length, 1 / norm_of(team, a, length));
  }
};

/// Raises the zeros of a projected start, which multiplicative updates would hardly move. It leaves a
/// gradient of 0, with which ConstrainedUpdate restores the sparseness.
template <class T>
struct LiftStart {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    using V = typename Team::template Pack<T>;
    if (step.keeps_vector(vector % step.rank)) return;
    T* const a = step.a.vector(vector);
    const double mean = sum_of(team, a, step.a.length) / static_cast<double>(step.a.length);
    const V least = V{} + static_cast<T>(larger(double{kDormantNorm<T>}, kMostLift * mean));
    team.template each<T>(step.a.length, [&](auto at) {
      at.store(a, larger(least, at.load(a)));
      at.store(step.product.vector(vector), V{} + 1);
      at.store(step.rise.vector(vector), V{} + 1);
    });
  }
};

}  // namespace snmf::kernels
