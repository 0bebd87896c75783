// The host's code is compiled for any x86-64, whose registers are too narrow for passes over a large matrix.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "snmf/matrix.hpp"

namespace snmf {

#ifdef __x86_64__
template <class F>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(F f) {
  return f();
}
#endif

/// Calls f, with its SIMD loops in AVX2 if the processor has that. The results are the same either way.
template <class F>
auto in_wide_loops(F f) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return with_avx2(f);
#endif
  return f();
}

/// A sum or an extreme in several parts, so that no term waits for the one before.
template <class T = double>
struct Lanes : std::array<T, 64 / sizeof(T)> {
  static constexpr Index kCount = 64 / sizeof(T);

  explicit Lanes(T start = 0) { this->fill(start); }

  /// Calls f(lane, i) for each i below `count`.
  template <class F>
  static void for_each(Index count, F f) {
    Index first = 0;
    // A loop over one register's worth vanishes, and the lanes then stay in registers.
    const auto take_half = [&](Index start) {
#pragma omp simd
      for (Index i = 0; i < kCount / 2; ++i) f(start + i, first + start + i);
    };
    for (; first + kCount <= count; first += kCount) take_half(0), take_half(kCount / 2);
    for (Index lane = 0; first + lane < count; ++lane) f(lane, first + lane);
  }

  /// Both pass over NaN.
  static void lower(T& lowest, T value) { lowest = value < lowest ? value : lowest; }
  static void raise(T& highest, T value) { highest = value > highest ? value : highest; }

  [[nodiscard]] T sum() const { return std::reduce(this->begin(), this->end()); }
  [[nodiscard]] T least() const { return std::ranges::min(*this); }
  [[nodiscard]] T most() const { return std::ranges::max(*this); }
};

}  // namespace snmf
