// One GPU with one stream, on which all work is ordered.
#pragma once

#include <thrust/reduce.h>
#include <thrust/remove.h>
#include <thrust/system/cuda/execution_policy.h>

#include <algorithm>

#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/teams.cuh"

namespace snmf::kernels::gpu {

struct Card {
  int number;
  int multiprocessors;
  /// The most shared memory that one block may ask for.
  std::size_t shared_bytes;
};

inline Card card_at(int number) {
  cudaDeviceProp properties{};
  SNMF_CUDA(cudaGetDeviceProperties(&properties, number));
  return {number, properties.multiProcessorCount, properties.sharedMemPerBlockOptin};
}

struct FreeDeviceMemory {
  void operator()(void* memory) const { static_cast<void>(cudaFree(memory)); }
};

/// The size of one entry of the vectors that a Task<T> works on.
template <class Task>
constexpr std::size_t kEntryBytes = 0;
template <template <class> class Task, class T>
inline constexpr std::size_t kEntryBytes<Task<T>> = sizeof(T);

class CudaDevice {
 public:
  template <class U>
  using Buffer = std::unique_ptr<U, FreeDeviceMemory>;

  explicit CudaDevice(const Card& card) : card_(card) {
    SNMF_CUDA(cudaSetDevice(card.number));
    cudaStream_t created = nullptr;
    SNMF_CUDA(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
    stream_.reset(created);
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] auto thrust_policy() const { return thrust::cuda::par.on(stream()); }
  void wait() const { SNMF_CUDA(cudaStreamSynchronize(stream())); }

  template <class U>
  [[nodiscard]] Buffer<U> allocate(Index count) const {
    const std::size_t bytes = std::max<Index>(count, 1) * sizeof(U);
    void* memory = nullptr;
    SNMF_CUDA(cudaMalloc(&memory, bytes));
    Buffer<U> buffer(static_cast<U*>(memory));
    SNMF_CUDA(cudaMemsetAsync(memory, 0, bytes, stream()));
    return buffer;
  }

  template <class U>
  void copy(U* to, const U* from, Index count) const {
    SNMF_CUDA(cudaMemcpyAsync(to, from, count * sizeof(U), cudaMemcpyDeviceToDevice, stream()));
  }
  template <class U>
  void upload(U* to, const U* from, Index count) const {
    SNMF_CUDA(cudaMemcpyAsync(to, from, count * sizeof(U), cudaMemcpyHostToDevice, stream()));
    wait();
  }
  template <class U>
  void download(U* to, const U* from, Index count) const {
    SNMF_CUDA(cudaMemcpyAsync(to, from, count * sizeof(U), cudaMemcpyDeviceToHost, stream()));
    wait();
  }

  Index total(const int* values, Index count) const {
    return thrust::reduce(thrust_policy(), values, values + count, Index{0});
  }

  /// Whether each vector gets a warp rather than a block. A warp needs no barriers, so it suits short
  /// vectors, and medium ones if there are enough to fill the GPU.
  [[nodiscard]] bool prefers_warps(Index count, Index length) const {
    constexpr Index kShort = 128;
    constexpr Index kMiddling = 1024;
    return length <= kShort ||
           (length <= kMiddling && count >= Index{kWarpsPerBlock} * card_.multiprocessors);
  }

  template <class Task>
  void for_each_vector(Index count, Index length, const Task& task) const {
    const std::size_t stage_bytes = Task::kStages ? length * kEntryBytes<Task> : 0;
    if (prefers_warps(count, length)) {
      const auto blocks = static_cast<unsigned>(divide_up(count, kWarpsPerBlock));
      launch(stream(), {blocks, kWarpsPerBlock * kWarpThreads, kWarpsPerBlock * stage_bytes},
             warp_per_vector<Task>, task, count, stage_bytes);
      return;
    }
    constexpr Index kEntriesPerThread = 4;
    const bool staged = Task::kStages && kPartialsBytes + stage_bytes <= card_.shared_bytes;
    const std::size_t shared_bytes = kPartialsBytes + (staged ? stage_bytes : 0);
    if (shared_bytes > kSharedWithoutAsking) {
      // Always the card's limit: a smaller value later would break the launches already in a graph.
      SNMF_CUDA(cudaFuncSetAttribute(block_per_vector<Task>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     static_cast<int>(card_.shared_bytes)));
    }
    const Index warps = divide_up(length, kEntriesPerThread * kWarpThreads);
    const auto threads = static_cast<unsigned>(std::min<Index>(warps * kWarpThreads, kMostBlockThreads));
    launch(stream(), {static_cast<unsigned>(count), threads, shared_bytes}, block_per_vector<Task>, task,
           staged);
  }

  template <class Task>
  void for_each_item(Index count, Index /*cost*/, const Task& task) const {
    launch(stream(), {static_cast<unsigned>(divide_up(count, kItemsPerBlock)), kItemsPerBlock},
           thread_per_item<Task>, task, count);
  }

  template <class U, class Predicate>
  Index remove_if(U* values, Index count, Predicate predicate) const {
    return thrust::remove_if(thrust_policy(), values, values + count, predicate) - values;
  }

  template <class T>
  void solve_in_lanes(const FusedJob<T>& job) const {
    const Index warps = std::min(divide_up(job.slots, kWarpThreads),
                                 Index{kFusedWarpsPerMultiprocessor} * card_.multiprocessors);
    const Index entries = Index{job.lane.end} * kWarpThreads;
    // Shared memory is used only where it leaves room for every warp.
    const bool is_shared = entries * sizeof(T) <= card_.shared_bytes / kFusedWarpsPerMultiprocessor;
    const Buffer<T> memory = is_shared ? nullptr : allocate<T>(warps * entries);
    launch(stream(), {static_cast<unsigned>(warps), kWarpThreads, is_shared ? entries * sizeof(T) : 0},
           thread_per_restart<T>, job, memory.get());
    wait();
  }

 private:
  static constexpr std::size_t kSharedWithoutAsking = std::size_t{48} * 1024;

  Card card_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
};

}  // namespace snmf::kernels::gpu
