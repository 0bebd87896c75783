// Sums over one row of a sparse list of entries: X's non-zeros, or its missing or its known entries.
// A and B are defined by HalfStep in batch.hpp.
//
// Besides what math/portable.hpp and fused/team_products.hpp list, the team offers
//   member()               which of them this is
//   sum_of_members(rows)   each row's total, known to every member
//   member_alone()         a team of this member only
#pragma once

#include "kernels/solvers/rows.hpp"

namespace snmf::kernels {

/// An entry's *partner* is its row of B, and its *fit* is the product of that with this row of A.
template <class Team, class T>
class ListedRow {
 public:
  /// `index` counts rows across slots. B's rows must be in the scratch already.
  SNMF_MATH ListedRow(const Team& team, const HalfStep<T>& step, const SparseRows<T>& list,
                      const RowScratch<T>& scratch, Index index)
      : team_(team),
        step_(step),
        list_(list),
        scratch_(scratch),
        index_(index),
        first_(list.starts[index % step.a.length]),
        end_(list.starts[index % step.a.length + 1]),
        b_(scratch.b + index / step.a.length * step.b.length * scratch.width) {}

  /// This row of A, once it has been gathered, and the results of `sum_partners`.
  [[nodiscard]] SNMF_MATH T* own() const { return scratch_.a + index_ * scratch_.width; }
  [[nodiscard]] SNMF_MATH T* sums() const { return scratch_.sums + index_ * scratch_.width; }
  [[nodiscard]] SNMF_MATH T* squares() const { return scratch_.squares + index_ * scratch_.width; }

  SNMF_MATH void gather_own() const {
    gather_row<Team, T>(team_, step_.a, index_, scratch_.a, scratch_.width);
  }

  /// Calls f(k, this row's entry in column k of the stack), each on one member.
  template <class F>
  SNMF_MATH void each_entry_of(const Stack<T>& stack, F f) const {
    prefetch_rows_ahead(stack, index_);
    T* const row = stack.column(index_ / stack.length, 0) + index_ % stack.length;
    team_.each_index(step_.rank, [&](Index k) { f(k, row[k * stack.stride]); });
  }

  /// Calls f(value, partner) for every entry, on every member.
  template <class F>
  SNMF_MATH void each_partner(F f) const {
    SNMF_ROLLED
    for (Index place = first_; place < end_; ++place) f(list_.values[place], partner(place));
  }

  /// Calls f(value, column, fit) for the entries that fall to this member. The fit is summed as a Number.
  template <class Number, class F>
  SNMF_MATH void each_fit(F f) const {
    gather_own();
    team_.sync();
    const auto with_fits = [&](Index length, auto fit_of) {
      each_own_entry(
          length, [&](Index place, const T* b) { f(list_.values[place], list_.columns[place], fit_of(b)); });
    };
    if constexpr (std::is_same_v<Number, T>) {
      if (packs() <= kMostPacks) {
        return with_constant<kMostPacks>(packs(), [&](auto count) {
          const InRegisters<decltype(count)::kValue> a(own());
          with_fits(decltype(a)::kLength, [&](const T* b) { return a.dot(b); });
        });
      }
    }
    with_fits(step_.rank,
              [&](const T* b) { return row_dot<Number>(team_.member_alone(), own(), b, step_.rank); });
  }

  /// Sums the partners, each times weigh(value, fit), and `WithSquares` their squares. Without `needs_fit`,
  /// the fit is given as 0.
  template <bool WithSquares = false, class Weigh>
  SNMF_MATH void sum_partners(bool needs_fit, Weigh weigh) const {
    constexpr int kMost = WithSquares && kIsOnCard ? kMostPacks / 2 : kMostPacks;
    if (needs_fit) gather_own();
    team_.sync();
    if (packs() <= kMost) {
      with_constant<kMost>(packs(),
                           [&](auto count) { sum_in_registers<WithSquares>(count, needs_fit, weigh); });
    } else {
      sum_in_memory<WithSquares>(needs_fit, weigh);
    }
    team_.sync();
  }

 private:
  static constexpr bool kIsOnCard = kLanes<typename Team::template Pack<T>, T> == 1;
  using Rows = typename Team::template Rows<T>;
  /// Of a row in registers. A GPU has room for fewer in float64.
  static constexpr int kMostPacks = kLanes<Rows, T> > 2 ? 8 : 6;

  template <int Packs>
  struct InRegisters {
    static constexpr Index kLength = Packs * kLanes<Rows, T>;
    Rows packs[Packs];

