// Whole arrays to and from a device.
#pragma once

#include <vector>

#include "snmf/matrix.hpp"

namespace snmf::kernels {

template <class Device, class U>
auto uploaded(const Device& device, const std::vector<U>& values) {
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
