// The coordinate solver with momentum, after Ang and Gillis 2019, in a form that keeps the constraints.
//
// In each iteration one factor, the "leading" one, is extrapolated along its last change. The other factor is
// updated against it, and then the leading factor is updated, which makes it feasible again. If the loss has
// risen, the iteration is undone. That check also covers the shortcuts of lagged.hpp and steps.hpp.
// A, B, G and P are defined by HalfStep in batch.hpp.
#pragma once

#include "kernels/math/momentum.hpp"
#include "kernels/solvers/lagged.hpp"
#include "kernels/solvers/steps.hpp"

namespace snmf::kernels {

template <class T>
int sweeps_with_momentum(const HalfStep<T>& step) {
  return sweeps_with_momentum(step.rank, step.b.length, step.goes_by_vectors());
}

/// Puts a component back as it was before its slot's last iteration, if that was rejected. Doing so twice
/// does no harm. `step` updates the leading factor.
template <class T>
struct UndoIteration {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;
  Stack<T> partner_before;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    if (!step.slot_states[vector / step.rank].is_rejected) return;
    copy_vector(team, step.previous.vector(vector), step.a.vector(vector), step.a.length);
    copy_vector(team, partner_before.vector(vector), step.b.vector(vector), step.b.length);
  }
};

/// All that a component needs before the iteration's first product, while its vectors are in the cache.
template <class T>
struct BeginIteration {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  UndoIteration<T> undo;
  ReadyPartner<T> ready;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const HalfStep<T>& step = undo.step;
    undo(team, vector);
    copy_vector(team, step.b.vector(vector), undo.partner_before.vector(vector), step.b.length);
    T* const a = step.a.vector(vector);
    T* const previous = step.previous.vector(vector);
    const auto weight = static_cast<T>(momentum_weight(step.slot_states[vector / step.rank].streak));
    team.template each<T>(step.a.length, [&](auto at) {
      const auto current = at.load(a);
      if (weight > 0) at.store(a, with_momentum(current, at.load(previous), weight));
      at.store(previous, current);
    });
    ready(team, vector);
  }
};

/// Each vector's share of |X - A B'|^2 - |X|^2 = <A'A, G> - 2 <A, P>, and of twice the
/// penalties. G and P already have A's.
template <class T>
struct MeasureMomentumStep {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;
  Stack<T> own_gram;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    double score = -2 * long_dot(team, step.a.vector(vector), step.product.vector(vector), step.a.length);
    if (step.scale != Scale::kFree) score += 2 * penalised(step.b, vector).terms(team).total();
    const T* const own = own_gram.vector(vector);
    const T* const partners = step.gram.vector(vector);
    double part = team.leader() ? score : 0;
    team.each_index(step.rank, [&](Index j) { part += double{own[j]} * partners[j]; });
    score = team.sum(part);
    if (team.leader()) step.scores[vector] = score;
  }
};

template <class Team, class T>
SNMF_MATH double measured_loss(const Team& team, const HalfStep<T>& step, Index slot) {
  double part = 0;
  team.each_index(step.rank, [&](Index k) { part += step.scores[slot * step.rank + k]; });
  return team.sum(part);
}

/// Accepts or rejects the iteration, and sets the next one's momentum and kind of sweep. A team for each
/// slot.
template <class T>
struct AcceptMomentumStep {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  /// What the measured loss leaves out.
  double loss_at_zero;
  /// Whether either factor has lagged sweeps.
  bool lags;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    const double loss = measured_loss(team, step, index);
    double ties = 0;
    team.each_index(step.rank, [&](Index k) {
      const Index vector = index * step.rank + k;
      ties += lacks_threshold(step.a, vector) || lacks_threshold(step.b, vector) ? 1 : 0;
    });
    const bool has_tie = team.sum(ties) > 0;
    if (!team.leader()) return;
    SlotState& slot = step.slot_states[index];
    const bool lag_failed = lags && !slot.sweeps_exactly() && has_lag_failed<T>(loss, slot.loss, slot.streak);
    slot.is_rejected = lag_failed || !accepts_momentum_step<T>(loss, slot.loss, slot.streak);
    const int least =
        lag_failed ? kExactAfterFailure : (has_tie || hides_a_rise<T>(loss, loss_at_zero) ? 1 : 0);
    slot.exact_iterations = larger(slot.exact_iterations - 1, least);
  }

 private:
  SNMF_MATH static bool lacks_threshold(const Factor<T>& factor, Index vector) {
    return factor.is_constrained() && !is_finite(factor.states[vector].threshold);
  }
};

/// Takes the measured loss as that of the last iteration kept. A team for each slot.
template <class T>
struct RestateLoss {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    const double loss = measured_loss(team, step, index);
    if (team.leader()) step.slot_states[index].loss = loss;
  }
};

/// After ReadyPartner.
template <class Ops, class T>
void half_step_with_momentum(Ops& ops, const HalfStep<T>& step) {
  products_of_partner(ops, step);
  if constexpr (sizeof(T) == sizeof(float)) {
    if (step.lags()) return lagged_sweeps(ops, ops.filled(as_fitted(step)), sweeps_with_momentum(step));
  }
  coordinate_sweeps(ops, as_fitted(step), sweeps_with_momentum(step));
}

/// Scores each component, once the leading factor's G and P are known.
template <class Ops, class T>
void measure_loss(Ops& ops, const HalfStep<T>& leading, const HalfStep<T>& other) {
  ops.gram(other);
  ops.for_each_vector(leading.vectors(), leading.a.length, MeasureMomentumStep<T>{leading, other.gram});
  ops.correct_scores(as_fitted(leading), other.gram);
}

/// A rejected iteration is undone by the next one, or by undo_rejected.
template <class Ops, class T>
void momentum_iteration(Ops& ops, const HalfStep<T>& leading, const HalfStep<T>& other) {
  ops.for_each_vector(leading.vectors(), larger(leading.a.length, leading.b.length),
                      BeginIteration<T>{{leading, other.previous}, {other}});
  half_step_with_momentum(ops, other);
  ops.for_each_vector(leading.vectors(), leading.b.length, ReadyPartner<T>{leading});
  half_step_with_momentum(ops, leading);
  measure_loss(ops, leading, other);
  ops.for_each_vector(leading.slots, leading.rank,
                      AcceptMomentumStep<T>{leading, ops.loss_at_zero(), leading.lags() || other.lags()});
}

template <class Ops, class T>
void undo_rejected(Ops& ops, const HalfStep<T>& leading, const HalfStep<T>& other) {
  ops.for_each_vector(leading.vectors(), larger(leading.a.length, leading.b.length),
                      UndoIteration<T>{leading, other.previous});
}

/// The refresh of steps.hpp. The loss is measured again too, or the next iteration would be judged against
/// one that had drifted.
template <class Ops, class T>
void refresh_products(Ops& ops, const HalfStep<T>& leading, const HalfStep<T>& other) {
  undo_rejected(ops, leading, other);
  ops.for_each_vector(leading.vectors(), larger(leading.a.length, leading.b.length),
                      CatchUp<T>{leading, other.following.follower});
  ops.data_product(against_followers(other));
  ops.data_product(against_followers(leading));
  ops.gram(leading);
  add_penalty(ops, leading, leading.following.product);
  measure_loss(ops, leading, other);
  ops.for_each_vector(leading.slots, leading.rank, RestateLoss<T>{leading});
}

}  // namespace snmf::kernels
