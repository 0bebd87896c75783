// Applies math/components.hpp to every component of a wave. A, B, G and P are defined in batch.hpp.
// Each struct is a task: a back end calls it with one team for each vector. kStages asks for staging memory,
// and kInPacks for the team of cuda/pack_team.cuh.
#pragma once

#include "kernels/math/components.hpp"
#include "kernels/math/updates.hpp"
#include "kernels/math/working_entry.hpp"
#include "kernels/solvers/penalties.hpp"

namespace snmf::kernels {

template <class T>
SNMF_MATH DrawKey draw_key(const HalfStep<T>& step, Side side, Index vector, std::uint64_t attempt) {
  return {step.seed, step.instance, static_cast<std::uint64_t>(step.slot_states[vector / step.rank].restart),
          static_cast<std::uint64_t>(2 * (vector % step.rank) + side), attempt};
}

/// Makes A a feasible start.
template <class T>
struct StartVectors {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  double sum;
  /// How many slots already hold their starts.
  Index given;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const Factor<T>& a = step.a;
    T* x = a.vector(vector);
    // A restart that broke down in this slot may have left NaN in the padding.
    team.each_index(a.stride - a.length, [&](Index i) { x[a.length + i] = 0; });
    start_vector(team, x, a.length, a.is_constrained() ? a.unit_l1[vector % step.rank] : 0,
                 vector >= given * step.rank, draw_key(step, a.side, vector, 0), sum);
    if (team.leader()) a.states[vector] = {};
  }
};

/// Rescales one of B's vectors as the model allows: if it is free to, so that G's diagonal is neither zero
/// nor near overflow.
template <class Team, class T>
SNMF_MATH void normalize_component(const Team& team, const HalfStep<T>& step, Index vector, double slack) {
  const Factor<T>& b = step.b;
  const Index k = vector % step.rank;
  if (k < step.fixed_w) return;
  if (step.scale == Scale::kPenalised)
    return balance_penalties(team, penalised(step.a, vector), penalised(b, vector));
  if (step.scale != Scale::kFree && !step.holds_norm(b, k)) return;
  // No race with the write below: every member reads this before the norm's reduction, a barrier.
  const std::uint64_t attempt = b.states[vector].revivals + 1;
  const bool revived =
      normalize_partner(team, step.a.vector(vector), step.a.length, b.vector(vector), b.length,
                        step.scale == Scale::kFree ? slack : 1, draw_key(step, b.side, vector, attempt));
  if (revived && team.leader()) b.states[vector].revivals = attempt;
}

template <class T>
struct NormalizePartner {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;
  double slack;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    normalize_component(team, step, vector, slack);
  }
};

/// Scores a component 1 if it is dead, else 0.
template <class T>
struct FlagDead {
  static constexpr bool kStages = false;
  static constexpr bool kInPacks = true;
  HalfStep<T> step;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const double weight = norm_of(team, step.a.vector(vector), step.a.length) *
                          norm_of(team, step.b.vector(vector), step.b.length);
    if (team.leader()) step.scores[vector] = is_dead<T>(weight) ? 1 : 0;
  }
};

/// Computes G and P for an update of A.
template <class Ops, class T>
void plain_products(Ops& ops, const HalfStep<T>& step) {
  ops.gram(step);
  ops.data_product(step);
  add_penalty(ops, step, step.product);
}

template <class Ops, class T>
void prepare_half_step(Ops& ops, const HalfStep<T>& step, double slack) {
  ops.for_each_vector(step.vectors(), step.b.length, NormalizePartner<T>{step, slack});
  plain_products(ops, step);
}

}  // namespace snmf::kernels
