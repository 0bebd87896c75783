// The small products of a half step, in lanes. Each is compiled for every rank, to keep its sums in
// registers.
#pragma once

#include "kernels/fused/lanes.hpp"
#include "kernels/math/tile.hpp"
#include "kernels/math/updates.hpp"

namespace snmf::kernels {

/// The update of one factor, A, while the other, B, is fixed. Each factor's vectors are contiguous.
template <class L>
struct LaneStep {
  using V = typename L::Pack;
  int side;
  int rank;
  int a_length;
  int b_length;
  /// Entry i of A's vectors and entry t of B's meet at x[i * a_step + t * b_step].
  int a_step;
  int b_step;
  LanePointer<L> a;
  LanePointer<L> b;
  LanePointer<L> x;
  /// G = B'B.
  LanePointer<L> gram;
  /// P = X B, or X'B.
  LanePointer<L> product;

  SNMF_MATH LaneStep(const Lanes<L>& lanes, int updated)
      : side(updated),
        rank(lanes.job.layout.rank),
        a_length(lanes.job.layout.length(side)),
        b_length(lanes.job.layout.length(1 - side)),
        a_step(side == kW ? 1 : b_length),
        b_step(side == kW ? a_length : 1),
        a(lanes.vector(side, 0)),
        b(lanes.vector(1 - side, 0)),
        x(lanes.memory + lanes.job.lane.x),
        gram(lanes.memory + lanes.job.lane.gram),
        product(lanes.memory + lanes.job.lane.product) {}

