// Updates with missing entries (notation: HalfStep in batch.hpp). P = X B reads them as zeros, but the Gram
// matrix G = B'B includes them, so each row of X needs a correction, at a cost linear in their number.
// Shrinkage gives a missing entry a weight, and `left_out` is 1 minus that weight.
#pragma once

#include "kernels/losses/losses.hpp"
#include "kernels/solvers/rows.hpp"

namespace snmf::kernels {

/// One row of X, with its missing entries and the scratch rows that belong to it.
template <class Team, class T>
class RowWithMissing {
  using V = typename Team::template Pack<T>;

 public:
  /// How many missing entries, or columns of the row's G, are worked on side by side.
  static constexpr int kTogether = 4;

  SNMF_MATH RowWithMissing(const Team& team, const HalfStep<T>& step, const SparseRows<T>& missing,
                           const RowScratch<T>& scratch, Index index)
      : team_(team),
        step_(step),
        missing_(missing),
        width_(scratch.width),
        slot_(index / step.a.length),
        row_(index % step.a.length),
        a_(scratch.a + index * width_),
        b_(scratch.b + slot_ * step.b.length * width_),
        sums_(scratch.sums + index * width_ * kTogether) {
    gather_row<Team, T>(team, step.a, index, scratch.a, width_);
    prefetch_rows_ahead(step.product, index);
  }

  /// Sums B's rows at the missing entries, each weighted by `constant + of_fit * its fit + of_typical * its
  /// typical value`. Their squares are summed too.
  SNMF_MATH void sum_partners(T constant, T of_fit, T of_typical) const {
    constexpr Constant<kTogether> kEntries;
    T* const squares = sums_ + width_;
    team_.template each<T>(width_, [&](auto at) { at.store(sums_, V{}), at.store(squares, V{}); });
    const Index end = missing_.starts[row_ + 1];
    for (Index first = missing_.starts[row_]; first < end; first += kTogether) {
      const T* partners[kTogether];
      V fits[kTogether]{};
      T weights[kTogether];
      // Past the end, the last entry is repeated with no weight.
      unrolled(kEntries, [&](int i) { partners[i] = partner(smaller(first + i, end - 1)); });
      if (of_fit != 0) {
        team_.template each<T>(width_, [&](auto at) {
          unrolled(kEntries, [&](int i) { fits[i] += at.load(a_) * at.load(partners[i]); });
        });
      }
      unrolled(kEntries, [&](int i) {
        weights[i] = first + i >= end ? 0
                                      : constant + of_fit * static_cast<T>(team_.sum(fits[i])) +
                                            of_typical * missing_.values[first + i];
      });
      team_.template each<T>(width_, [&](auto at) {
        V sum = at.load(sums_);
        V square = at.load(squares);
        unrolled(kEntries, [&](int i) {
          const V entries = at.load(partners[i]);
          sum += entries * weights[i];
          if (first + i < end) square += entries * entries;
        });
        at.store(sums_, sum), at.store(squares, square);
      });
    }
    team_.sync();
  }

  /// After `sum_partners`: whether some component lies largely on the missing entries.
  [[nodiscard]] SNMF_MATH bool hides_a_component() const {
    constexpr auto kMostHidden = static_cast<T>(0.6);
    bool hides = false;
    for (Index k = 0; k < step_.rank; ++k)
      hides |= sums_[width_ + k] > kMostHidden * step_.gram.column(slot_, k)[k];
    team_.sync();
    return hides;
  }

  SNMF_MATH void write_sums(const Stack<T>& out) const {
    team_.each_index(step_.rank, [&](Index k) { out.column(slot_, k)[row_] = sums_[k]; });
  }

  /// Adds the sums to P. If the fit was among their weights, this fills the missing entries with it, and an
  /// update with the G of all entries then minimises an upper bound on the loss.
  SNMF_MATH void fill(T left_out) const {
    team_.each_index(step_.rank, [&](Index k) {
      T& entry = step_.product.column(slot_, k)[row_];
      entry += sums_[k];
      if (left_out >= 0) return;
      // Missing entries outweigh known ones here, so the bound needs the step divided by their weight.
      T fitted = 0;
      for (Index j = 0; j < step_.rank; ++j) fitted += a_[j] * step_.gram.column(slot_, k)[j];
      entry = fitted + (entry - fitted) / (1 - left_out);
    });
    team_.sync();
  }

  /// One coordinate sweep with the Gram matrix of the row's known entries. `gram` is the slot's G by rows.
  SNMF_MATH void sweep_exactly(const T* gram, T left_out) const {
    constexpr Constant<kTogether> kColumns;
    for (Index first = 0; first < step_.rank; first += kTogether) {
      team_.template each<T>(step_.rank, [&](auto at) {
        V sums[kTogether]{};
        for (Index place = missing_.starts[row_]; place < missing_.starts[row_ + 1]; ++place) {
          const V entries = at.load(partner(place));
          unrolled(kColumns, [&](int i) { sums[i] += entries * partner(place)[first + i]; });
        }
        unrolled(kColumns, [&](int i) {
          at.store(sums_ + i * width_,
                   at.load(gram + smaller(first + i, step_.rank - 1) * width_) - sums[i] * left_out);
        });
      });
      for (Index k = first; k < smaller(first + kTogether, step_.rank); ++k) {
        const T* const column = sums_ + (k - first) * width_;
        const T product = step_.product.column(slot_, k)[row_];
        const T descent = product - row_dot(team_, a_, column, step_.rank);
        team_.sync();
        if (team_.leader()) {
          const T curvature = column[k] + kMissingDamping<T> * (gram[k * width_ + k] - column[k]);
          // A component that overlaps none of the row's positive entries is best at zero.
          a_[k] = product == 0 ? 0 : positive_part(coordinate_target(a_[k], descent, 1 / curvature));
          step_.a.column(slot_, k)[row_] = a_[k];
        }
        team_.sync();
      }
    }
  }

 private:
  [[nodiscard]] SNMF_MATH const T* partner(Index place) const {
    return b_ + missing_.columns[place] * width_;
  }

  const Team& team_;
  const HalfStep<T>& step_;
  const SparseRows<T>& missing_;
  Index width_;
  Index slot_;
  Index row_;
  T* a_;
  const T* b_;
  T* sums_;
};

/// For a free factor under a multiplicative or a gradient step: the missing entries' part of the denominator.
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
    const RowWithMissing<Team, T> row(team, step, missing, scratch, index);
    row.sum_partners(weighs_by_fit ? 0 : left_out, weighs_by_fit ? left_out : 0, 0);
    row.write_sums(step.missing_sums);
  }
};

/// Completes P for an update with the G of all entries. That barely moves a component which lies on a row's
/// missing entries, so such a row of a free factor is first swept with its own G, at `rank` times the cost.
template <class T>
struct FillMissing {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  SparseRows<T> missing;
  RowScratch<T> scratch;
  /// Null if the factor is constrained.
  const T* gram_rows;
  /// Whether every row is swept with its own G, and P is not completed.
  bool is_exact;
  T left_out;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    const RowWithMissing<Team, T> row(team, step, missing, scratch, index);
    if (!is_exact) {
      row.sum_partners(0, left_out, 1 - left_out);
      if (gram_rows == nullptr || !row.hides_a_component()) return row.fill(left_out);
    }
    if (left_out != 1) row.sum_partners(0, 0, 1 - left_out), row.fill(0);
    row.sweep_exactly(gram_rows + index / step.a.length * step.rank * scratch.width, left_out);
    if (!is_exact) row.sum_partners(0, left_out, 0), row.fill(left_out);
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
