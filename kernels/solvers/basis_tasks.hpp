// The blocks path's momentum, with a team for each of W's columns. A is the current W of BasisUpdater.
#pragma once

#include "kernels/solvers/components.hpp"

namespace snmf::kernels {

/// As in Basis.
template <class T>
struct BasisStacks {
  Stack<T> w;
  Stack<T> previous;
  Stack<T> first;
};

template <class T>
struct ExtrapolateBasis {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  BasisStacks<T> basis;
  T weight;
  bool revives;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index k) const {
    using V = typename Team::template Pack<T>;
    constexpr double kLeastSquaredNorm = 1e-8;
    T* const a = step.a.vector(k);
    if (step.keeps_vector(k)) return copy_vector(team, basis.w.vector(k), a, step.a.length);
    const V least = V{} + static_cast<T>(step.least_entry);
    team.template each<T>(step.a.length, [&](auto at) {
      const V now = at.load(basis.w.vector(k));
      const V before = at.load(basis.previous.vector(k));
      at.store(a, is_least_squares(step.loss)
                      ? with_momentum(now, before, weight)
                      : extrapolated<T>(larger(least, now), larger(least, before), weight));
    });
    if (revives && dot_of(team, a, a, step.a.length) < kLeastSquaredNorm)
      copy_vector(team, basis.first.vector(k), a, step.a.length);
  }
};

/// The shifts are in the scores.
template <class T>
struct TakeBasis {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  BasisStacks<T> basis;
  bool is_kept;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index k) const {
    const auto shift = static_cast<T>(step.scores[k]);
    T* const w = basis.w.vector(k);
    team.template each<T>(step.a.length, [&](auto at) {
      at.store(basis.previous.vector(k), at.load(w) * shift);
      at.store(w, at.load(is_kept ? step.a.vector(k) : w) * shift);
    });
  }
};

}  // namespace snmf::kernels
