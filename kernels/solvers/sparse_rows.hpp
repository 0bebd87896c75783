// Products and residuals with a sparse X, with a team for each row. The cost is linear in the non-zeros.
// A, B and P are defined by HalfStep in batch.hpp.
#pragma once

#include "kernels/losses/losses.hpp"
#include "kernels/solvers/listed_row.hpp"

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
    const ListedRow<Team, T> row(team, step, x, scratch, index);
    row.sum_partners(over_fit,
                     [&](T value, T fit) { return over_fit ? data_over_fit<T>(value, fit) : value; });
    const T* const sums = row.sums();
    row.each_entry_of(step.product, [&](Index k, T& entry) {
      entry = added_share > 0 ? entry + added_share * sums[k] : sums[k];
    });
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
    FitSums sums;
    ListedRow<Team, T>(team, step, x, scratch, index)
        .template each_fit<double>([&](double value, Index /*column*/, double fit) {
          sums = sums + sparse_correction(loss, value, fit, is_missing<double>(value));
        });
    sums = {team.sum(sums.squares), team.sum(sums.divergence)};
    if (team.leader()) partials[index + index / step.a.length * step.rank] = sums;
  }
};

/// A component's part in |A B'|^2.
template <class Team, class T>
SNMF_MATH double share_of_squares(const Team& team, const HalfStep<T>& step, Index vector) {
  const Index first = vector - vector % step.rank;
  double squares = 0;
  for (Index other = first; other <= vector; ++other) {
    squares += (other == vector ? 1 : 2) *
               dot_of(team, step.a.vector(vector), step.a.vector(other), step.a.length) *
               dot_of(team, step.b.vector(vector), step.b.vector(other), step.b.length);
  }
  return squares;
}

template <class T>
struct MeasureComponent {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  FitSums* partials;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const Index slot = vector / step.rank;
    const Index k = vector % step.rank;
    const FitSums sums{share_of_squares(team, step, vector),
                       sum_of(team, step.a.vector(vector), step.a.length) *
                           sum_of(team, step.b.vector(vector), step.b.length)};
    if (team.leader()) partials[slot * (step.a.length + step.rank) + step.a.length + k] = sums;
  }
};

}  // namespace snmf::kernels
