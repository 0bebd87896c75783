// L1 and L2 penalties on the factors. A, B, G and P are defined by HalfStep in batch.hpp.
#pragma once

#include "kernels/math/components.hpp"
#include "kernels/solvers/batch.hpp"

namespace snmf::kernels {

/// A vector's L1 and L2 terms.
struct PenaltyTerms {
  double linear;
  double quadratic;

  [[nodiscard]] SNMF_MATH double total() const { return linear + quadratic; }
};

template <class Team, class T>
SNMF_MATH PenaltyTerms penalty_of(const Team& team, const Factor<T>& factor, Index vector) {
  const T* const x = factor.vector(vector);
  return {factor.penalty.l1 * sum_of(team, x, factor.length),
          factor.penalty.l2 / 2 * dot_of(team, x, x, factor.length)};
}

/// Moves scale between a component's two vectors until their penalties are least. WH stays as it is. The
/// updates would get there too, but only over thousands of iterations.
template <class Team, class T>
SNMF_MATH void balance_penalties(const Team& team, const HalfStep<T>& step, Index vector) {
  constexpr int kNewtonSteps = 8;
  const PenaltyTerms a = penalty_of(team, step.a, vector);
  const PenaltyTerms b = penalty_of(team, step.b, vector);
  if (!(a.total() > 0 && b.total() > 0)) return;
  double shift = 1;
  for (int i = 0; i < kNewtonSteps; ++i) {
    // The penalty is convex in the logarithm of the shift.
    const PenaltyTerms up{a.linear * shift, a.quadratic * shift * shift};
    const PenaltyTerms down{b.linear / shift, b.quadratic / (shift * shift)};
    const double move = (up.linear - down.linear + 2 * (up.quadratic - down.quadratic)) /
                        (up.linear + down.linear + 4 * (up.quadratic + down.quadratic));
    shift *= (2 - move) / (2 + move);
  }
  scale_vector(team, step.a.vector(vector), step.a.length, shift);
  scale_vector(team, step.b.vector(vector), step.b.length, 1 / shift);
}

/// What AddPenalty adds to G's diagonal.
template <class T>
SNMF_MATH T ridge_of(const HalfStep<T>& step) {
  return step.scale == Scale::kFree ? 0 : static_cast<T>(step.a.penalty.l2) + static_cast<T>(kDormantNorm<T>);
}

/// Under least squares, A's penalty is a change to G and P. So is a slight pull toward A itself, which keeps
/// the update finite when a penalty has made a vector of B zero.
template <class T>
struct AddPenalty {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;
  /// P without the penalty, which may lie where P does.
  Stack<T> plain;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    constexpr auto kPull = static_cast<T>(kDormantNorm<T>);
    const auto l1 = static_cast<T>(step.a.penalty.l1);
    const T* const a = step.a.vector(vector);
    const T* const before = plain.vector(vector);
    T* const product = step.product.vector(vector);
    team.template each<T>(step.a.length,
                          [&](auto at) { at.store(product, at.load(before) + (at.load(a) * kPull - l1)); });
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
    const double total = penalty_of(team, step.a, vector).total() + penalty_of(team, step.b, vector).total();
    if (team.leader()) step.scores[vector] = total;
  }
};

}  // namespace snmf::kernels
