// Undoes a multiplicative update that may have raised the objective, without a pass over X.
//
// A plain update minimises Févotte and Idier's upper bound on the loss. An extrapolated or a constrained one
// has no such guarantee. But the gradient's two parts at the point that it starts from give that upper bound
// at the new A, and a like lower bound at the old A. If the first is the lower, the objective has not risen.
// A is defined by HalfStep in batch.hpp.
#pragma once

#include "kernels/solvers/components.hpp"

namespace snmf::kernels {

/// The most by which one entry's move can have raised the objective. V is a number or a SIMD pack of T.
template <class T>
class RiseBound {
 public:
  SNMF_MATH explicit RiseBound(const HalfStep<T>& step)
      : beta_(static_cast<T>(step.degree)),
        l1_(static_cast<T>(step.a.penalty.l1)),
        l2_(static_cast<T>(step.a.penalty.l2)) {}

  /// The entry went from `before` to `next`. `slope` was taken at `from`, and includes the penalty.
  template <class V>
  SNMF_MATH V operator()(V before, V from, V next, Slope<V> slope) const {
    const V fall = slope.fall * from;
    const V rise = larger(V{}, slope.rise - l1_ - l2_ * from) * from;
    // The loss is a difference of two powers of the fit. A tangent bounds each from one side, and Jensen's
    // inequality from the other, according to whether it is convex.
    V bound = (slope.rise - slope.fall) * (next - before);
    bound += beta_ < 1 ? -rise * bend(before / from, beta_) : rise * bend(next / from, beta_);
    bound += beta_ > 2 ? fall * bend(before / from, beta_ - 1) : -fall * bend(next / from, beta_ - 1);
    bound += l2_ / 2 * (next - before) * ((next - from) + (before - from));
    return from > 0 ? bound : V{};
  }

 private:
  /// (t^e - 1) / e, less its tangent at 1.
  template <class V>
  static SNMF_MATH V bend(V ratio, T exponent) {
    if (exponent == 1) return V{};
    const V t = larger(V{} + static_cast<T>(kDormantNorm<T>), ratio);
    const V move = t - 1;
    if (exponent == 2) return move * move / 2;
    // At 0 it is log t - (t - 1). This is a little lower, which errs on the safe side and takes no logarithm.
    if (exponent == 0) return -move * (move / smaller(2 * t, 1 + t));
    return growth<T>(Logarithm<T, V>(t).value(), exponent) - move;
  }

  T beta_;
  T l1_;
  T l2_;
};

/// Scores each vector with its RiseBound, after a ConstrainedUpdate from `trial`.
template <class T>
struct BoundRise {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    using V = typename Team::template Pack<T>;
    if (step.keeps_vector(vector % step.rank)) return;
    const RiseBound<T> bound(step);
    V sum{};
    team.template each<T>(step.a.length, [&](auto at) {
      const auto entry = [&](const Stack<T>& stack) { return at.load(stack.vector(vector)); };
      sum += bound(entry(step.previous), entry(step.trial), entry(step.a),
                   Slope<V>{entry(step.product), entry(step.rise)});
    });
    const double total = team.sum(sum);
    if (team.leader()) step.scores[vector] = total;
  }
};

/// Puts A back if its slot's scores allow a rise, and makes the next updates more cautious.
template <class T>
struct UndoRise {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const Index slot = vector / step.rank;
    const Index k = vector % step.rank;
    if (step.keeps_vector(k)) return;
    double bound = 0;
    for (Index j = 0; j < step.rank; ++j)
      bound += step.keeps_vector(j) ? 0 : step.scores[slot * step.rank + j];
    const bool may_have_risen = bound > 0;
    if (may_have_risen) copy_vector(team, step.previous.vector(vector), step.a.vector(vector), step.a.length);
    if (!team.leader()) return;
    if (may_have_risen) step.a.states[vector].steps = floor(step.a.states[vector].steps / 2);
    double& size = step.slot_states[slot].step[step.a.side];
    if (k == step.rank - 1) size = next_constrained_step(size, !may_have_risen, step.rank);
  }
};

}  // namespace snmf::kernels
