// L1 and L2 penalties on a component's two vectors. V is a number or a SIMD pack.
#pragma once

#include "kernels/math/components.hpp"
#include "snmf/model.hpp"

namespace snmf::kernels {

/// A vector's L1 and L2 terms.
template <class V = double>
struct PenaltyTerms {
  V linear;
  V quadratic;

  static SNMF_HOST_AND_DEVICE PenaltyTerms of(Penalty penalty, V sum, V squares) {
    return {filled<V>(penalty.l1) * sum, filled<V>(penalty.l2 / 2) * squares};
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE V total() const { return linear + quadratic; }
};

/// What one vector is multiplied by, and the other divided by, to make their penalties least. The updates
/// would get there too, but only over thousands of iterations.
template <class V>
SNMF_HOST_AND_DEVICE V least_penalty_shift(PenaltyTerms<V> a, PenaltyTerms<V> b, int newton_steps = 8) {
  V shift = V{} + 1;
  for (int i = 0; i < newton_steps; ++i) {
    // The penalty is convex in the logarithm of the shift.
    const PenaltyTerms<V> up{a.linear * shift, a.quadratic * shift * shift};
    const PenaltyTerms<V> down{b.linear / shift, b.quadratic / (shift * shift)};
    const V move = (up.linear - down.linear + 2 * (up.quadratic - down.quadratic)) /
                   (up.linear + down.linear + 4 * (up.quadratic + down.quadratic));
    shift *= (2 - move) / (2 + move);
  }
  return smaller(a.total(), b.total()) > 0 ? shift : V{} + 1;
}

template <class T>
struct PenalisedVector {
  T* entries;
  Index length;
  Penalty penalty;
  /// See ModelTerms::sample_scales. Null if all are 1.
  const T* l1_scales = nullptr;

  template <class Team>
  [[nodiscard]] SNMF_MATH PenaltyTerms<> terms(const Team& team) const {
    const T* const x = entries;
    const double sum = l1_scales == nullptr ? sum_of(team, x, length) : dot_of(team, x, l1_scales, length);
    return PenaltyTerms<>::of(penalty, sum, dot_of(team, x, x, length));
  }
};

/// WH stays as it is.
template <class Team, class T>
SNMF_MATH void balance_penalties(const Team& team, const PenalisedVector<T>& a, const PenalisedVector<T>& b) {
  const PenaltyTerms<> of_a = a.terms(team);
  const double shift = least_penalty_shift(of_a, b.terms(team));
  scale_vector(team, a.entries, a.length, shift);
  scale_vector(team, b.entries, b.length, 1 / shift);
}

// Under least squares, a penalty is a change to G's diagonal and to P (see updates.hpp). So is a slight pull
// toward the factor itself, which keeps the update finite when a penalty has made its partner zero.
template <class T>
SNMF_MATH T ridge_of(Penalty penalty) {
  return static_cast<T>(penalty.l2) + static_cast<T>(kDormantNorm<T>);
}
template <class T, class V, class L1>
SNMF_MATH V penalised_product(V product, V current, L1 l1) {
  return product + (current * static_cast<T>(kDormantNorm<T>) - l1);
}

/// Makes an update's target a unit vector. One that is zero gives way to the vector as it was `before`.
template <class Team, class T>
SNMF_MATH void hold_unit_norm(const Team& team, T* target, const T* before, Index length) {
  const double norm = norm_of(team, target, length);
  norm == 0 ? copy_vector(team, before, target, length) : scale_vector(team, target, length, 1 / norm);
}

}  // namespace snmf::kernels
