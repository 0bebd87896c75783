// Updates with missing entries (notation: HalfStep in batch.hpp). P = X B reads them as zeros, but the Gram
// matrix G = B'B includes them, so each row of X subtracts their terms from G, at a cost linear in their
// number. Shrinkage gives a missing entry a weight, and `left_out` is 1 minus that weight.
#pragma once

#include "kernels/losses/losses.hpp"
#include "kernels/solvers/rows.hpp"

namespace snmf::kernels {

/// For one row of X, sums B's rows at the missing entries, weighted by the fit for least squares and by 1 for
/// KL. A constrained factor needs the same G for all rows, so the sum is added to P. This fills the missing
/// entries with the current fit, and the update then minimises an upper bound on the loss.
template <class T>
struct SumOverMissing {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  SparseRows<T> missing;
  RowScratch<T> scratch;
  bool weighs_by_fit;
  T left_out;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    using V = typename Team::template Pack<T>;
    const Index slot = index / step.a.length;
    const Index row = index % step.a.length;
    const Index width = scratch.width;
    const T* const a = scratch.a + index * width;
    const T* const b = scratch.b + slot * step.b.length * width;
    T* const sums = scratch.sums + index * width;
    if (weighs_by_fit) gather_row<Team, T>(team, step.a, index, scratch.a, width);
    team.template each<T>(width, [&](auto at) { at.store(sums, V{}); });
    for (Index place = missing.starts[row]; place < missing.starts[row + 1]; ++place) {
      const T* const partner = b + missing.columns[place] * width;
      const T weight = left_out * (weighs_by_fit ? row_dot(team, a, partner, width) : 1);
      team.template each<T>(width,
                            [&](auto at) { at.store(sums, at.load(sums) + at.load(partner) * weight); });
    }
    // With shrinkage above 1, every member of the team reads the whole of A's row below.
    if (left_out < 0) team.sync();
    const bool fills = step.a.is_constrained();
    T* const out = (fills ? step.product : step.missing_sums).column(slot, 0) + row;
    team.each_index(step.rank, [&](Index k) {
      T& entry = out[k * step.product.stride];
      entry = fills ? entry + sums[k] : sums[k];
      if (!fills || left_out >= 0) return;
      // Missing entries outweigh known ones here, so the bound needs the step divided by their weight.
      T fitted = 0;
      for (Index j = 0; j < step.rank; ++j) fitted += a[j] * step.gram.column(slot, k)[j];
      entry = fitted + (entry - fitted) / (1 - left_out);
    });
  }
};

/// One coordinate sweep over a row of a free factor, using the Gram matrix of that row's known entries.
template <class T>
struct SweepKnownEntries {
  static constexpr bool kStages = false;
  /// How many columns of the row's G are formed in one pass over its missing entries.
  static constexpr int kTogether = 4;
  HalfStep<T> step;
  SparseRows<T> missing;
  RowScratch<T> scratch;
  const T* gram_rows;
  T left_out;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    using V = typename Team::template Pack<T>;
    constexpr Constant<kTogether> kColumns;
    const Index slot = index / step.a.length;
    const Index row = index % step.a.length;
    const Index width = scratch.width;
    T* const a = scratch.a + index * width;
    const T* const b = scratch.b + slot * step.b.length * width;
    const T* const gram = gram_rows + slot * step.rank * width;
    T* const own_gram = scratch.sums + index * width * kTogether;
    gather_row<Team, T>(team, step.a, index, scratch.a, width);
    prefetch_rows_ahead(step.product, index);
    for (Index first = 0; first < step.rank; first += kTogether) {
      team.template each<T>(step.rank, [&](auto at) {
        V sums[kTogether]{};
        for (Index place = missing.starts[row]; place < missing.starts[row + 1]; ++place) {
          const T* const partner = b + missing.columns[place] * width;
          const V entries = at.load(partner);
          unrolled(kColumns, [&](int i) { sums[i] += entries * partner[first + i]; });
        }
        unrolled(kColumns, [&](int i) {
          at.store(own_gram + i * width,
                   at.load(gram + smaller(first + i, step.rank - 1) * width) - sums[i] * left_out);
        });
      });
      for (Index k = first; k < smaller(first + kTogether, step.rank); ++k) {
        const T* const column = own_gram + (k - first) * width;
        const T product = step.product.column(slot, k)[row];
        const T descent = product - row_dot(team, a, column, step.rank);
        team.sync();
        if (team.leader()) {
          const T curvature = column[k] + kMissingDamping<T> * (gram[k * width + k] - column[k]);
          // A component that overlaps none of the row's positive entries is best at zero.
          a[k] = product == 0 ? 0 : positive_part(coordinate_target(a[k], descent, 1 / curvature));
          step.a.column(slot, k)[row] = a[k];
        }
        team.sync();
      }
    }
  }
};

/// One row's unweighted shrinkage term: the loss of the fit against its missing entries' typical values.
template <class T>
struct MeasureDepartures {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  SparseRows<T> missing;
  RowScratch<T> scratch;
  Loss loss;
  double* sums;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    const Index row = index % step.a.length;
    const Index width = scratch.width;
    gather_row<Team, T>(team, step.a, index, scratch.a, width);
    const T* const b = scratch.b + index / step.a.length * step.b.length * width;
    double sum = 0;
    for (Index place = missing.starts[row]; place < missing.starts[row + 1]; ++place) {
      sum += entry_loss<double>(loss, static_cast<double>(missing.values[place]),
                                static_cast<double>(dot_of(team, scratch.a + index * width,
                                                           b + missing.columns[place] * width, width)));
    }
    if (team.leader()) sums[index] = sum;
  }
};

}  // namespace snmf::kernels
