// RAII wrappers for the CUDA runtime, which turn its errors into exceptions.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "snmf/errors.hpp"

namespace snmf::kernels::gpu {

/// The runtime keeps a thread's last error until it is read, and Thrust would report it as its own.
inline void forget_last_error() { static_cast<void>(cudaGetLastError()); }

/// For cleaning up, which must not throw.
inline void ignore_error(cudaError_t status) {
  if (status != cudaSuccess) forget_last_error();
}

inline void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  forget_last_error();
  const std::string message = std::string(call) + " failed: " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation)
    throw InputError(message + "; lower memory_limit for smaller waves");
  throw std::runtime_error(message);
}

#define SNMF_CUDA(call) ::snmf::kernels::gpu::check((call), #call)

template <auto Destroy>
struct Destroyer {
  template <class Object>
  void operator()(Object* object) const {
    static_cast<void>(Destroy(object));
  }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

struct LaunchShape {
  unsigned blocks;
  unsigned threads;
  std::size_t shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
void launch(cudaStream_t stream, LaunchShape shape, void (*kernel)(Parameters...),
            const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = shape.blocks;
  config.blockDim = shape.threads;
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = stream;
  SNMF_CUDA(cudaLaunchKernelEx(&config, kernel, arguments...));
}

/// Work recorded once, to be replayed with one call instead of one for each kernel.
class Graph {
 public:
  template <class F>
  Graph(cudaStream_t stream, F enqueue) : stream_(stream) {
    cudaGraph_t recorded = nullptr;
    SNMF_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    try {
      enqueue();
    } catch (...) {
      if (cudaStreamEndCapture(stream, &recorded) == cudaSuccess) cudaGraphDestroy(recorded);
      forget_last_error();
      throw;
    }
    SNMF_CUDA(cudaStreamEndCapture(stream, &recorded));
    const Owned<cudaGraph_t, cudaGraphDestroy> graph(recorded);
    cudaGraphExec_t executable = nullptr;
    SNMF_CUDA(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0));
    executable_.reset(executable);
  }

  void replay() const { SNMF_CUDA(cudaGraphLaunch(executable_.get(), stream_)); }

 private:
  cudaStream_t stream_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace snmf::kernels::gpu
