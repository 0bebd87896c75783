// Row-wise access to non-zero or missing entries. Each entry needs a whole row of both factors, so tasks work
// on row-major copies of them. A and B are defined by HalfStep in batch.hpp.
#pragma once

#include <cstdint>

#include "kernels/math/tile.hpp"
#include "kernels/solvers/components.hpp"

namespace snmf::kernels {

/// X or its transpose, by rows.
template <class T>
struct SparseRows {
  const Index* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const T* values = nullptr;
  Index nonzeros = 0;

  /// The row of B that a later non-zero will need. Rows are read in no order, so they are prefetched.
  [[nodiscard]] SNMF_MATH const T* coming_partner(Index place, const T* b, Index width) const {
    constexpr Index kLead = 16;
    return b + columns[smaller(place + kLead, nonzeros - 1)] * width;
  }
};

/// Row-major scratch, slot after slot. Each row is padded with zeros to whole cache lines.
template <class T>
struct RowScratch {
  Index width = 0;
  T* a = nullptr;
  T* b = nullptr;
  T* sums = nullptr;
  /// Only for missing entries.
  T* squares = nullptr;

  /// Where each slot has `entries` in each.
  [[nodiscard]] RowScratch from_slot(Index slot, Index entries) const {
    const Index first = slot * entries;
    return {width, a + first, b + first, sums + first, squares == nullptr ? nullptr : squares + first};
  }
};

/// Reading a row touches more columns than the hardware prefetcher tracks, so each row prefetches a share of
/// the cache lines ahead.
template <class T>
SNMF_MATH void prefetch_rows_ahead(const Stack<T>& stack, Index index) {
  constexpr Index kLine = 64 / sizeof(T);
  const Index row = index % stack.length;
  const T* const ahead =
      stack.column(index / stack.length, 0) + smaller(row / kLine * kLine + 2 * kLine, stack.length - 1);
  for (Index k = row % kLine; k < stack.width; k += kLine) prefetch(ahead + k * stack.stride, 1);
}

template <class Team, class T>
SNMF_MATH void gather_row(const Team& team, const Stack<T>& factor, Index index, T* rows, Index width) {
  const T* const first = factor.column(index / factor.length, 0) + index % factor.length;
  team.each_index(factor.width, [&](Index k) { rows[index * width + k] = first[k * factor.stride]; });
  prefetch_rows_ahead(factor, index);
}

template <class Number, class Team, class T>
SNMF_MATH Number row_dot(const Team& team, const T* x, const T* y, Index length) {
  typename Team::template Pack<Number> part{};
  team.template each<Number>(length, [&](auto at) { part += at.load(x) * at.load(y); });
  return static_cast<Number>(team.sum(part));
}

template <class T>
struct GatherRows {
  static constexpr bool kStages = false;
  Stack<T> stack;
  T* rows;
  Index width;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    gather_row(team, stack, index, rows, width);
  }
};

template <class T>
Index row_width(Index rank) {
  constexpr Index kLine = 64 / sizeof(T);
  return divide_up(rank, kLine) * kLine;
}

/// Room for the rows of either factor in one slot.
template <class T>
Index row_entries(const Problem& problem) {
  return larger(problem.shape.rows, problem.shape.columns) * row_width<T>(problem.rank);
}

template <class Device, class T>
void gather_rows(const Device& device, const Stack<T>& stack, Index slots, T* rows) {
  device.for_each_vector(slots * stack.length, stack.width,
                         GatherRows<T>{stack, rows, row_width<T>(stack.width)});
}

}  // namespace snmf::kernels
