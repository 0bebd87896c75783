// Updates with missing entries. A, B, G and P are defined by HalfStep in batch.hpp.
//
// A missing entry counts in the loss as its typical value t, with the shrinkage s as its weight. G and P know
// only a background in which all entries have one weight. A list corrects that, at a cost linear in its
// length:
//
//   The list has         Background          A listed entry
//   the missing entries  X, with weight 1    has weight s and the value t
//   the known entries    t, with weight s    has weight 1 and the value x
#pragma once

#include "kernels/solvers/sparse_rows.hpp"

namespace snmf::kernels {

/// Up to a constant, a row's squared error is
///   background * a'Ga - 2 a'p + the sum over the list of fit * (excess * fit - 2 * of_value * value).
template <class T>
struct Corrections {
  SparseRows<T> list;
  T background;
  T excess;
  T of_value;
};

/// For a multiplicative update, the missing entries' part of the denominator.
template <class T>
struct SumOverMissing {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  Corrections<T> missing;
  RowScratch<T> scratch;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    const ListedRow<Team, T> row(team, step, missing.list, scratch, index);
    const bool needs_fit = is_least_squares(step.loss);
    row.sum_partners(needs_fit, [&](T /*value*/, T fit) { return -missing.excess * (needs_fit ? fit : 1); });
    row.each_entry_of(step.missing_sums, [&](Index k, T& entry) { entry = row.sums()[k]; });
  }
};

/// P for a background of typical values, which are the product of a row's effect and a column's.
template <class T>
struct TypicalProduct {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  const T* own_effects;
  const T* partner_effects;
  double weight;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index vector) const {
    const auto size =
        static_cast<T>(weight * dot_of(team, step.b.vector(vector), partner_effects, step.b.length));
    T* const product = step.product.vector(vector);
    team.template each<T>(step.a.length, [&](auto at) { at.store(product, at.load(own_effects) * size); });
  }
};

/// Entry k of G a.
template <class T>
SNMF_MATH T gram_times(const HalfStep<T>& step, Index slot, Index k, const T* a) {
  const T* const gram = step.gram.column(slot, k);
  T sum = 0;
  for (Index j = 0; j < step.rank; ++j) sum += gram[j] * a[j];
  return sum;
}

/// Writes to `missing_sums` the P of an X whose missing entries are filled from the current fit. An update
/// with that and the G of all entries minimises an upper bound on the loss.
template <class T>
struct FillMissing {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  Corrections<T> corrections;
  RowScratch<T> scratch;
  /// Such an update barely moves a component that lies on a row's missing entries. Unless this is null, it
  /// gets a 1 for each of those rows, and a 0 for the others.
  double* hides;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    const ListedRow<Team, T> row(team, step, corrections.list, scratch, index);
    const Index slot = index / step.a.length;
    const auto weigh = [&](T value, T fit) {
      return corrections.of_value * value - corrections.excess * fit;
    };
    if (hides == nullptr) {
      row.sum_partners(true, weigh);
    } else {
      row.template sum_partners<true>(true, weigh);
      mark_if_hiding(team, row.squares(), slot, index);
    }
    T* const sums = row.sums();
    row.each_entry_of(step.product, [&](Index k, T entry) { sums[k] += entry; });
    // The bound gives every entry the highest weight that any has.
    const T highest = larger(corrections.background, corrections.background + corrections.excess);
    if (corrections.background != 1 || highest > 1) {
      team.each_index(step.rank, [&](Index k) {
        const T fitted = gram_times(step, slot, k, row.own());
        const T of_ridge = ridge_of(step) * row.own()[k];
        sums[k] = fitted + (sums[k] - of_ridge - corrections.background * (fitted - of_ridge)) / highest;
      });
    }
    row.each_entry_of(step.missing_sums, [&](Index k, T& entry) { entry = sums[k]; });
  }

 private:
  template <class Team>
  SNMF_MATH void mark_if_hiding(const Team& team, const T* squares, Index slot, Index index) const {
    constexpr auto kMostHidden = static_cast<T>(0.6);
    const T* const gram = step.gram.column(slot, 0);
    bool is_hidden = false;
    team.each_index(step.rank,
                    [&](Index k) { is_hidden |= squares[k] > kMostHidden * gram[k * (step.rank + 1)]; });
    const bool is_any_hidden = team.sum(is_hidden ? 1.0 : 0.0) > 0;
    if (team.leader()) hides[index] = is_any_hidden ? 1 : 0;
  }
};

/// Room for a row's own Gram matrix and three more vectors. Some neighbouring rows take turns with one, so
/// that all of them need no more than a few copies of the factor.
struct OwnGrams {
  Index width;
  Index rank;

