// Products of bytes, for solvers/steps.hpp. Compiled once for each x86 instruction set, like
// level_kernels.cpp.
#include "kernels/cpu/levels.hpp"
#include "kernels/cpu/simd_team.hpp"

namespace snmf::kernels::cpu {
namespace {

template <class Level>
using Words = Simd<std::int32_t, Level::kBytes>;
/// Unsigned, since the numbers of a restart that has broken down may overflow them.
template <class Level>
using HalfWords = Simd<std::uint16_t, Level::kBytes>;

// The instructions are named directly. VNNI's intrinsics would need a level of their own for one instruction.

/// Adds to each word the four products of its unsigned bytes in `x` with its signed ones in `numbers`.
/// The sums go by value, or GCC would keep them in memory.
template <class Level>
SNMF_MATH Words<Level> add_four_products(Words<Level> sums, Words<Level> x, Words<Level> numbers) {
  if constexpr (Level::kBytes == 64) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(numbers));
  } else {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(x), "x"(numbers));
  }
  return sums;
}

/// As that, for the two bytes of each half word.
template <class Level>
SNMF_MATH HalfWords<Level> two_products(Words<Level> x, Words<Level> numbers) {
  HalfWords<Level> sums;
  asm("vpmaddubsw %2, %1, %0" : "=v"(sums) : "v"(x), "v"(numbers));
  return sums;
}

template <class Level>
SNMF_MATH Words<Level> add_halves(HalfWords<Level> halves) {
  Words<Level> sums;
  asm("vpmaddwd %2, %1, %0" : "=v"(sums) : "v"(halves), "v"(HalfWords<Level>{} + 1));
  return sums;
}

/// A bit for each group of a block's numbers that is not all zero.
template <class Level>
SNMF_MATH std::uint64_t moving_groups(const std::int8_t* numbers) {
  constexpr int kGroups = Level::kBytes / kGroupBytes;
  std::uint64_t groups = 0;
  unrolled(Constant<kByteTileDepth<Level> / Level::kBytes>{}, [&](int pack) {
    const auto words = load_pack<Words<Level>>(numbers, pack);
#ifdef __AVX512F__
    const std::uint64_t moving = _mm512_test_epi32_mask(__m512i(words), __m512i(words));
#else
    const std::uint64_t moving = _mm256_movemask_ps(__m256(words == 0)) ^ 0xff;
#endif
    groups |= moving << (pack * kGroups);
  });
  return groups;
}

/// Takes the lowest group out of a set, and gives its packs of X and its four numbers in every word.
template <class Level>
struct Group {
  const std::uint8_t* x;
  Words<Level> numbers;

  SNMF_MATH static Group take(std::uint64_t& groups, const std::uint8_t* tile, const std::int8_t* block) {
    const Index first = Index{__builtin_ctzll(groups)} * kGroupBytes;
    groups &= groups - 1;
    std::int32_t word = 0;
    __builtin_memcpy(&word, block + first, sizeof word);
    return {tile + first * kByteStripLines<Level>, Words<Level>{} + word};
  }
};

