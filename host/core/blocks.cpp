#include "host/core/blocks.hpp"

namespace snmf {

void widen(const MatrixView& part, int exponent, double* out) {
  const Index rows = part.rows();
  if (part.row_stride() != 1) return part.copy_to(out, rows, exponent);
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
