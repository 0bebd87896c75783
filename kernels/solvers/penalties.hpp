// L1 and L2 penalties on the factors. A, B, G and P are defined by HalfStep in batch.hpp.
#pragma once

#include "kernels/math/penalty.hpp"
#include "kernels/solvers/batch.hpp"

namespace snmf::kernels {

template <class T>
SNMF_MATH PenalisedVector<T> penalised(const Factor<T>& factor, Index vector) {
  return {factor.vector(vector), factor.length, factor.penalty, factor.l1_scales};
}

/// What AddPenalty adds to G's diagonal.
template <class T>
SNMF_MATH T ridge_of(const HalfStep<T>& step) {
  return step.scale == Scale::kFree ? 0 : ridge_of<T>(step.a.penalty);
}

/// Under least squares.
template <class T>
struct AddPenalty {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;
  /// P without the penalty, which may lie where P does.
  Stack<T> plain;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const auto l1 = static_cast<T>(step.a.penalty.l1);
    const T* const a = step.a.vector(vector);
    const T* const before = plain.vector(vector);
    T* const product = step.product.vector(vector);
    team.template each<T>(step.a.length, [&](auto at) {
      const auto current = at.load(a);
      const auto scale = step.a.l1_scales == nullptr ? decltype(current){} + 1 : at.load(step.a.l1_scales);
      at.store(product, penalised_product<T>(at.load(before), current, scale * l1));
    });
    if (team.leader()) step.gram.vector(vector)[vector % step.rank] += ridge_of(step);
  }
};

template <class Ops, class T>
void add_penalty(Ops& ops, const HalfStep<T>& step, const Stack<T>& plain) {
  if (step.scale != Scale::kFree)
    ops.for_each_vector(step.vectors(), step.a.length, AddPenalty<T>{step, plain});
}

/// Scores each component with the penalties of both its vectors.
template <class T>
struct ScorePenalty {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const double total =
        penalised(step.a, vector).terms(team).total() + penalised(step.b, vector).terms(team).total();
    if (team.leader()) step.scores[vector] = total;
  }
};

}  // namespace snmf::kernels
