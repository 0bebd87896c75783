// Hoyer's sparse NMF: algorithm 2 of Theis, Stadlthanner and Tanaka 2005. A constrained factor takes a
// projected gradient step with a line search; a free one takes Lee and Seung's multiplicative update.
// A, G and P are defined by HalfStep in batch.hpp.
#pragma once

#include "kernels/solvers/components.hpp"

namespace snmf::kernels {

/// A *= P / (A G)
template <class T>
struct MultiplicativeUpdate {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    T* const a = step.a.vector(vector);
    const T* const product = step.product.vector(vector);
    const T* const fitted = step.work.vector(vector);
    const T* const missing = step.missing_sums.data != nullptr ? step.missing_sums.vector(vector) : nullptr;
    team.template each<T>(step.a.length, [&](auto at) {
      auto above = at.load(product);
      auto below = at.load(fitted);
      if (missing != nullptr) discount_missing<T>(above, below, at.load(missing));
      at.store(a, multiplicative_update<T>(at.load(a), above, below));
    });
  }
};

/// Replaces P by the gradient A G - P.
template <class T>
struct BeginSearch {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    T* const product = step.product.vector(vector);
    const T* const fitted = step.work.vector(vector);
    team.template each<T>(step.a.length,
                          [&](auto at) { at.store(product, at.load(fitted) - at.load(product)); });
    if (team.leader() && vector % step.rank == 0) step.slot_states[vector / step.rank].searching = true;
  }
};

/// trial = projection of (A - step * gradient),  move = trial - A
template <class T>
struct TryStep {
  static constexpr bool kStages = true;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const SlotState& slot = step.slot_states[vector / step.rank];
    if (!slot.searching) return;
    const Index length = step.a.length;
    const auto size = static_cast<T>(slot.step[step.a.side]);
    const T* const a = step.a.vector(vector);
    const T* const gradient = step.product.vector(vector);
    T* const trial = step.trial.vector(vector);
    T* const move = step.move.vector(vector);
    T* const staged = team.staging(trial);
    team.template each<T>(length, [&](auto at) { at.store(staged, at.load(a) - at.load(gradient) * size); });
    VectorState& state = step.a.states[vector];
    const double threshold =
        project_onto_cone(team, staged, length, step.a.unit_l1[vector % step.rank], state.threshold);
    if (team.leader()) state.threshold = threshold;
    team.template each<T>(length, [&](auto at) {
      const auto next = at.load(staged);
      at.store(trial, next);
      at.store(move, next - at.load(a));
    });
  }
};

/// Each vector's share of the change in the loss.
template <class T>
struct ScoreMove {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    if (!step.slot_states[vector / step.rank].searching) return;
    const T* const move = step.move.vector(vector);
    const T* const gradient = step.product.vector(vector);
    const T* const curvature = step.work.vector(vector);
    typename Team::template Pack<double> part{};
    team.template each<double>(step.a.length, [&](auto at) {
      part += loss_change(at.load(move), at.load(gradient), at.load(curvature));
    });
    const double change = team.sum(part);
    if (team.leader()) step.scores[vector] = change;
  }
};

/// Accepts the trial step if the loss fell, and adapts the step size. One team for each slot.
template <class T>
struct JudgeMove {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    if (!team.leader()) return;
    SlotState& slot = step.slot_states[index];
    slot.accepted = false;
    if (!slot.searching) return;
    double change = 0;
    for (Index k = 0; k < step.rank; ++k) change += step.scores[index * step.rank + k];
    double& size = slot.step[step.a.side];
    slot.accepted = change < 0;
    slot.searching = !slot.accepted;
    size = next_step<double>(size, slot.accepted, step.rank);
  }
};

template <class T>
struct TakeMove {
  static constexpr bool kStages = false;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    if (!step.slot_states[vector / step.rank].accepted) return;
    copy_vector(team, step.trial.vector(vector), step.a.vector(vector), step.a.length);
  }
};

template <class Ops, class T>
void search_along_gradient(Ops& ops, const HalfStep<T>& step) {
  const auto on_vectors = [&](const auto& task) { ops.for_each_vector(step.vectors(), step.a.length, task); };
  on_vectors(BeginSearch<T>{step});
  for (int trial = 0; trial < kTrialsPerIteration && ops.may_be_searching(step); ++trial) {
    on_vectors(TryStep<T>{step});
    ops.times_gram(step, step.move, 0, step.rank);
    on_vectors(ScoreMove<T>{step});
    ops.for_each_vector(step.slots, 1, JudgeMove<T>{step});
    on_vectors(TakeMove<T>{step});
  }
}

template <class Ops, class T>
void hoyer_half_step(Ops& ops, const HalfStep<T>& step) {
  prepare_half_step(ops, step, /*slack=*/1);
  ops.times_gram(step, step.a, 0, step.rank);
  if (step.a.is_constrained()) return search_along_gradient(ops, ops.filled(step));
  ops.split_missing(step);
  ops.for_each_vector(step.vectors(), step.a.length, MultiplicativeUpdate<T>{step});
}

}  // namespace snmf::kernels
