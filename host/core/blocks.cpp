#include "host/core/blocks.hpp"

namespace snmf {

void Blocks::fill(const Block& block) const {
  const MatrixView part = x_.block(block.first_row, block.first_column, block.shape);
  if (x_.row_stride() != 1) return part.copy_to(block.values, block.shape.rows, exponent_);
  const PowerOfTwo unit(exponent_);
  const Index rows = block.shape.rows;
  const auto widen = [&]<class S>(const S* entries) {
    in_wide_loops([=, out = block.values, columns = block.shape.columns, stride = x_.column_stride()] {
      for (Index j = 0; j < columns; ++j) {
        const S* const column = entries + j * stride;
        // A block has more columns than the hardware prefetcher tracks.
        for (Index i = rows; i < 2 * rows; i += Index{64} / Index{sizeof(S)})
          __builtin_prefetch(column + i, 0, 2);
#pragma omp simd
        for (Index i = 0; i < rows; ++i) out[j * rows + i] = unit.times(column[i]);
      }
    });
  };
  std::visit(widen, part.data());
}

}  // namespace snmf
