#include "host/core/blocks.hpp"

#include <cstring>

#include "host/core/sparseness.hpp"

namespace snmf {
namespace {

using FourDoubles [[gnu::vector_size(4 * sizeof(double))]] = double;

/// Turns a square of 4 x 4 entries in registers.
template <class S>
void widen_square(const S* from, Index row_stride, double* to, Index column_stride) {
  using V = FourDoubles;
  const auto row = [&](Index i) {
    const S* const entries = from + i * row_stride;
    return std::array<double, 4>{static_cast<double>(entries[0]), static_cast<double>(entries[1]),
                                 static_cast<double>(entries[2]), static_cast<double>(entries[3])};
  };
  const auto [a, b, c, d] = std::array{row(0), row(1), row(2), row(3)};
  const V rows[4]{
      {a[0], a[1], a[2], a[3]}, {b[0], b[1], b[2], b[3]}, {c[0], c[1], c[2], c[3]}, {d[0], d[1], d[2], d[3]}};
  const V pairs[4]{__builtin_shufflevector(rows[0], rows[1], 0, 4, 2, 6),
                   __builtin_shufflevector(rows[0], rows[1], 1, 5, 3, 7),
                   __builtin_shufflevector(rows[2], rows[3], 0, 4, 2, 6),
                   __builtin_shufflevector(rows[2], rows[3], 1, 5, 3, 7)};
  const V columns[4]{__builtin_shufflevector(pairs[0], pairs[2], 0, 1, 4, 5),
                     __builtin_shufflevector(pairs[1], pairs[3], 0, 1, 4, 5),
                     __builtin_shufflevector(pairs[0], pairs[2], 2, 3, 6, 7),
                     __builtin_shufflevector(pairs[1], pairs[3], 2, 3, 6, 7)};
#pragma GCC unroll 4
  for (Index j = 0; j < 4; ++j) std::memcpy(to + j * column_stride, &columns[j], sizeof(V));
}

/// For contiguous rows, as NumPy has them. Eight at a time fill whole cache lines of the result.
void widen_by_rows(const MatrixView& part, int exponent, double* out) {
  constexpr Index kTogether = 8;
  const Shape whole{part.rows() / kTogether * kTogether, part.columns() / 4 * 4};
  const Index rows = part.rows();
  const auto from = [&]<class S>(const S* entries) {
    in_wide_loops([=, stride = part.row_stride()] {
      for (Index i = 0; i < whole.rows; i += kTogether) {
        for (Index j = 0; j < whole.columns; j += 4) {
          // Each row is too short for the hardware prefetcher to get going.
          if (j % (64 / sizeof(S)) == 0) {
#pragma GCC unroll 8
            for (Index ahead = 2 * kTogether; ahead < 3 * kTogether; ++ahead)
              __builtin_prefetch(entries + std::min(i + ahead, rows - 1) * stride + j);
          }
          widen_square(entries + i * stride + j, stride, out + j * rows + i, rows);
          widen_square(entries + (i + 4) * stride + j, stride, out + j * rows + i + 4, rows);
        }
      }
    });
  };
  std::visit(from, part.data());
  if (whole.rows < rows)
    part.block(whole.rows, 0, {rows - whole.rows, whole.columns}).copy_to(out + whole.rows, rows);
  if (whole.columns < part.columns())
    part.block(0, whole.columns, {rows, part.columns() - whole.columns})
        .copy_to(out + whole.columns * rows, rows);
  if (exponent != 0) scale({out, out + rows * part.columns()}, 1, exponent);
}

}  // namespace

void widen(const MatrixView& part, int exponent, double* out) {
  const Index rows = part.rows();
  if (part.row_stride() != 1)
    return part.column_stride() == 1 ? widen_by_rows(part, exponent, out) : part.copy_to(out, rows, exponent);
  const PowerOfTwo unit(exponent);
  const auto from = [&]<class S>(const S* entries) {
    in_wide_loops([=, columns = part.columns(), stride = part.column_stride()] {
      for (Index j = 0; j < columns; ++j) {
        const S* const column = entries + j * stride;
        // The block below comes next, and has more columns than the hardware prefetcher tracks.
        for (Index i = 0; rows == Blocks::kSide && i < rows; i += Index{64} / Index{sizeof(S)})
          __builtin_prefetch(column + rows + i, 0, 2);
#pragma omp simd
        for (Index i = 0; i < rows; ++i) out[j * rows + i] = unit.times(column[i]);
      }
    });
  };
  std::visit(from, part.data());
}

}  // namespace snmf
