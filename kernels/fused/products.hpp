// The small products of a half step, in lanes. Each is compiled for every rank, to keep its sums in
// registers.
#pragma once

#include "kernels/fused/lanes.hpp"
#include "kernels/math/tile.hpp"
#include "kernels/math/updates.hpp"

namespace snmf::kernels {

/// The update of one factor, A, while the other, B, is fixed. Each factor's vectors are contiguous.
template <class L, int Rank>
struct LaneStep {
  using V = typename L::Pack;
  int side;
  Index a_length;
  Index b_length;
  /// Entry i of A's vectors and entry t of B's meet at x[i * a_step + t * b_step].
  Index a_step;
  Index b_step;
  V* a;
  V* b;
  V* x;
  /// G = B'B.
  V* gram;
  /// P = X B, or X'B.
  V* product;

  SNMF_MATH LaneStep(const Lanes<L>& lanes, int updated)
      : side(updated),
        a_length(lanes.job.layout.length(side)),
        b_length(lanes.job.layout.length(1 - side)),
        a_step(side == kW ? 1 : b_length),
        b_step(side == kW ? a_length : 1),
        a(lanes.vector(side, 0)),
        b(lanes.vector(1 - side, 0)),
        x(lanes.memory + lanes.job.lane.x),
        gram(lanes.memory + lanes.job.lane.gram),
        product(lanes.memory + lanes.job.lane.product) {}
};

/// Rows First to End of G's lower triangle, and their mirror image.
template <int First, int End, class L, int Rank>
SNMF_MATH void form_gram_rows(const LaneStep<L, Rank>& step) {
  using V = typename L::Pack;
  const auto each_pair = [](auto f) {
    unrolled(Constant<End>{}, [&](int j) {
      unrolled(Constant<End - First>{}, [&](int i) {
        if (j <= First + i) f(i, j);
      });
    });
  };
  V sums[End - First][End];
  each_pair([&](int i, int j) { sums[i][j] = V{}; });
  for (Index t = 0; t < step.b_length; ++t) {
    V row[End];
    unrolled(Constant<End>{}, [&](int k) { row[k] = step.b[k * step.b_length + t]; });
    unrolled(Constant<End - First>{}, [&](int i) { row[First + i] = in_register(row[First + i]); });
    each_pair([&](int i, int j) { sums[i][j] += row[First + i] * row[j]; });
  }
  each_pair([&](int i, int j) {
    step.gram[(First + i) * Rank + j] = step.gram[j * Rank + First + i] = sums[i][j];
  });
}

/// In as many passes as keep the sums in registers. Returns whether B's norms are in range in every lane.
template <class L, int Rank>
SNMF_OWN_REGISTERS bool form_gram(const LaneStep<L, Rank>& given) {
  constexpr int kFirst = std::min(Rank, L::kRegisters > 16 ? 6 : 4);
  constexpr int kSecond = std::min(Rank, kFirst + 2);
  const LaneStep<L, Rank> step = given;
  form_gram_rows<0, kFirst>(step);
  if constexpr (Rank > kFirst) form_gram_rows<kFirst, kSecond>(step);
  if constexpr (Rank > kSecond) form_gram_rows<kSecond, Rank>(step);
  auto least = step.gram[0];
  auto most = least;
  unrolled(Constant<Rank>{}, [&](int k) {
    least = smaller(least, step.gram[k * Rank + k]);
    most = larger(most, step.gram[k * Rank + k]);
  });
  return !L::any(
      !(is_in_norm_range<typename L::Number>(least) && is_in_norm_range<typename L::Number>(most)));
}

/// These columns of P, two rows at a time. If the count is odd, the last row is repeated.
template <int First, int Count, class L, int Rank>
SNMF_MATH void form_product_columns(const LaneStep<L, Rank>& step) {
  using V = typename L::Pack;
  for (Index upper = 0; upper < step.a_length; upper += 2) {
    const Index lower = smaller(upper + 1, step.a_length - 1);
    const Index apart = (lower - upper) * step.a_step;
    const V* x = step.x + upper * step.a_step;
    Tile<V, 2, Count> sums{};
    for (const V* b = step.b + First * step.b_length; b < step.b + (First + 1) * step.b_length;
         ++b, x += step.b_step) {
      const V entries[2]{x[0], x[apart]};
      unrolled(Constant<Count>{}, [&](int k) {
        const V weight = in_register(b[k * step.b_length]);
        unrolled(Constant<2>{}, [&](int i) { sums.cell[k][i] += entries[i] * weight; });
      });
    }
    sums.each([&](int k, int i, V sum) {
      step.product[(First + k) * step.a_length + (i == 0 ? upper : lower)] = sum;
    });
  }
}

template <class L, int Rank>
SNMF_OWN_REGISTERS void form_product(const LaneStep<L, Rank>& given) {
  // The sums and three operands must fit the registers.
  constexpr int kFirst = 2 * Rank + 3 <= L::kRegisters ? Rank : Rank / 2;
  const LaneStep<L, Rank> step = given;
  form_product_columns<0, kFirst>(step);
  if constexpr (Rank > kFirst) form_product_columns<kFirst, Rank - kFirst>(step);
}

/// Calls f(i, entry i of sum_j weights[j * weight_step] vectors_j), for vectors of A's length.
template <class L, int Rank, class F>
SNMF_MATH void for_each_mixed(const LaneStep<L, Rank>& step, const typename L::Pack* vectors,
                              const typename L::Pack* weights, Index weight_step, F f) {
  using V = typename L::Pack;
  V row[Rank];
  unrolled(Constant<Rank>{}, [&](int j) { row[j] = weights[j * weight_step]; });
  for (Index i = 0; i < step.a_length; ++i) {
    V mixed = vectors[i] * row[0];
    unrolled(Constant<Rank - 1>{},
             [&](int j) { mixed += vectors[(j + 1) * step.a_length + i] * row[j + 1]; });
    f(i, mixed);
  }
}

/// Calls f(i, entry (i, k) of vectors * G).
template <class L, int Rank, class F>
SNMF_MATH void for_each_fitted(const LaneStep<L, Rank>& step, const typename L::Pack* vectors, int k, F f) {
  for_each_mixed(step, vectors, step.gram + k * Rank, 1, f);
}

/// |X - A B'|^2. Two rows of B stay in registers while A's go by.
template <class L, int Rank>
SNMF_OWN_REGISTERS typename L::Pack residual_squares(const LaneStep<L, Rank>& step) {
  using V = typename L::Pack;
  V total{};
  const auto add_lines = [&](Index first, auto count) {
    constexpr int kCount = decltype(count)::kValue;
    V weights[kCount][Rank];
    V squares[kCount];
    unrolled(count, [&](int t) {
      squares[t] = V{};
      unrolled(Constant<Rank>{}, [&](int k) { weights[t][k] = step.b[k * step.b_length + first + t]; });
    });
    for (Index i = 0; i < step.a_length; ++i) {
      V residuals[kCount];
      unrolled(count, [&](int t) { residuals[t] = step.x[i * step.a_step + (first + t) * step.b_step]; });
      unrolled(Constant<Rank>{}, [&](int k) {
        const V entry = in_register(step.a[k * step.a_length + i]);
        unrolled(count, [&](int t) { residuals[t] -= entry * weights[t][k]; });
      });
      unrolled(count, [&](int t) { squares[t] += residuals[t] * residuals[t]; });
    }
    unrolled(count, [&](int t) { total += squares[t]; });
  };
  for (Index t = 0; t + 1 < step.b_length; t += 2) add_lines(t, Constant<2>{});
  if (step.b_length % 2 == 1) add_lines(step.b_length - 1, Constant<1>{});
  return total;
}

}  // namespace snmf::kernels
