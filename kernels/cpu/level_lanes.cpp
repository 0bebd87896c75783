// The fused solvers with a restart in each SIMD lane. Compiled for each level, as level_kernels.cpp is.
#include "kernels/cpu/levels.hpp"
#include "kernels/cpu/simd_team.hpp"
#include "kernels/fused/solve.hpp"

namespace snmf::kernels::cpu {

/// See fused/lanes.hpp.
template <class Level, class T>
struct SimdLanes {
  using Number = T;
  using Pack = Simd<T, Level::kBytes>;
  static constexpr int kCount = kLanes<Pack, T>;
  static constexpr int kRegisters = Level::kBytes == 64 ? 32 : 16;

  template <class Mask>
  SNMF_MATH static bool any(Mask mask) {
#if defined(__AVX512F__)
    return _mm512_test_epi64_mask(__m512i(mask), __m512i(mask)) != 0;
#elif defined(__AVX2__)
    return _mm256_movemask_epi8(__m256i(mask)) != 0;
#else
    const auto halves = Simd<std::int64_t, Level::kBytes>(mask);
    return (halves[0] | halves[1]) != 0;
#endif
  }
};

template <class Level, class T>
[[gnu::flatten]] void LevelLanes<Level, T>::solve(const PreparedJob<T>& job, T* memory,
                                                  std::atomic<Index>& next_slot) {
  using L = SimdLanes<Level, T>;
  // A local copy, so that the compiler knows that no store aliases it.
  const PreparedJob<T> own = job;
  solve_in_lanes<L>(own, reinterpret_cast<typename L::Pack*>(memory),
                    [&] { return next_slot.fetch_add(1, std::memory_order_relaxed); });
}

template struct LevelLanes<SNMF_LEVEL, float>;
template struct LevelLanes<SNMF_LEVEL, double>;

}  // namespace snmf::kernels::cpu
