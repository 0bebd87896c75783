// Moves host matrices to and from padded device columns, a few megabytes at a time.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/solvers/batch.hpp"

namespace snmf::kernels {

/// Calls f(first, count, buffer) over `columns` columns, with a zeroed host buffer to hold `count` of them.
template <class T, class F>
void in_column_chunks(Index columns, Index stride, F f) {
  constexpr Index kChunkEntries = Index{1} << 20;
  const Index chunk = std::min(std::max<Index>(kChunkEntries / stride, 1), columns);
  std::vector<T> buffer(chunk * stride);
  for (Index first = 0; first < columns; first += chunk) {
    f(first, std::min(chunk, columns - first), buffer.data());
  }
}

template <class Device, class T>
void upload_columns(Device& device, const MatrixView& source, const Stack<T>& target) {
  in_column_chunks<T>(source.columns(), target.stride, [&](Index first, Index count, T* buffer) {
    source.block(0, first, {source.rows(), count}).copy_to(buffer, target.stride);
    device.upload(target.column(0, first), buffer, count * target.stride);
  });
}

template <class Device, class T>
void download_columns(Device& device, const Stack<T>& source, Matrix& target) {
  in_column_chunks<T>(target.columns(), source.stride, [&](Index first, Index count, T* buffer) {
    device.download(buffer, source.column(0, first), count * source.stride);
    MatrixView(buffer, {target.rows(), count}, 1, source.stride).copy_to(target.column(first), target.rows());
  });
}

template <class Device, class T>
Matrix fetched_columns(Device& device, const Stack<T>& source) {
  Matrix matrix(source.length, source.width);
  download_columns(device, source, matrix);
  return matrix;
}

/// Uploads one factor's target 1-norms to its half of `both`. Returns that half, or null for a free factor.
template <class Device>
const double* upload_unit_l1(Device& device, const Problem& problem, Side side, double* both) {
  if (problem.unit_l1[side].empty()) return nullptr;
  device.upload(both + side * problem.rank, problem.unit_l1[side].data(), problem.rank);
  return both + side * problem.rank;
}

}  // namespace snmf::kernels
