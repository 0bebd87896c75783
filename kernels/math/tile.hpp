// A small matrix product held in registers. V is a SIMD pack, or a scalar on a GPU.
#pragma once

#include "kernels/math/portable.hpp"

namespace snmf::kernels {

template <class V, class T>
constexpr Index kLanes = sizeof(V) / sizeof(T);

/// The `index`th pack from `data`, which must be aligned for V.
template <class V, class T>
SNMF_MATH V load_pack(const T* data, int index) {
  return reinterpret_cast<const V*>(data)[index];
}
template <class V, class T>
SNMF_MATH void store_pack(T* data, int index, V value) {
  reinterpret_cast<V*>(data)[index] = value;
}

/// Entry (row, column) is data[row * row_step + column * column_step].
template <class T>
struct Strided {
  const T* data;
  Index row_step;
  Index column_step;
};

/// `Packs` packs of rows by `Columns` columns.
template <class V, int Packs, int Columns>
struct Tile {
  V cell[Columns][Packs];

  /// f(column, pack, cell)
  template <class F>
  SNMF_MATH void each(F f) {
    SNMF_UNROLL
    for (int column = 0; column < Columns; ++column) {
      SNMF_UNROLL
      for (int pack = 0; pack < Packs; ++pack) f(column, pack, cell[column][pack]);
    }
  }

  /// Adds A B, where A has `depth` columns that lie `a_stride` apart.
  template <class T>
  SNMF_MATH void add_product(const T* a, Index a_stride, Strided<T> b, Index depth) {
    for (Index j = 0; j < depth; ++j) {
      V left[Packs];
      SNMF_UNROLL
      for (int pack = 0; pack < Packs; ++pack) left[pack] = load_pack<V>(a + j * a_stride, pack);
      SNMF_UNROLL
      for (int column = 0; column < Columns; ++column) {
        const T right = b.data[j * b.row_step + column * b.column_step];
        SNMF_UNROLL
        for (int pack = 0; pack < Packs; ++pack) cell[column][pack] += left[pack] * right;
      }
    }
  }
};

template <int N>
struct Constant {
  static constexpr int kValue = N;
};

/// Calls f(0) to f(Count - 1).
template <int Count, class F>
SNMF_MATH void unrolled(Constant<Count> /*count*/, F f) {
  SNMF_UNROLL
  for (int i = 0; i < Count; ++i) f(i);
}

/// Calls f(Constant<count>) for a count from 1 to Most.
template <int Most, class F>
SNMF_MATH void with_constant(Index count, F f) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, f);
  }
  f(Constant<Most>{});
}

/// Covers `count` columns with f(first, Constant<width>). Widths are nearly equal, as a narrow tile is slow.
template <int Widest, class F>
SNMF_MATH void for_column_tiles(Index count, F f) {
  const Index tiles = divide_up(count, Widest);
  const Index narrow = count / tiles;
  const Index wide_tiles = count - narrow * tiles;
  for (Index tile = 0, first = 0; tile < tiles; ++tile) {
    const Index width = narrow + (tile < wide_tiles ? 1 : 0);
    with_constant<Widest>(width, [&](auto constant) { f(first, constant); });
    first += width;
  }
}

}  // namespace snmf::kernels
