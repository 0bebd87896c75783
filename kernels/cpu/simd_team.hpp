// The lanes of a SIMD register as a team (see math/portable.hpp). Vectors are aligned and padded.
#pragma once

#include <type_traits>
#include <utility>

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "kernels/cpu/levels.hpp"
#include "kernels/math/threshold_search.hpp"
#include "kernels/math/tile.hpp"

namespace snmf::kernels::cpu {

template <class T, int Bytes>
struct PackOf {
  using Type [[gnu::vector_size(Bytes)]] = T;
};

template <class T, int Bytes>
using Simd = typename PackOf<T, Bytes>::Type;

/// Folds the lanes into one, halving the register each time.
template <class T, int Bytes, class Operation>
SNMF_MATH T fold_lanes(Simd<T, Bytes> pack, Operation operation) {
  if constexpr (Bytes == 2 * sizeof(T)) {
    return operation(pack[0], pack[1]);
  } else {
    Simd<T, Bytes / 2> halves[2];
    __builtin_memcpy(halves, &pack, Bytes);
    return fold_lanes<T, Bytes / 2>(operation(halves[0], halves[1]), operation);
  }
}

/// GCC 12 turns the portable conversion into several narrower ones.
template <int Bytes>
SNMF_MATH Simd<double, Bytes> widen(Simd<float, Bytes / 2> pack) {
#ifdef __AVX512F__
  if constexpr (Bytes == 64) return _mm512_maskz_cvtps_pd(0xff, pack);
#endif
#ifdef __AVX2__
  if constexpr (Bytes == 32) return _mm256_cvtps_pd(pack);
#endif
  return __builtin_convertvector(pack, Simd<double, Bytes>);
}

/// The same goes for this one, of whole numbers that fit a byte.
template <int Bytes>
SNMF_MATH void store_as_bytes(std::int8_t* bytes, Simd<float, Bytes> pack) {
  const auto words = __builtin_convertvector(pack, Simd<std::int32_t, Bytes>);
#ifdef __AVX2__
  if constexpr (Bytes == 32) {
    const __m128i halves =
        _mm_packs_epi32(_mm256_castsi256_si128(__m256i(words)), _mm256_extracti128_si256(__m256i(words), 1));
    return _mm_storeu_si64(bytes, _mm_packs_epi16(halves, halves));
  }
#endif
  store_pack(bytes, 0, __builtin_convertvector(words, Simd<std::int8_t, Bytes / sizeof(float)>));
}

/// One pack's place in a vector. In the last pack, lanes past the end load `fill` and store zero.
template <class Level, class Number, bool IsLast>
struct PackPlace {
  using V = Simd<Number, Level::kBytes>;
  static constexpr int kCount = kLanes<V, Number>;
  Index first;
  Index length;

  [[nodiscard]] SNMF_MATH V index() const { return lane_numbers() + static_cast<Number>(first); }

  template <class T>
  SNMF_MATH V load(const T* vector, Number fill = 0) const {
    const auto stored = load_pack<Simd<T, kCount * sizeof(T)>>(vector + first, 0);
    if constexpr (std::is_same_v<T, Number>) {
      return within_vector(stored, fill);
    } else {
      return within_vector(widen<Level::kBytes>(stored), fill);
    }
  }

  /// Adds `offset` first, which is exact.
  SNMF_MATH V load_whole(const std::int32_t* vector, std::int32_t offset) const {
    return __builtin_convertvector(load_pack<Simd<std::int32_t, Level::kBytes>>(vector + first, 0) + offset,
                                   V);
  }

  SNMF_MATH void store(std::int8_t* vector, V value) const {
    store_as_bytes<Level::kBytes>(vector + first, within_vector(value, 0));
  }

  template <class T>
  SNMF_MATH void store(T* vector, V value) const {
    store_pack(vector + first, 0,
               __builtin_convertvector(within_vector(value, 0), Simd<T, kCount * sizeof(T)>));
  }

