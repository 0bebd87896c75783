// A few neighbouring threads that share a restart. Every call here is made by the whole warp, whose groups
// iterate in step as the lanes of a SIMD pack do.
#pragma once

#include "kernels/cuda/teams.cuh"

namespace snmf::kernels::gpu {

/// Calls f(0) to f(Count - 1). Registers cannot be indexed, so nvcc must unroll this, and no other compiler
/// need.
template <int Count, class F>
SNMF_MATH void each_of(F f) {
#ifdef __CUDACC__
#pragma unroll
#endif
  for (int i = 0; i < Count; ++i) f(i);
}

SNMF_MATH bool any_in_warp(bool holds) { return this_warp().any(holds) != 0; }

template <int Threads>
struct ThreadGroup {
  [[nodiscard]] SNMF_MATH static int member() { return static_cast<int>(threadIdx.x % Threads); }
  [[nodiscard]] SNMF_MATH static bool leader() { return member() == 0; }

  template <class Value>
  [[nodiscard]] SNMF_MATH static Value from(int source, Value own) {
    if constexpr (Threads > 1) own = this_warp().shfl(own, first_lane() + source);
    return own;
  }

  /// Every member gets the same bits.
  template <int Distance = 1>
  [[nodiscard]] SNMF_MATH static float sum(float part) {
    if constexpr (Distance < Threads) part = sum<2 * Distance>(part + this_warp().shfl_xor(part, Distance));
    return part;
  }

  /// Sums each of `parts` over the group, for one member: sums[i] is that of parts[i * Threads + member()].
  /// Each exchange halves what a member holds, so it takes about one for each part.
  template <int Distance = 1, int Count, int Own>
  SNMF_MATH static void scatter_sums(const float (&parts)[Count], float (&sums)[Own]) {
    if constexpr (Distance == Threads) {
      each_of<Own>([&](int i) { sums[i] = parts[i]; });
    } else {
      const bool keeps_odd = (member() & Distance) != 0;
      float kept[(Count + 1) / 2];
      each_of<(Count + 1) / 2>([&](int i) {
        const float even = parts[2 * i];
        const float odd = 2 * i + 1 < Count ? parts[(2 * i + 1) % Count] : 0;
        kept[i] = (keeps_odd ? odd : even) + this_warp().shfl_xor(keeps_odd ? even : odd, Distance);
      });
      scatter_sums<2 * Distance>(kept, sums);
    }
  }

  [[nodiscard]] SNMF_MATH static bool all(bool holds) {
    constexpr unsigned kMembers = ~0U >> (kWarpThreads - Threads);
    if constexpr (Threads > 1) holds = (this_warp().ballot(!holds) >> first_lane() & kMembers) == 0;
    return holds;
  }

  /// Whether a loop must go on for this group or another. Threads that exchange nothing may part ways.
  [[nodiscard]] SNMF_MATH static bool warp_needs(bool holds) {
    if constexpr (Threads > 1) holds = any_in_warp(holds);
    return holds;
  }

  SNMF_MATH static void sync() {
    if constexpr (Threads > 1) this_warp().sync();
  }

 private:
  [[nodiscard]] SNMF_MATH static int first_lane() { return static_cast<int>(threadIdx.x) - member(); }
};

}  // namespace snmf::kernels::gpu
