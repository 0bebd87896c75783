// Exact minimisation over one component at a time: HALS, and with fixed sparseness Potluru et al. 2013.
//
// Columns of A are updated in panels (notation: HalfStep in batch.hpp). One matrix product gives A G for a
// whole panel, and each column then corrects its part for the panel's earlier columns, which have changed.
#pragma once

#include "kernels/math/threshold_search.hpp"
#include "kernels/math/tile.hpp"
#include "kernels/solvers/components.hpp"

namespace snmf::kernels {

/// One sweep over `Packs` packs of rows, which do not depend on each other. They are those of a free factor
/// or, with `Lags`, of lagged.hpp. `whole_gram` is the slot's G, or a copy.
template <class V, int Packs, int Widest, bool Lags, class T>
SNMF_MATH void sweep_rows(const HalfStep<T>& step, const T* whole_gram, Index slot, Index row) {
  T* const a = step.a.column(slot, 0) + row;
  const T* const product = step.product.column(slot, 0) + row;
  T* const targets = Lags ? step.targets.column(slot, 0) + row : nullptr;
  const Index stride = step.a.stride;
  const Index rank = step.rank;
  const VectorState* const states = step.a.states + slot * rank;
  for_column_tiles<Widest>(rank, [&](Index first, auto width) {
    constexpr int kWidth = decltype(width)::kValue;
    // G is symmetric, so the tile's columns are read as rows, whose entries are neighbours.
    const T* const gram = whole_gram + first;
    Tile<V, Packs, kWidth> descent{};
    descent.add_product(a, stride, Strided<T>{gram, rank, 1}, rank);
    descent.each([&](int column, int pack, V& cell) {
      cell = load_pack<V>(product + (first + column) * stride, pack) - cell;
    });
    SNMF_UNROLL
    for (int column = 0; column < kWidth; ++column) {
      const Index k = first + column;
      const T inverse_curvature = 1 / gram[k * rank + column];
      V fall[Packs];
      SNMF_UNROLL
      for (int pack = 0; pack < Packs; ++pack) {
        const V current = load_pack<V>(a + k * stride, pack);
        V target = coordinate_target(current, descent.cell[column][pack], inverse_curvature);
        if constexpr (Lags) {
          store_pack(targets + k * stride, pack, target);
          target = target * states[k].gain + states[k].level;
        }
        const V next = positive_part(target);
        store_pack(a + k * stride, pack, next);
        fall[pack] = current - next;
      }
      SNMF_UNROLL
      for (int later = column + 1; later < kWidth; ++later) {
        const T overlap = gram[k * rank + later];
        SNMF_UNROLL
        for (int pack = 0; pack < Packs; ++pack) descent.cell[later][pack] += fall[pack] * overlap;
      }
    }
  });
}

/// Projects the target of one of A's vectors, and remembers how.
template <class Team, class T>
SNMF_MATH void project_column(const Team& team, const HalfStep<T>& step, Index vector, const T* target,
                              T* out) {
  // No race: every member reads the threshold before the projection's first reduction, a barrier.
  VectorState& state = step.a.states[vector];
  const SoftThreshold map =
      project_target(team, target, out, step.a.length, step.a.unit_l1[vector % step.rank], state.threshold);
  if (!team.leader()) return;
  state.threshold = map.threshold;
  state.gain = is_finite(map.threshold) ? static_cast<float>(map.gain) : 1;
  state.level = is_finite(map.threshold) ? static_cast<float>(-map.gain * map.threshold) : 0;
}

template <class Team, class T>
SNMF_MATH void make_feasible(const Team& team, const HalfStep<T>& step, Index slot, Index k, T* target) {
  const Index length = step.a.length;
  if (step.a.is_constrained()) {
    project_column(team, step, slot * step.rank + k, target, target);
  } else {
    team.template each<T>(length, [&](auto at) { at.store(target, positive_part(at.load(target))); });
  }
  if (step.holds_norm(step.a, k)) hold_unit_norm(team, target, step.a.column(slot, k), length);
}

/// Updates one panel of a slot a vector at a time. On entry `work` holds the panel of A G; on exit it holds
/// the change in each column.
template <class Team, class T>
SNMF_MATH void update_panel(const Team& team, const HalfStep<T>& step, Index slot, Index first, Index width) {
  const Index length = step.a.length;
  const Index stride = step.work.stride;
  const T* const moves = step.work.column(slot, 0);
  for (Index column = 0; column < width; ++column) {
    const Index k = first + column;
    T* const a = step.a.column(slot, k);
    T* const work = step.work.column(slot, column);
    if (step.keeps_vector(k)) {
      team.template each<T>(length, [&](auto at) { at.store(work, decltype(at.load(a)){}); });
      continue;
    }
    T* const target = team.staging(work);
    const T* const product = step.product.column(slot, k);
    const T* const gram = step.gram.column(slot, k) + first;
    const T inverse_curvature = 1 / gram[column];
    team.template each<T>(length, [&](auto at) {
      auto fitted = at.load(work);
      for (Index j = 0; j < column; ++j) fitted += at.load(moves + j * stride) * gram[j];
      at.store(target, coordinate_target(at.load(a), at.load(product) - fitted, inverse_curvature));
    });
    make_feasible(team, step, slot, k, target);
    team.template each<T>(length, [&](auto at) {
      const auto next = at.load(target);
      at.store(work, next - at.load(a));
      at.store(a, next);
    });
  }
}

/// A team for each slot.
template <class T>
struct UpdatePanel {
  static constexpr bool kStages = true;
  HalfStep<T> step;
  Index first;
  Index width;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index slot) const {
    update_panel(team, step, slot, first, width);
  }
};

/// Exact sweeps, with each panel's product spread over the device.
template <class Ops, class T>
void sweep_in_panels(Ops& ops, const HalfStep<T>& step, int sweeps) {
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (Index first = 0; first < step.rank; first += Ops::kPanelWidth) {
      const Index width = smaller(Ops::kPanelWidth, step.rank - first);
      ops.times_gram(step, step.a, first, width);
      ops.for_each_vector(step.slots, step.a.length, UpdatePanel<T>{step, first, width});
    }
  }
}

/// Once G and P are known.
template <class Ops, class T>
void coordinate_sweeps(Ops& ops, const HalfStep<T>& step, int sweeps) {
  step.goes_by_vectors() ? ops.sweep_exactly(step, sweeps) : ops.sweep_free(step, sweeps);
}

template <class Ops, class T>
void coordinate_half_step(Ops& ops, const HalfStep<T>& step, int sweeps) {
  prepare_half_step(ops, step, kNormSlack);
  coordinate_sweeps(ops, step, sweeps);
}

}  // namespace snmf::kernels