/// One vector's sums stay in registers, while the tile is read from the L1 cache. That is as quick as a
/// square tile of registers, and lets a sparse factor skip its zeros.
template <class Level, bool HasVnni, int Packs>
SNMF_MATH void multiply_column(const std::uint8_t* tile, const std::int8_t* numbers, std::uint64_t groups,
                               std::int32_t* out, bool adds) {
  constexpr Constant<Packs> kPacks;
  Words<Level> sums[Packs]{};
  if (adds) unrolled(kPacks, [&](int pack) { sums[pack] = load_pack<Words<Level>>(out, pack); });
  const auto x_of = [](const Group<Level>& group, int pack) {
    return load_pack<Words<Level>>(group.x, pack);
  };
  if constexpr (HasVnni) {
    while (groups != 0) {
      const auto group = Group<Level>::take(groups, tile, numbers);
      unrolled(kPacks, [&](int pack) {
        sums[pack] = add_four_products<Level>(sums[pack], x_of(group, pack), group.numbers);
      });
    }
  } else {
    // Groups of zeros fill up the last turn.
    const int spare = -__builtin_popcountll(groups) & (kGroupsIn16Bits - 1);
    unrolled(Constant<kGroupsIn16Bits - 1>{}, [&](int i) { groups |= i < spare ? groups + 1 : 0; });
    while (groups != 0) {
      Group<Level> turn[kGroupsIn16Bits];
      unrolled(Constant<kGroupsIn16Bits>{},
               [&](int i) { turn[i] = Group<Level>::take(groups, tile, numbers); });
      unrolled(kPacks, [&](int pack) {
        HalfWords<Level> halves{};
        unrolled(Constant<kGroupsIn16Bits>{},
                 [&](int i) { halves += two_products<Level>(x_of(turn[i], pack), turn[i].numbers); });
        sums[pack] += add_halves<Level>(halves);
      });
    }
  }
  unrolled(kPacks, [&](int pack) { store_pack(out, pack, sums[pack]); });
}

template <class Level, bool HasVnni>
SNMF_MATH void multiply_tile(const ByteTile& tile, const Stack<std::int8_t>& numbers,
                             const Stack<std::int32_t>& out, bool adds) {
  constexpr Index kTileBytes = kByteStripLines<Level> * kByteTileDepth<Level>;
  const Index ahead = divide_up(kTileBytes / 64, numbers.width) * 64;
  with_constant<kBytePacks>(divide_up(tile.lines, Level::kBytes / kGroupBytes), [&](auto packs) {
    std::uint64_t groups = moving_groups<Level>(numbers.data);
    for (Index k = 0; k < numbers.width; ++k) {
      const std::int8_t* const column = numbers.data + k * numbers.stride;
      // Found a turn early, so that the loop over them need not wait.
      const std::uint64_t next = k + 1 < numbers.width ? moving_groups<Level>(column + numbers.stride) : 0;
      // Into the L2 cache only, where it does not push this tile out.
      for (Index i = k * ahead; i < smaller(kTileBytes, (k + 1) * ahead); i += 64)
        __builtin_prefetch(tile.coming + i, 0, 2);
      multiply_column<Level, HasVnni, decltype(packs)::kValue>(tile.bytes, column, groups,
                                                               out.data + k * out.stride, adds);
      groups = next;
    }
  });
}

}  // namespace

template <class Level>
[[gnu::flatten]] void LevelBytes<Level>::round(const Band<float>& band, const float* lowest,
                                               const float* units, std::uint8_t* out) {
  using V = Simd<float, Level::kBytes>;
  using Unsigned = Simd<std::uint32_t, Level::kBytes>;
  for (Index first = 0; first < band.columns; first += kGroupBytes) {
    for (int pack = 0; pack * kLanes<V, float> < band.rows; ++pack) {
      Unsigned words{};
      for (Index j = 0; j < smaller<Index>(kGroupBytes, band.columns - first); ++j) {
        const V byte = byte_of(load_pack<V>(band.data + (first + j) * band.stride, pack),
                               load_pack<V>(lowest, pack), load_pack<V>(units, pack));
        words |= Unsigned(converted<Words<Level>>(byte)) << (8 * j);
      }
      store_pack(out + first * kByteStripLines<Level>, pack, words);
    }
  }
}

template <class Level>
[[gnu::flatten]] void LevelBytes<Level>::multiply(const ByteTile& tile, const Stack<std::int8_t>& numbers,
                                                  const Stack<std::int32_t>& out, bool adds, bool has_vnni) {
  has_vnni ? multiply_tile<Level, true>(tile, numbers, out, adds)
           : multiply_tile<Level, false>(tile, numbers, out, adds);
}

template struct LevelBytes<SNMF_LEVEL>;

}  // namespace snmf::kernels::cpu