 private:
  SNMF_MATH static V lane_numbers() {
    return []<int... Lane>(std::integer_sequence<int, Lane...>) { return V{static_cast<Number>(Lane)...}; }
    (std::make_integer_sequence<int, kCount>{});
  }

  [[nodiscard]] SNMF_MATH V within_vector(V value, Number fill) const {
    if constexpr (IsLast) return lane_numbers() < static_cast<Number>(length - first) ? value : V{} + fill;
    return value;
  }
};

template <class Level>
struct SimdTeam {
  template <class Number>
  using Pack = Simd<Number, Level::kBytes>;

  // For fused/team_products.hpp.
  template <class T>
  using Rows = Pack<T>;
  static constexpr int kTilePacks = Level::kTilePacks;
  static constexpr int kTileColumns = Level::kTileColumns;
  [[nodiscard]] SNMF_MATH static int members() { return 1; }
  template <class V>
  [[nodiscard]] SNMF_MATH static auto across(V rows) {
    return SimdTeam{}.sum(rows);
  }
  [[nodiscard]] SNMF_MATH double sum(double part) const { return part; }

  // For solvers/sparse_rows.hpp.
  [[nodiscard]] SNMF_MATH static int member() { return 0; }
  template <class V>
  [[nodiscard]] SNMF_MATH static V sum_of_members(V rows) {
    return rows;
  }
  [[nodiscard]] SNMF_MATH static SimdTeam member_alone() { return {}; }

  template <class Number, class F>
  SNMF_MATH void each(Index length, F f) const {
    constexpr Index kStep = kLanes<Pack<Number>, Number>;
    Index first = 0;
    for (; first + kStep <= length; first += kStep) f(PackPlace<Level, Number, false>{first, length});
    if (first < length) f(PackPlace<Level, Number, true>{first, length});
  }

  template <class F>
  SNMF_MATH void each_index(Index count, F f) const {
    for (Index i = 0; i < count; ++i) f(i);
  }

  [[nodiscard]] SNMF_MATH double sum(Pack<double> part) const {
    return fold_lanes<double, Level::kBytes>(part, Add{});
  }

  [[nodiscard]] SNMF_MATH float sum(Pack<float> part) const {
    return fold_lanes<float, Level::kBytes>(part, Add{});
  }

  [[nodiscard]] SNMF_MATH Moments<double> reduce(const Moments<Pack<double>>& part) const {
    return reduce_fields(part, [](Pack<double> field, auto operation) {
      return fold_lanes<double, Level::kBytes>(field, operation);
    });
  }

  template <int Count, class Operation>
  [[nodiscard]] SNMF_MATH Several<float, Count> combine(const Several<Pack<float>, Count>& parts,
                                                        Operation operation) const {
    Several<float, Count> totals{};
    unrolled(Constant<Count>{},
             [&](int i) { totals.values[i] = fold_lanes<float, Level::kBytes>(parts.values[i], operation); });
    return totals;
  }

  [[nodiscard]] SNMF_MATH bool all(Pack<std::int32_t> mask) const {
    return fold_lanes<std::int32_t, Level::kBytes>(mask, [](auto a, auto b) { return a & b; }) != 0;
  }

  [[nodiscard]] SNMF_MATH Index width() const { return kLanes<Pack<float>, float>; }

  template <class F>
  SNMF_MATH void with_entries(const float* x, Index length, F f) const {
    f(EntriesInMemory<SimdTeam>{*this, x, length});
  }

  SNMF_MATH void sync() const {}
  [[nodiscard]] SNMF_MATH bool leader() const { return true; }

  template <class T>
  SNMF_MATH T* staging(T* fallback) const {
    return fallback;
  }
};

template <class Level, class Task>
[[gnu::flatten]] void LevelTask<Level, Task>::run(const Task& task, Index index) {
  task(SimdTeam<Level>{}, index);
}

}  // namespace snmf::kernels::cpu
