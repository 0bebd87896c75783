// `certify` with its evidence checked, and small factors whose answers are known by hand.
#pragma once

#include <cfloat>

#include "snmf/certify.hpp"
#include "snmf/verify.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/witness.hpp"

namespace snmf::test {

enum Fixed { kNone = 0, kFixedW = 1, kFixedH = 2, kBoth = 3 };

inline Verdict certified(const Matrix& w, const Matrix& h, int fixed, Index restarts = 256,
                         BandOptions bands = {}) {
  const bool fixed_w = (fixed & kFixedW) != 0;
  const bool fixed_h = (fixed & kFixedH) != 0;
  Verdict verdict =
      certify(w.view(), h.view(), {fixed_w, fixed_h, restarts, 0, {Device::kCpu, 0, 1, {}}, bands});
  EXPECT_EQ(verdict.witness.has_value(), verdict.uniqueness == Uniqueness::kNotUnique);
  EXPECT_EQ(verdict.scope, Scope::kData);
  if (verdict.witness) {
    EXPECT_TRUE(is_second_solution(reference::product(w, h), w, h, verdict.witness->w, verdict.witness->h,
                                   fixed_w, fixed_h));
  }
  if (verdict.uniqueness == Uniqueness::kUnique) {
    EXPECT_LE(verify_certificate(w.view(), h.view(), verdict.certificate, fixed_w, fixed_h),
              verdict.proved_radius.value_or(-1) + DBL_MIN);
  }
  return verdict;
}

inline Matrix ramps() { return matrix({{1, 2, 3, 4}, {4, 3, 2, 1}}); }
inline Matrix hexagon(double a) {
  return matrix({{a, 1, 1, a, 0, 0}, {1, a, 0, 0, a, 1}, {0, 0, a, 1, 1, a}});
}
/// Its last row has the same sparseness as 8 0 3 3 0, which is a mixture of the three.
inline Matrix swappable() { return matrix({{3, 0, 8, 0, 3}, {3, 8, 0, 0, 3}, {8, 3, 0, 3, 0}}); }

/// `own` times the identity, plus `shared` everywhere.
inline Matrix even_mixing(Index rank, double own, double shared) {
  Matrix mixing(rank, rank);
  for (Index i = 0; i < rank * rank; ++i) mixing.data()[i] = shared + (i % (rank + 1) == 0 ? own : 0);
  return mixing;
}

/// A column for each two of the rows.
inline Matrix all_pairs(Index rank) {
  Matrix incidence(rank, rank * (rank - 1) / 2);
  for (Index j = 0, column = 0; j < rank; ++j) {
    for (Index k = j + 1; k < rank; ++k, ++column) incidence(j, column) = incidence(k, column) = 1;
  }
  return incidence;
}

}  // namespace snmf::test
