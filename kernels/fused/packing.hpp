// Factors as the fused path holds them (see FactorLayout).
#pragma once

#include <vector>

#include "kernels/fused/job.hpp"
#include "kernels/transfers.hpp"

namespace snmf::kernels {

template <class T>
Factors unpacked(const T* entries, FactorLayout layout) {
  return {Matrix(MatrixView::column_major(entries, {layout.rows, layout.rank})),
          Matrix(MatrixView::column_major(entries + layout.vector(kH, 0), {layout.columns, layout.rank}))};
}

template <class T>
void append_packed(const Factors& factors, std::vector<T>& entries) {
  for (const Matrix& factor : factors)
    entries.insert(entries.end(), factor.values().begin(), factor.values().end());
}

}  // namespace snmf::kernels
