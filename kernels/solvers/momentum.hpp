// The coordinate solver with momentum, after Ang and Gillis 2019, in a form that keeps the constraints.
//
// In each iteration one factor, the "leading" one, is extrapolated along its last change. The other factor is
// updated against it, and then the leading factor is updated, which makes it feasible again. If the loss has
// risen, the iteration is undone. A, B, G and P are defined by HalfStep in batch.hpp.
#pragma once

#include "kernels/math/momentum.hpp"
#include "kernels/solvers/coordinate.hpp"

namespace snmf::kernels {

template <class T>
int sweeps_with_momentum(const HalfStep<T>& step) {
  return sweeps_with_momentum(step.rank, step.b.length, step.goes_by_vectors());
}

template <class T>
struct MomentumStep {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  Stack<T> partner_before;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    copy_vector(team, step.b.vector(vector), partner_before.vector(vector), step.b.length);
    T* const a = step.a.vector(vector);
    T* const previous = step.previous.vector(vector);
    const auto weight = static_cast<T>(momentum_weight(step.slot_states[vector / step.rank].streak));
    team.template each<T>(step.a.length, [&](auto at) {
      const auto current = at.load(a);
      if (weight > 0) at.store(a, positive_part(current + (current - at.load(previous)) * weight));
      at.store(previous, current);
    });
  }
};

/// Each vector's share of |X - A B'|^2 - |X|^2 = <A'A, G> - 2 <A, P>, and of twice the
/// penalties. G and P already have A's.
template <class T>
struct MeasureMomentumStep {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  Stack<T> own_gram;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    double score = -2 * dot_of(team, step.a.vector(vector), step.product.vector(vector), step.a.length);
    if (step.scale != Scale::kFree) score += 2 * penalty_of(team, step.b, vector).total();
    if (!team.leader()) return;
    const T* const own = own_gram.vector(vector);
    const T* const partners = step.gram.vector(vector);
    for (Index j = 0; j < step.rank; ++j) score += double{own[j]} * partners[j];
    step.scores[vector] = score;
  }
};

/// Accepts or rejects the iteration, and adapts the momentum. A thread for each slot.
template <class T>
struct AcceptMomentumStep {
  HalfStep<T> step;

  SNMF_MATH void operator()(Index index) const {
    SlotState& slot = step.slot_states[index];
    double loss = 0;
    for (Index k = 0; k < step.rank; ++k) loss += step.scores[index * step.rank + k];
    slot.accepted = accepts_momentum_step<T>(loss, slot.loss, slot.streak);
  }
};

template <class T>
struct UndoIteration {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  Stack<T> partner_before;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    if (step.slot_states[vector / step.rank].accepted) return;
    copy_vector(team, step.previous.vector(vector), step.a.vector(vector), step.a.length);
    copy_vector(team, partner_before.vector(vector), step.b.vector(vector), step.b.length);
  }
};

template <class Ops, class T>
void momentum_iteration(Ops& ops, const HalfStep<T>& extrapolated, const HalfStep<T>& other) {
  const Index longer = larger(extrapolated.a.length, extrapolated.b.length);
  ops.for_each_vector(extrapolated.vectors(), longer, MomentumStep<T>{extrapolated, other.previous});
  coordinate_half_step(ops, other, sweeps_with_momentum(other));
  coordinate_half_step(ops, extrapolated, sweeps_with_momentum(extrapolated));
  ops.gram(other);
  ops.for_each_vector(extrapolated.vectors(), extrapolated.a.length,
                      MeasureMomentumStep<T>{extrapolated, other.gram});
  ops.for_each_item(extrapolated.slots, extrapolated.rank, AcceptMomentumStep<T>{extrapolated});
  ops.for_each_vector(extrapolated.vectors(), longer, UndoIteration<T>{extrapolated, other.previous});
}

}  // namespace snmf::kernels
