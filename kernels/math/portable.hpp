// Macros and helpers that let the same formulas compile for SIMD packs and for GPU threads.
//
// A *team* works on one vector: the lanes of a SIMD pack, a warp, or a block. All members run the same code
// and hold the same scalars. A team offers
//   Pack<Number>              what one member holds of the vector at a time
//   each<Number>(length, f)   calls f(at) over the vector; at.load(p), at.store(p, v), at.index()
//   each_index(count, f)      calls f(i), each i on one member
//   sum(pack), reduce(moments)   totals, known to every member
//   combine(several, operation)  the same for a few floats at once; all(mask) is a vote
//   width()                   how many floats the team takes at a time
//   with_entries(x, length, f)   calls f with x's entries for many passes (see threshold_search.hpp)
//   sync()                    orders memory between members
//   leader()                  true on one member
//   staging(fallback)         room for one vector: fast memory if there is any, else `fallback`
// `each` gives an entry to the same member every time, so consecutive passes need no sync.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "snmf/matrix.hpp"

// Always inlined: an out-of-line copy built for one instruction set could be linked into another.
#ifdef __CUDACC__
#define SNMF_MATH __device__ __forceinline__
#define SNMF_HOST_AND_DEVICE __host__ __device__ __forceinline__
#define SNMF_UNROLL _Pragma("unroll")
#define SNMF_UNROLL_FOUR _Pragma("unroll 4")
#define SNMF_ROLLED _Pragma("unroll 1")
#define SNMF_OWN_REGISTERS SNMF_MATH
#else
#define SNMF_MATH inline __attribute__((always_inline))
#define SNMF_HOST_AND_DEVICE SNMF_MATH
#define SNMF_UNROLL _Pragma("GCC unroll 16")
// A GPU's thread needs that to have several loads under way.
#define SNMF_UNROLL_FOUR
#define SNMF_ROLLED _Pragma("GCC unroll 1")
// For a hot function that GCC would spill if it were inlined into one large loop. Its template arguments must
// name the instruction set.
#define SNMF_OWN_REGISTERS __attribute__((noinline, flatten))
#endif

// Only the code for each instruction set has packs, and is compiled to know this pragma.
#ifdef SNMF_LEVEL
#define SNMF_SIMD_LOOP _Pragma("omp simd")
#else
#define SNMF_SIMD_LOOP
#endif

namespace snmf::kernels {

constexpr double kInfinity = HUGE_VAL;

template <class T>
constexpr double kEpsilon = sizeof(T) == sizeof(float) ? FLT_EPSILON : DBL_EPSILON;

/// If either is NaN, these give the second.
template <class V>
SNMF_HOST_AND_DEVICE V larger(V a, V b) {
  return a > b ? a : b;
}
template <class V>
SNMF_HOST_AND_DEVICE V smaller(V a, V b) {
  return a < b ? a : b;
}

/// Whether V is a SIMD pack whose processor has no registers for masks.
template <class V>
constexpr bool kHasWideMasks = requires(V pack) {
  pack[0];
}
&&sizeof(V) < 64;

/// The value unchanged, but kept in a register and hidden from the optimiser. Without this, GCC reloads a
/// pack for each use, compiles a maximum with zero as a comparison, and compares again to negate a mask.
template <class V>
SNMF_MATH V in_register(V value) {
#if defined(__SSE2__) && !defined(__CUDACC__)
  if constexpr (requires { value[0]; }) asm("" : "+v"(value));
#endif
  return value;
}

/// Lets NaN through, so that a breakdown is seen.
template <class V>
SNMF_MATH V positive_part(V value) {
  return larger(in_register(V{}), value);
}

/// value > bound, in the form that is quickest to use several times.
template <class V, class Bound>
SNMF_MATH auto is_above(V value, Bound bound) {
  if constexpr (kHasWideMasks<V>) return in_register(value > bound);
  return value > bound;
}

/// The value where the mask is set, and else zero. Bitwise operations leave the multipliers free.
template <class Mask, class V>
SNMF_MATH V zero_unless(Mask mask, V value) {
  if constexpr (kHasWideMasks<V>) return V(Mask(value) & mask);
  return mask ? value : V{};
}

/// NaN where the mask is set, which `smaller` and `larger` pass over as their first.
template <class Mask, class V>
SNMF_MATH V ignored_if(Mask mask, V value) {
  if constexpr (kHasWideMasks<V>) return V(Mask(value) | mask);
  return mask ? V{} + NAN : value;
}

template <class Mask>
SNMF_MATH Mask opposite(Mask mask) {
  if constexpr (std::is_same_v<Mask, bool>) {
    return !mask;
  } else {
    return ~mask;
  }
}

/// V is a number or a SIMD pack, here and below.
template <class V>
SNMF_HOST_AND_DEVICE V filled(double value) {
  if constexpr (std::is_arithmetic_v<V>) {
    return static_cast<V>(value);
  } else {
    return V{} + static_cast<std::remove_cvref_t<decltype(V{}[0])>>(value);
  }
}

template <class V, class F>
SNMF_MATH V in_each_lane(V value, F f) {
  if constexpr (std::is_arithmetic_v<V>) {
    return f(value);
  } else {
    constexpr int kCount = sizeof value / sizeof value[0];
    // The compiler makes one instruction of this loop.
    SNMF_SIMD_LOOP
    for (int lane = 0; lane < kCount; ++lane) value[lane] = f(value[lane]);
    return value;
  }
}

template <class V>
SNMF_MATH V square_root(V value) {
  return in_each_lane(value, [](auto number) { return std::sqrt(number); });
}

/// Asks a CPU to start fetching this memory. A GPU hides the wait with other warps instead.
template <class T>
SNMF_MATH void prefetch([[maybe_unused]] const T* values, [[maybe_unused]] Index count) {
#ifndef __CUDACC__
  constexpr Index kLine = 64 / sizeof(T);
  for (Index i = 0; i < count; i += kLine) __builtin_prefetch(values + i);
#endif
}

SNMF_MATH bool is_finite(double value) { return fabs(value) <= DBL_MAX; }

SNMF_HOST_AND_DEVICE constexpr Index divide_up(Index value, Index divisor) {
  return (value + divisor - 1) / divisor;
}

/// Numbers that a team combines together, each with its like.
template <class V, int Count>
struct Several {
  V values[Count];
};

/// A long float32 sum is cut into chunks of this many terms for each member, so that its error stays small.
constexpr Index kChunkPacks = 64;

struct Add {
  template <class V>
  SNMF_HOST_AND_DEVICE V operator()(V a, V b) const {
    return a + b;
  }
};
struct Smaller {
  template <class V>
  SNMF_HOST_AND_DEVICE V operator()(V a, V b) const {
    return smaller(a, b);
  }
};
struct Larger {
  template <class V>
  SNMF_HOST_AND_DEVICE V operator()(V a, V b) const {
    return larger(a, b);
  }
};

}  // namespace snmf::kernels