  /// Calls f(Constant<rank>).
  template <class F>
  SNMF_MATH void with_rank(F f) const {
    with_constant<kMostFusedRank>(rank, f);
  }
};

template <class L>
SNMF_MATH void form_gram(const LaneStep<L>& step) {
  using V = typename L::Pack;
  step.with_rank([&](auto rank) {
    constexpr int kRank = decltype(rank)::kValue;
    V sums[kRank][kRank]{};
    for (int t = 0; t < step.b_length; ++t) {
      V row[kRank];
      unrolled(rank, [&](int k) {
        row[k] = L::held((step.b + k * step.b_length)[t]);
        unrolled(rank, [&](int j) {
          if (j <= k) sums[k][j] += row[k] * row[j];
        });
      });
    }
    unrolled(rank, [&](int k) {
      unrolled(rank, [&](int j) { step.gram[k * kRank + j] = j <= k ? sums[k][j] : sums[j][k]; });
    });
  });
}

/// Calls f(row numbers, sums) with two rows of P at a time. If the count is odd, the last row is repeated.
template <class L, int Rank, class F>
SNMF_MATH void for_each_row_pair(const LaneStep<L>& step, Constant<Rank> rank, F f) {
  using V = typename L::Pack;
  for (int first = 0; first < step.a_length; first += 2) {
    const int places[2]{first, smaller(first + 1, step.a_length - 1)};
    const LanePointer<L> upper = step.x + places[0] * step.a_step;
    const LanePointer<L> lower = step.x + places[1] * step.a_step;
    V sums[2][Rank]{};
    for (Index t = 0; t < step.b_length; ++t) {
      const V upper_entry = upper[t * step.b_step];
      const V lower_entry = lower[t * step.b_step];
      unrolled(rank, [&](int k) {
        const V weight = L::held((step.b + k * step.b_length)[t]);
        sums[0][k] += upper_entry * weight;
        sums[1][k] += lower_entry * weight;
      });
    }
    f(places, sums);
  }
}

template <class L>
SNMF_MATH void form_product(const LaneStep<L>& step) {
  step.with_rank([&](auto rank) {
    for_each_row_pair(step, rank, [&](const int* places, auto& sums) {
      unrolled(rank, [&](int k) {
        step.product[k * step.a_length + places[0]] = sums[0][k];
        step.product[k * step.a_length + places[1]] = sums[1][k];
      });
    });
  });
}

/// Calls f(i, entry i of sum_j weights[j * weight_step] vectors_j), for vectors of A's length.
template <class L, class F>
SNMF_MATH void for_each_mixed(const LaneStep<L>& step, LanePointer<L> vectors, LanePointer<L> weights,
                              int weight_step, F f) {
  using V = typename L::Pack;
  step.with_rank([&](auto rank) {
    V held[decltype(rank)::kValue];
    unrolled(rank, [&](int j) { held[j] = weights[j * weight_step]; });
    for (int i = 0; i < step.a_length; ++i) {
      V mixed{};
      unrolled(rank, [&](int j) { mixed += vectors[j * step.a_length + i] * held[j]; });
      f(i, mixed);
    }
  });
}

/// Calls f(i, entry (i, k) of vectors * G).
template <class L, class F>
SNMF_MATH void for_each_fitted(const LaneStep<L>& step, LanePointer<L> vectors, int k, F f) {
  for_each_mixed(step, vectors, step.gram + k * step.rank, 1, f);
}

/// |X - WH|^2.
template <class L>
SNMF_MATH typename L::Pack residual_squares(const Lanes<L>& lanes) {
  using V = typename L::Pack;
  const LaneStep<L> step(lanes, lanes.job.layout.rows >= lanes.job.layout.columns ? kW : kH);
  V total{};
  for (int t = 0; t < step.b_length; ++t) {
    V squares{};
    for_each_mixed(step, step.a, step.b + t, step.b_length, [&](int i, V fitted) {
      const V residual = step.x[i * step.a_step + t * step.b_step] - fitted;
      squares += residual * residual;
    });
    total += squares;
  }
  return total;
}

/// Whether norms are within kNormSlack of 1, from the least and the most of their squares.
template <class L>
SNMF_MATH auto are_in_range(typename L::Pack least, typename L::Pack most) {
  constexpr auto kMostSquare = static_cast<typename L::Number>(kNormSlack * kNormSlack);
  return most < kMostSquare && least > 1 / kMostSquare;
}

/// Normalises each vector of B that is out of range, or all with `to_unit`. G's diagonal gives the norms.
template <class L>
SNMF_MATH void normalize_lanes(const Lanes<L>& lanes, const LaneStep<L>& step, bool to_unit) {
  using T = typename L::Number;
  using V = typename L::Pack;
  for (int k = 0; k < step.rank; ++k) {
    const LanePointer<L> a = step.a + k * step.a_length;
    const LanePointer<L> b = step.b + k * step.b_length;
    const V square = step.gram[k * step.rank + k];
    const auto is_in_range = are_in_range<L>(square, square);
    lanes.one_by_one(!is_in_range, [&](int lane, T* scratch) {
      V& revivals = lanes.revivals(1 - step.side, k);
      const T attempt = L::get(revivals, lane) + 1;
      a.read(lane, scratch, step.a_length);
      b.read(lane, scratch + step.a_length, step.b_length);
      if (normalize_partner(SoloTeam{}, scratch, step.a_length, scratch + step.a_length, step.b_length, 1,
                            lanes.draw_key(lane, 1 - step.side, k, static_cast<std::uint64_t>(attempt)))) {
        L::set(revivals, lane, attempt);
      }
      a.write(lane, scratch, step.a_length);
      b.write(lane, scratch + step.a_length, step.b_length);
    });
    if (!to_unit) continue;
    const V norm = is_in_range ? L::root(square) : V{} + 1;
    const V inverse = 1 / norm;
    for (int i = 0; i < step.a_length; ++i) a[i] *= norm;
    for (int t = 0; t < step.b_length; ++t) b[t] *= inverse;
  }
}

/// Computes G, first rescaling B if G's diagonal would be out of range.
template <class L>
SNMF_MATH void prepare_gram(const Lanes<L>& lanes, const LaneStep<L>& step, bool to_unit) {
  // Written as a loop so that form_gram is inlined only once.
  for (bool is_normalized = false;; is_normalized = true) {
    form_gram(step);
    auto least = step.gram[0];
    auto most = least;
    for (int k = 1; k < step.rank; ++k) {
      least = smaller(least, step.gram[k * step.rank + k]);
      most = larger(most, step.gram[k * step.rank + k]);
    }
    if (is_normalized || !(to_unit || L::any(!are_in_range<L>(least, most)))) break;
    normalize_lanes(lanes, step, to_unit);
  }
}

}  // namespace snmf::kernels
