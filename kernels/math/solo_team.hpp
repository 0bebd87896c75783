// One thread as a team (see portable.hpp). Its vectors need no alignment or padding.
#pragma once

#include "kernels/math/moments.hpp"

namespace snmf::kernels {

/// One thread's place in a vector.
template <class Number>
struct Entry {
  Index position;

  [[nodiscard]] SNMF_MATH Number index() const { return static_cast<Number>(position); }
  template <class T>
  SNMF_MATH Number load(const T* vector, Number /*fill*/ = 0) const {
    return vector[position];
  }
  /// Adds `offset` first, which is exact.
  SNMF_MATH Number load_whole(const std::int32_t* vector, std::int32_t offset) const {
    return static_cast<Number>(vector[position] + offset);
  }
  template <class T>
  SNMF_MATH void store(T* vector, Number value) const {
    vector[position] = static_cast<T>(value);
  }
};

struct SoloTeam {
  template <class Number>
  using Pack = Number;

  template <class F>
  SNMF_MATH static void each_index(Index count, F f) {
    for (Index i = 0; i < count; ++i) f(i);
  }
  template <class Number, class F>
  SNMF_MATH static void each(Index length, F f) {
    each_index(length, [&](Index i) { f(Entry<Number>{i}); });
  }
  [[nodiscard]] SNMF_MATH static double sum(double part) { return part; }
  [[nodiscard]] SNMF_MATH static Moments<double> reduce(const Moments<double>& part) { return part; }
  SNMF_MATH static void sync() {}
  [[nodiscard]] SNMF_MATH static bool leader() { return true; }
};

}  // namespace snmf::kernels
