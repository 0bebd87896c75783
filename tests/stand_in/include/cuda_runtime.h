// The real header, with launches and the keywords redirected to the stand-in.
#pragma once

#define cudaLaunchKernelEx real_cudaLaunchKernelEx
#include_next <cuda_runtime.h>
#undef cudaLaunchKernelEx

#include <concepts>
#include <tuple>
#include <utility>

#include "tests/stand_in/stand_in.hpp"

#undef __shared__
#define __shared__
#undef __launch_bounds__
#define __launch_bounds__(...)

inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;

namespace stand_in {

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> call);

template <class T>
void check_argument(const T& argument) {
  static_assert(std::is_trivially_copyable_v<T>);
  if constexpr (std::is_pointer_v<T>) {
    if (argument != nullptr && !is_on_device(argument, 0)) die("a host pointer was passed to a kernel");
  }
}

}  // namespace stand_in

inline int __syncthreads_and(int holds, stand_in::Site site = {__builtin_FILE(), __builtin_LINE()}) {
  return stand_in::block_vote(site, holds != 0) ? 1 : 0;
}

/// Only one fiber runs at a time.
template <std::integral T>
T atomicAdd(T* address, T value) {
  return std::exchange(*address, *address + value);
}

template <class... Parameters>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void (*kernel)(Parameters...),
                                                          int threads, std::size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, reinterpret_cast<const void*>(kernel), threads,
                                                       shared_bytes);
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  const std::tuple<Parameters...> copied(std::forward<Arguments>(arguments)...);
  std::apply([](const auto&... each) { (stand_in::check_argument(each), ...); }, copied);
  return stand_in::launch(*config, reinterpret_cast<const void*>(kernel),
                          [=] { std::apply(kernel, copied); });
}

template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}
