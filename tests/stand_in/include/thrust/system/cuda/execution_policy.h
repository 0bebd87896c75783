// Real Thrust on its serial system. Like the GPU's, each call takes scratch memory, and reports an error that
// the thread has left unread as its own. It runs on the host, so even a sort has to wait for the stream.
#pragma once

#include <cuda_runtime.h>
#include <thrust/system/cpp/execution_policy.h>

#include <stdexcept>

THRUST_NAMESPACE_BEGIN
namespace cuda {

struct stand_in_policy : thrust::system::cpp::execution_policy<stand_in_policy> {
  stand_in::DeviceAccess access;
};

struct stand_in_default_allocator {
  char* allocate(std::size_t bytes) {
    void* memory = nullptr;
    cudaMalloc(&memory, bytes);
    return static_cast<char*>(memory);
  }
  void deallocate(char* memory, std::size_t /*bytes*/) { cudaFree(memory); }
};

template <class Allocator>
struct stand_in_par {
  Allocator allocator;

  template <class Other>
  stand_in_par<Other> operator()(Other other) const {
    return {other};
  }

  stand_in_policy on(cudaStream_t stream) const {
    if (const cudaError_t stale = cudaGetLastError(); stale != cudaSuccess)
      throw std::runtime_error(cudaGetErrorString(stale));
    Allocator scratch = allocator;
    scratch.deallocate(scratch.allocate(256), 256);
    stand_in::wait_for(stream);
    return {};
  }
};

inline constexpr stand_in_par<stand_in_default_allocator> par_nosync{};

}  // namespace cuda
THRUST_NAMESPACE_END
