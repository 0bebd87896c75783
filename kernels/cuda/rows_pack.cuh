// Neighbouring rows in one thread: one load of 16 bytes, whose entries share each number that multiplies
// them.
#pragma once

#include "kernels/math/portable.hpp"

namespace snmf::kernels::gpu {

template <class T>
struct alignas(16) RowsPack {
  static constexpr int kCount = 16 / sizeof(T);
  T rows[kCount];

  template <class F>
  SNMF_MATH static RowsPack of(F f) {
    if constexpr (kCount == 2) {
      return {{f(0), f(1)}};
    } else {
      return {{f(0), f(1), f(2), f(3)}};
    }
  }
  SNMF_MATH friend RowsPack operator+(RowsPack a, RowsPack b) {
    return of([&](int i) { return a.rows[i] + b.rows[i]; });
  }
  SNMF_MATH friend RowsPack operator+(RowsPack a, T b) {
    return of([&](int i) { return a.rows[i] + b; });
  }
  SNMF_MATH friend RowsPack operator-(RowsPack a, RowsPack b) {
    return of([&](int i) { return a.rows[i] - b.rows[i]; });
  }
  SNMF_MATH friend RowsPack operator*(RowsPack a, RowsPack b) {
    return of([&](int i) { return a.rows[i] * b.rows[i]; });
  }
  SNMF_MATH friend RowsPack operator*(RowsPack a, T b) {
    return of([&](int i) { return a.rows[i] * b; });
  }
  SNMF_MATH friend RowsPack larger(RowsPack a, RowsPack b) {
    return of([&](int i) { return kernels::larger(a.rows[i], b.rows[i]); });
  }
  SNMF_MATH void operator+=(RowsPack other) { *this = *this + other; }

  [[nodiscard]] SNMF_MATH T total() const {
    if constexpr (kCount == 2) {
      return rows[0] + rows[1];
    } else {
      return (rows[0] + rows[1]) + (rows[2] + rows[3]);
    }
  }
};

}  // namespace snmf::kernels::gpu
