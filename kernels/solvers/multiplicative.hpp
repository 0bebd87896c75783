// Multiplicative updates for any loss but least squares: A is multiplied by the negative part of its gradient
// over the positive part. Under KL that is Lee and Seung's  A *= ((X / WH) B) / (the sums of B's vectors).
// The update is taken from A itself or from an extrapolated A. descent.hpp undoes one that may not descend.
//
// Lee and Seung also normalise W's columns to sum 1. That changes no later WH, so it is omitted.
// A and B are defined by HalfStep in batch.hpp.
#pragma once

#include "kernels/solvers/components.hpp"
#include "kernels/solvers/constrained_update.hpp"
#include "kernels/solvers/descent.hpp"

namespace snmf::kernels {

/// Clamps A to a tiny positive floor and keeps it as `previous`, if there is one. The `extrapolated` solver
/// then extrapolates it with Nesterov's weight.
template <class T>
struct Extrapolate {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    using V = typename Team::template Pack<T>;
    if (step.keeps_vector(vector % step.rank)) return;
    T* const a = step.a.vector(vector);
    const V floor = V{} + static_cast<T>(step.least_entry);
    if (step.previous.data == nullptr) {
      return team.template each<T>(step.a.length, [&](auto at) { at.store(a, larger(floor, at.load(a))); });
    }
    T* const previous = step.previous.vector(vector);
    const double steps = step.remembers_previous ? step.a.states[vector].steps : 0;
    const auto weight = static_cast<T>(nesterov_weight(steps));
    team.template each<T>(step.a.length, [&](auto at) {
      const V current = larger(floor, at.load(a));
      at.store(a, extrapolated<T>(current, steps > 0 ? at.load(previous) : current, weight));
      at.store(previous, current);
    });
  }
};

/// Completes the two parts of the gradient, and updates A unless ConstrainedUpdate is to. If there is a
/// `previous`, it scores the vector with its RiseBound.
template <class T>
struct DivergenceUpdate {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    using V = typename Team::template Pack<T>;
    if (step.keeps_vector(vector % step.rank)) return;
    T* const a = step.a.vector(vector);
    T* const product = step.product.vector(vector);
    T* const rise = step.rise.data != nullptr ? step.rise.vector(vector) : nullptr;
    const bool is_kl = step.loss == Loss::kKl;
    const T* const missing =
        is_kl && step.missing_sums.data != nullptr ? step.missing_sums.vector(vector) : nullptr;
    const V sum = V{} + static_cast<T>(sum_of(team, step.b.vector(vector), step.b.length));
    const T* const previous = step.previous.data != nullptr ? step.previous.vector(vector) : nullptr;
    const V floor = V{} + static_cast<T>(step.least_entry);
    const RiseBound<T> bound(step);
    V most_rise{};
    const auto l1 = static_cast<T>(step.a.penalty.l1);
    const auto l2 = static_cast<T>(step.a.penalty.l2);
    team.template each<T>(step.a.length, [&](auto at) {
      V above = at.load(product);
      V below = is_kl ? sum : at.load(rise);
      if (missing != nullptr) discount_missing<T>(above, below, at.load(missing));
      const V from = at.load(a);
      below += l1 + l2 * from;
      if (step.ties_entries()) {
        at.store(product, above);
        at.store(rise, larger(V{}, below));
        return at.store(step.trial.vector(vector), from);
      }
      const V divisor = l2 > 0 ? rise_under_l2(above, below, l2 * from) : below;
      // A row of X with no positive entry gives exactly zero.
      const V next =
          above == 0 ? V{} : larger(floor, stepped(from, above, divisor, static_cast<T>(step.update_power)));
      at.store(a, next);
      if (previous != nullptr) most_rise += bound(at.load(previous), from, next, Slope<V>{above, below});
    });
    const double score = team.sum(most_rise);
    if (!team.leader()) return;
    step.scores[vector] = score;
    ++step.a.states[vector].steps;
  }
};

/// Scores each component with the sum of its vector in B.
template <class T>
struct SumPartner {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const double sum = sum_of(team, step.b.vector(vector), step.b.length);
    if (team.leader()) step.scores[vector] = sum;
  }
};

template <class Ops, class T>
void gradient_parts(Ops& ops, const HalfStep<T>& step) {
  step.loss == Loss::kKl ? ops.ratio_product(step) : ops.slope_products(step);
}

/// `form_sums` gives the step the parts of its gradient, at the extrapolated A.
template <class Ops, class T, class FormSums>
void multiplicative_step(Ops& ops, const HalfStep<T>& step, FormSums form_sums) {
  ops.for_each_vector(step.vectors(), step.a.length, Extrapolate<T>{step});
  form_sums();
  ops.for_each_vector(step.vectors(), larger(step.a.length, step.b.length), DivergenceUpdate<T>{step});
  if (step.ties_entries()) {
    ops.for_each_vector(step.vectors(), step.a.length, ConstrainedUpdate<T>{step});
    ops.for_each_vector(step.vectors(), step.a.length, BoundRise<T>{step});
  }
  if (step.remembers_previous || step.ties_entries())
    ops.for_each_vector(step.vectors(), step.a.length, UndoRise<T>{step});
}

template <class Ops, class T>
void divergence_half_step(Ops& ops, const HalfStep<T>& step) {
  if (step.scale == Scale::kPenalised)
    ops.for_each_vector(step.vectors(), larger(step.a.length, step.b.length), NormalizePartner<T>{step, 1});
  multiplicative_step(ops, step, [&] { gradient_parts(ops, step); });
}

}  // namespace snmf::kernels