    SNMF_MATH explicit InRegisters(const T* row) {
      unrolled(Constant<Packs>{}, [&](int i) { packs[i] = load_pack<Rows>(row, i); });
    }
    [[nodiscard]] SNMF_MATH T dot(const T* other) const {
      Rows products = packs[0] * load_pack<Rows>(other, 0);
      unrolled(Constant<Packs - 1>{},
               [&](int i) { products += packs[i + 1] * load_pack<Rows>(other, i + 1); });
      return static_cast<T>(Team::across(products));
    }
  };

  [[nodiscard]] SNMF_MATH const T* partner(Index place) const {
    return b_ + list_.columns[place] * scratch_.width;
  }

  [[nodiscard]] SNMF_MATH Index packs() const { return divide_up(step_.rank, kLanes<Rows, T>); }

  /// Calls f(place in the list, partner). Each member takes whole entries, of which it reads `length`
  /// numbers.
  template <class F>
  SNMF_MATH void each_own_entry(Index length, F f) const {
    SNMF_ROLLED
    for (Index place = first_ + team_.member(); place < end_; place += team_.members()) {
      prefetch(list_.coming_partner(place, b_, scratch_.width), length);
      f(place, partner(place));
    }
  }

  template <bool WithSquares, int Packs, class Weigh>
  SNMF_MATH void sum_in_registers(Constant<Packs> packs, bool needs_fit, Weigh weigh) const {
    using V = Rows;
    const InRegisters<Packs> a(own());
    V weighted[Packs]{};
    V squared[Packs]{};
    each_own_entry(InRegisters<Packs>::kLength, [&](Index place, const T* b) {
      const T weight = weigh(list_.values[place], needs_fit ? a.dot(b) : T{0});
      unrolled(packs, [&](int i) {
        const V entries = load_pack<V>(b, i);
        weighted[i] += entries * weight;
        if constexpr (WithSquares) squared[i] += entries * entries;
      });
    });
    const auto store_total = [&](T* out, int i, V part) {
      const V total = team_.sum_of_members(part);
      if (team_.leader()) store_pack(out, i, total);
    };
    unrolled(packs, [&](int i) {
      store_total(sums(), i, weighted[i]);
      if constexpr (WithSquares) store_total(squares(), i, squared[i]);
    });
  }

  /// Takes several entries at a time, to save passes over A's row and the sums.
  template <bool WithSquares, class Weigh>
  SNMF_MATH void sum_in_memory(bool needs_fit, Weigh weigh) const {
    using V = typename Team::template Pack<T>;
    // A GPU's thread has nothing else to do while it waits for them.
    constexpr Constant<kIsOnCard ? 8 : 4> kTogether;
    const Index width = scratch_.width;
    team_.template each<T>(width, [&](auto at) {
      at.store(sums(), V{});
      if constexpr (WithSquares) at.store(squares(), V{});
    });
    for (Index first = first_; first < end_; first += kTogether.kValue) {
      const T* partners[kTogether.kValue];
      T weights[kTogether.kValue];
      V fitted[kTogether.kValue]{};
      // Past the end, the last entry is repeated with no weight.
      unrolled(kTogether, [&](int i) { partners[i] = partner(smaller(first + i, end_ - 1)); });
      if (needs_fit) {
        team_.template each<T>(width, [&](auto at) {
          const V a = at.load(own());
          unrolled(kTogether, [&](int i) { fitted[i] += a * at.load(partners[i]); });
        });
      }
      unrolled(kTogether, [&](int i) {
        const T fit = needs_fit ? static_cast<T>(team_.sum(fitted[i])) : T{0};
        weights[i] = first + i < end_ ? weigh(list_.values[first + i], fit) : T{0};
      });
      team_.template each<T>(width, [&](auto at) {
        V weighted = at.load(sums());
        V squared{};
        unrolled(kTogether, [&](int i) {
          const V entries = at.load(partners[i]);
          weighted += entries * weights[i];
          if (first + i < end_) squared += entries * entries;
        });
        at.store(sums(), weighted);
        if constexpr (WithSquares) at.store(squares(), at.load(squares()) + squared);
      });
    }
  }

  const Team& team_;
  const HalfStep<T>& step_;
  const SparseRows<T>& list_;
  const RowScratch<T>& scratch_;
  Index index_;
  Index first_;
  Index end_;
  const T* b_;
};

}  // namespace snmf::kernels