  [[nodiscard]] SNMF_HOST_AND_DEVICE Index entries() const { return (rank + 3) * width; }
  [[nodiscard]] SNMF_HOST_AND_DEVICE Index rows_each() const { return divide_up(rank + 3, 3); }
  [[nodiscard]] SNMF_HOST_AND_DEVICE Index count_for(Index rows) const {
    return divide_up(rows, rows_each());
  }
};

/// Coordinate sweeps over the rows of a free factor, each with the Gram matrix of its own weights. That
/// costs `rank` times as much as filling. A team for each of OwnGrams.
template <class T>
struct SweepWithOwnGram {
  static constexpr bool kStages = false;
  HalfStep<T> step;
  Corrections<T> corrections;
  RowScratch<T> scratch;
  /// Each slot's G by rows, and the room of OwnGrams.
  const T* gram_rows;
  T* room;
  int sweeps;
  /// Unless this is null, only the rows that FillMissing has marked are swept, and their filled P is set so
  /// that the sweep of all rows leaves them as they are.
  const double* hides;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index group) const {
    const OwnGrams grams{scratch.width, step.rank};
    const Index slot = group / grams.count_for(step.a.length);
    const Index first = group % grams.count_for(step.a.length) * grams.rows_each();
    T* const gram = room + group * grams.entries();
    for (Index i = first; i < smaller(first + grams.rows_each(), step.a.length); ++i) {
      const Index index = slot * step.a.length + i;
      if (hides != nullptr && hides[index] == 0) continue;
      const ListedRow<Team, T> row(team, step, corrections.list, scratch, index);
      row.gather_own();
      form_sums(team, row, slot, gram);
      sweep(team, row.own(), slot, gram);
      row.each_entry_of(step.a, [&](Index k, T& entry) { entry = row.own()[k]; });
      if (hides != nullptr)
        row.each_entry_of(step.missing_sums,
                          [&](Index k, T& entry) { entry = gram_times(step, slot, k, row.own()); });
    }
  }

 private:
  /// Whole packs, since the rows are padded.
  template <class Team>
  [[nodiscard]] SNMF_MATH Index padded_rank() const {
    constexpr Index kStep = kLanes<typename Team::template Pack<T>, T>;
    return divide_up(step.rank, kStep) * kStep;
  }

  /// The row's own G, and after it its own P.
  template <class Team>
  SNMF_MATH void form_sums(const Team& team, const ListedRow<Team, T>& row, Index slot, T* gram) const {
    using V = typename Team::template Pack<T>;
    constexpr int kWidest = 12;
    const Index width = scratch.width;
    const T* const whole = gram_rows + slot * step.rank * width;
    T* const product = gram + step.rank * width;
    for_column_tiles<kWidest>(step.rank, [&](Index first, auto columns) {
      team.template each<T>(padded_rank<Team>(), [&](auto at) {
        V sums[decltype(columns)::kValue]{};
        V weighted{};
        row.each_partner([&](T value, const T* partner) {
          const V entries = at.load(partner);
          weighted += entries * value;
          unrolled(columns, [&](int i) { sums[i] += entries * partner[first + i]; });
        });
        at.store(product, weighted * corrections.of_value);
        unrolled(columns, [&](int i) {
          const Index place = (first + i) * width;
          at.store(gram + place,
                   at.load(whole + place) * corrections.background + sums[i] * corrections.excess);
        });
      });
    });
    team.sync();
    row.each_entry_of(step.product, [&](Index k, T entry) {
      product[k] += entry;
      gram[k * width + k] += (1 - corrections.background) * ridge_of(step);
    });
    team.sync();
  }

  template <class Team>
  SNMF_MATH void sweep(const Team& team, T* a, Index slot, T* gram) const {
    const Index width = scratch.width;
    const T* const product = gram + step.rank * width;
    T* const descent = gram + (step.rank + 1) * width;
    T* const inverse_curvature = descent + width;
    team.each_index(step.rank, [&](Index k) {
      const T own = gram[k * width + k];
      inverse_curvature[k] = 1 / (own + kMissingDamping<T> * (step.gram.column(slot, k)[k] - own));
    });
    team.template each<T>(padded_rank<Team>(), [&](auto at) {
      auto left = at.load(product);
      for (Index j = 0; j < step.rank; ++j) left -= at.load(gram + j * width) * a[j];
      at.store(descent, left);
    });
    for (int turn = 0; turn < sweeps; ++turn) {
      for (Index k = 0; k < step.rank; ++k) {
        team.sync();
        const T current = a[k];
        // A component that overlaps none of the row's positive entries is best at zero.
        const T next =
            product[k] == 0 ? 0 : positive_part(coordinate_target(current, descent[k], inverse_curvature[k]));
        team.sync();
        if (team.leader()) a[k] = next;
        team.template each<T>(padded_rank<Team>(), [&](auto at) {
          at.store(descent, at.load(descent) + at.load(gram + k * width) * (current - next));
        });
      }
    }
    team.sync();
  }
};

}  // namespace snmf::kernels
