// math/penalty.hpp in lanes. G and P are defined by LaneStep in products.hpp.
#pragma once

#include "kernels/fused/products.hpp"

namespace snmf::kernels {

template <class L>
SNMF_MATH PenaltyTerms<typename L::Pack> penalty_in_lanes(const Lanes<L>& lanes, int side, int k) {
  using V = typename L::Pack;
  const V* const vector = lanes.vector(side, k);
  V sum{};
  V squares{};
  const int length = lanes.job.penalties[side].is_set() ? lanes.job.layout.length(side) : 0;
  for (int i = 0; i < length; ++i) sum += vector[i], squares += vector[i] * vector[i];
  return PenaltyTerms<V>::of(lanes.job.penalties[side], sum, squares);
}

/// Returns the penalties. If both factors have one, each component first moves toward its balance, which
/// changes so slowly that one step keeps up with it.
template <class L>
SNMF_OWN_REGISTERS typename L::Pack balanced_penalties(const Lanes<L>& lanes) {
  using V = typename L::Pack;
  const FactorLayout layout = lanes.job.layout;
  V total{};
  for (int k = 0; k < layout.rank; ++k) {
    const PenaltyTerms<V> terms[2]{penalty_in_lanes(lanes, kW, k), penalty_in_lanes(lanes, kH, k)};
    const bool balances = lanes.job.scale == Scale::kPenalised;
    V shift = balances ? least_penalty_shift(terms[kW], terms[kH], 1) : V{} + 1;
    for (int side = kW; side <= kH; ++side, shift = 1 / shift) {
      total += (terms[side].linear + terms[side].quadratic * shift) * shift;
      V* const vector = lanes.vector(side, k);
      for (int i = 0; balances && i < layout.length(side); ++i) vector[i] *= shift;
    }
  }
  return total;
}

template <class L, int Rank>
SNMF_OWN_REGISTERS void add_penalty_in_lanes(const Lanes<L>& lanes, const LaneStep<L, Rank>& given) {
  using T = typename L::Number;
  const LaneStep<L, Rank> step = given;
  const Penalty penalty = lanes.job.penalties[step.side];
  for (int k = 0; k < Rank; ++k) step.gram[k * Rank + k] += ridge_of<T>(penalty);
  for (Index i = 0; i < Rank * step.a_length; ++i)
    step.product[i] = penalised_product<T>(step.product[i], step.a[i], static_cast<T>(penalty.l1));
}

/// As hold_unit_norm.
template <class L>
SNMF_MATH void hold_unit_norm_in_lanes(typename L::Pack* target, const typename L::Pack* before,
                                       Index length) {
  typename L::Pack squares{};
  for (Index i = 0; i < length; ++i) squares += target[i] * target[i];
  const auto inverse = 1 / square_root(squares);
  for (Index i = 0; i < length; ++i) target[i] = squares > 0 ? target[i] * inverse : before[i];
}

}  // namespace snmf::kernels
