// Factors as the fused path holds them (see FactorLayout), and whole arrays to and from a device.
#pragma once

#include <vector>

#include "kernels/fused/job.hpp"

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

template <class Device, class U>
auto copied_to(const Device& device, const std::vector<U>& values) {
  auto buffer = device.template allocate<U>(std::ssize(values));
  device.upload(buffer.get(), values.data(), std::ssize(values));
  return buffer;
}

template <class U, class Device>
std::vector<U> downloaded(const Device& device, const U* values, Index count) {
  std::vector<U> result(count);
  device.download(result.data(), values, count);
  return result;
}

}  // namespace snmf::kernels
