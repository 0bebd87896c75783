// Exact minimisation over one component at a time: HALS, and with fixed sparseness Potluru et al. 2013.
//
// Columns of A are updated in panels (notation: HalfStep in batch.hpp). One matrix product gives A G for a
// whole panel, and each column then corrects its part for the panel's earlier columns, which have changed.
#pragma once

#include "kernels/math/tile.hpp"
#include "kernels/solvers/components.hpp"

namespace snmf::kernels {

/// One sweep over `Packs` packs of rows of a free factor. Its rows do not depend on each other. `whole_gram`
/// is the slot's G, or a copy.
template <class V, int Packs, int Widest, class T>
SNMF_MATH void sweep_free_rows(const HalfStep<T>& step, const T* whole_gram, Index slot, Index row) {
  T* const a = step.a.column(slot, 0) + row;
  const T* const product = step.product.column(slot, 0) + row;
  const Index stride = step.a.stride;
  const Index rank = step.rank;
  for_column_tiles<Widest>(rank, [&](Index first, auto width) {
    constexpr int kWidth = decltype(width)::kValue;
    const T* const gram = whole_gram + first * rank;
    Tile<V, Packs, kWidth> fitted{};
    fitted.add_product(a, stride, Strided<T>{gram, 1, rank}, rank);
    SNMF_UNROLL
    for (int column = 0; column < kWidth; ++column) {
      const Index k = first + column;
      const T inverse_curvature = 1 / gram[column * rank + k];
      SNMF_UNROLL
      for (int pack = 0; pack < Packs; ++pack) {
        const V current = load_pack<V>(a + k * stride, pack);
        const V next = positive_part(
            coordinate_target(current, load_pack<V>(product + k * stride, pack) - fitted.cell[column][pack],
                              inverse_curvature));
        store_pack(a + k * stride, pack, next);
        SNMF_UNROLL
        for (int later = column + 1; later < kWidth; ++later) {
          fitted.cell[later][pack] += (next - current) * gram[later * rank + k];
        }
      }
    }
  });
}

/// Updates one panel of a factor a vector at a time, one team for each slot. On entry `work` holds the panel
/// of A G; on exit it holds the change in each column.
template <class T>
struct UpdatePanel {
  static constexpr bool kStages = true;
  HalfStep<T> step;
  Index first;
  Index width;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index slot) const {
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
      make_feasible(team, slot, k, target);
      team.template each<T>(length, [&](auto at) {
        const auto next = at.load(target);
        at.store(work, next - at.load(a));
        at.store(a, next);
      });
    }
  }

 private:
  template <class Team>
  SNMF_MATH void make_feasible(const Team& team, Index slot, Index k, T* target) const {
    const Index length = step.a.length;
    if (step.a.is_constrained()) {
      // No race: every member reads the threshold before the projection's first reduction, a barrier.
      VectorState& state = step.a.states[slot * step.rank + k];
      const double threshold = project_onto_cone(team, target, length, step.a.unit_l1[k], state.threshold);
      if (team.leader()) state.threshold = threshold;
    } else {
      team.template each<T>(length, [&](auto at) { at.store(target, positive_part(at.load(target))); });
    }
    if (!step.holds_norm(step.a, k)) return;
    const double norm = norm_of(team, target, length);
    if (norm == 0) return copy_vector(team, step.a.column(slot, k), target, length);
    scale_vector(team, target, length, 1 / norm);
  }
};

/// Once G and P are known.
template <class Ops, class T>
void coordinate_sweeps(Ops& ops, const HalfStep<T>& step, int sweeps) {
  if (!step.goes_by_vectors()) return ops.sweep_free(step, sweeps);
  ops.in_groups(step, [&](const HalfStep<T>& group) {
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (Index first = 0; first < group.rank; first += Ops::kPanelWidth) {
        const Index width = smaller(Ops::kPanelWidth, group.rank - first);
        ops.times_gram(group, group.a, first, width);
        ops.for_each_vector(group.slots, group.a.length, UpdatePanel<T>{group, first, width});
      }
    }
  });
}

template <class Ops, class T>
void coordinate_half_step(Ops& ops, const HalfStep<T>& step, int sweeps) {
  prepare_half_step(ops, step, kNormSlack);
  coordinate_sweeps(ops, step, sweeps);
}

}  // namespace snmf::kernels
