// Products and residuals with a sparse X, with a team for each row. The cost is linear in the non-zeros.
// A, B and P are defined by HalfStep in batch.hpp.
//
// Besides what math/portable.hpp and fused/team_products.hpp list, the team offers
//   member()               which of them this is
//   sum_of_members(rows)   each row's total, known to every member
//   member_alone()         a team of this member only
#pragma once

#include "kernels/losses/losses.hpp"
#include "kernels/solvers/components.hpp"
#include "kernels/solvers/rows.hpp"

namespace snmf::kernels {

/// A row of P = X B, or with `over_fit` of (X / WH) B.
template <class T>
struct SparseProduct {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  SparseRows<T> x;
  RowScratch<T> scratch;
  bool over_fit;
  /// If positive, the row times this weight is added to P instead of replacing P's row.
  T added_share = 0;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    using V = typename Team::template Rows<T>;
    // In float64, a GPU has registers for fewer.
    constexpr int kMostPacks = kLanes < V, T >> 2 ? 8 : 6;
    const Index slot = index / step.a.length;
    const Index row = index % step.a.length;
    const Index width = scratch.width;
    const Row work{x.starts[row], x.starts[row + 1], scratch.a + index * width,
                   scratch.b + slot * step.b.length * width, scratch.sums + index * width};
    if (over_fit) gather_row<Team, T>(team, step.a, index, scratch.a, width);
    const Index packs = divide_up(step.rank, kLanes<V, T>);
    if (packs <= kMostPacks) {
      with_constant<kMostPacks>(packs, [&](auto count) { sum_in_registers(team, work, count); });
    } else {
      sum_in_memory(team, work);
    }
    prefetch_rows_ahead(step.product, index);
    T* const product = step.product.column(slot, 0) + row;
    team.each_index(step.rank, [&](Index k) {
      T& entry = product[k * step.product.stride];
      entry = added_share > 0 ? entry + added_share * work.sums[k] : work.sums[k];
    });
  }

 private:
  struct Row {
    Index first;
    Index end;
    const T* a;
    const T* b;
    T* sums;
  };

  /// Each member takes whole non-zeros.
  template <class Team, int Packs>
  SNMF_MATH void sum_in_registers(const Team& team, const Row& row, Constant<Packs> packs) const {
    using V = typename Team::template Rows<T>;
    V own[Packs];
    V sums[Packs]{};
    team.sync();
    unrolled(packs, [&](int i) { own[i] = load_pack<V>(row.a, i); });
    SNMF_ROLLED
    for (Index place = row.first + team.member(); place < row.end; place += team.members()) {
      const T* const coming = x.coming_partner(place, row.b, scratch.width);
      const T* const partner = row.b + x.columns[place] * scratch.width;
      V fitted{};
      unrolled(packs, [&](int i) {
        prefetch(coming + i * kLanes<V, T>, 1);
        fitted += own[i] * load_pack<V>(partner, i);
      });
      const T weight = over_fit ? data_over_fit<T>(x.values[place], Team::across(fitted)) : x.values[place];
      unrolled(packs, [&](int i) { sums[i] += load_pack<V>(partner, i) * weight; });
    }
    unrolled(packs, [&](int i) {
      const V sum = team.sum_of_members(sums[i]);
      if (team.leader()) store_pack(row.sums, i, sum);
    });
    team.sync();
  }

  /// Takes several non-zeros at a time, to save passes over A's row and the sums.
  template <class Team>
  SNMF_MATH void sum_in_memory(const Team& team, const Row& row) const {
    using V = typename Team::template Pack<T>;
    // A GPU's thread has nothing else to do while it waits for them.
    constexpr Constant<kLanes<V, T> == 1 ? 8 : 4> kTogether;
    const Index width = scratch.width;
    team.template each<T>(width, [&](auto at) { at.store(row.sums, V{}); });
    for (Index first = row.first; first < row.end; first += kTogether.kValue) {
      const T* partners[kTogether.kValue];
      T weights[kTogether.kValue];
      unrolled(kTogether, [&](int i) {
        const Index place = smaller(first + i, row.end - 1);
        partners[i] = row.b + x.columns[place] * width;
        weights[i] = first + i < row.end ? x.values[place] : T{0};
      });
      if (over_fit) {
        V fitted[kTogether.kValue]{};
        team.template each<T>(width, [&](auto at) {
          const V own = at.load(row.a);
          unrolled(kTogether, [&](int i) { fitted[i] += own * at.load(partners[i]); });
        });
        unrolled(kTogether, [&](int i) {
          weights[i] = data_over_fit<T>(weights[i], static_cast<T>(team.sum(fitted[i])));
        });
      }
      team.template each<T>(width, [&](auto at) {
        V sum = at.load(row.sums);
        unrolled(kTogether, [&](int i) { sum += at.load(partners[i]) * weights[i]; });
        at.store(row.sums, sum);
      });
    }
  }
};

// The residual's sums are those for an all-zero X (MeasureComponent), corrected at each non-zero
// (MeasureSparseRow). The two cancel in a close fit, so both are in float64. For each slot, `partials` has an
// entry per row and then one per component.

template <class T>
struct MeasureSparseRow {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  SparseRows<T> x;
  RowScratch<T> scratch;
  Loss loss;
  FitSums* partials;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    const Index slot = index / step.a.length;
    const Index row = index % step.a.length;
    const Index width = scratch.width;
    gather_row<Team, T>(team, step.a, index, scratch.a, width);
    const T* const b = scratch.b + slot * step.b.length * width;
    FitSums sums;
    team.sync();
    for (Index place = x.starts[row] + team.member(); place < x.starts[row + 1]; place += team.members()) {
      const double value = x.values[place];
      prefetch(x.coming_partner(place, b, width), width);
      const T* const partner = b + x.columns[place] * width;
      const double fitted = dot_of(team.member_alone(), scratch.a + index * width, partner, step.rank);
      sums = sums + sparse_correction(loss, value, fitted, is_missing<double>(value));
    }
    sums = {team.sum(sums.squares), team.sum(sums.divergence)};
    if (team.leader()) partials[slot * (step.a.length + step.rank) + row] = sums;
  }
};

template <class T>
struct MeasureComponent {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  FitSums* partials;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const Index slot = vector / step.rank;
    const Index k = vector % step.rank;
    const T* const a = step.a.vector(vector);
    const T* const b = step.b.vector(vector);
    FitSums sums{0, sum_of(team, a, step.a.length) * sum_of(team, b, step.b.length)};
    for (Index j = 0; j <= k; ++j) {
      sums.squares += (j == k ? 1 : 2) * dot_of(team, a, step.a.column(slot, j), step.a.length) *
                      dot_of(team, b, step.b.column(slot, j), step.b.length);
    }
    if (team.leader()) partials[slot * (step.a.length + step.rank) + step.a.length + k] = sums;
  }
};

}  // namespace snmf::kernels
