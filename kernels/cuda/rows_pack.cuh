// Neighbouring rows in one thread: one wide load, whose entries share each number that multiplies them.
#pragma once

#include "kernels/math/portable.hpp"

namespace snmf::kernels::gpu {

/// A thread loads at most this much at a time.
constexpr int kLoadBytes = 16;

template <class T, int Count = kLoadBytes / sizeof(T)>
struct alignas(Count * sizeof(T) < kLoadBytes ? Count * sizeof(T) : kLoadBytes) RowsPack {
  static constexpr int kCount = Count;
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
  SNMF_MATH friend RowsPack operator-(RowsPack a) {
    return of([&](int i) { return -a.rows[i]; });
  }
  SNMF_MATH friend RowsPack operator-(RowsPack a, RowsPack b) {
    return of([&](int i) { return a.rows[i] - b.rows[i]; });
  }
  SNMF_MATH friend RowsPack operator-(RowsPack a, T b) { return a + -b; }
  SNMF_MATH friend RowsPack operator*(RowsPack a, RowsPack b) {
    return of([&](int i) { return a.rows[i] * b.rows[i]; });
  }
  SNMF_MATH friend RowsPack operator*(RowsPack a, T b) {
    return of([&](int i) { return a.rows[i] * b; });
  }
  SNMF_MATH friend RowsPack larger(RowsPack a, RowsPack b) {
    return of([&](int i) { return kernels::larger(a.rows[i], b.rows[i]); });
  }
  SNMF_MATH friend RowsPack smaller(RowsPack a, RowsPack b) {
    return of([&](int i) { return kernels::smaller(a.rows[i], b.rows[i]); });
  }
  SNMF_MATH void operator+=(RowsPack other) { *this = *this + other; }

  template <class Operation = Add>
  [[nodiscard]] SNMF_MATH T total(Operation operation = {}) const {
    if constexpr (kCount == 2) {
      return operation(rows[0], rows[1]);
    } else {
      return operation(operation(rows[0], rows[1]), operation(rows[2], rows[3]));
    }
  }

  /// With zeros after the first `count` rows.
  [[nodiscard]] SNMF_MATH RowsPack first(Index count) const {
    return of([&](int i) { return i < count ? rows[i] : T{0}; });
  }
};

}  // namespace snmf::kernels::gpu
