// The one owner of a GPU's streams, memory pool, pinned buffers and cuBLAS handle.
//
// It frees none of them before the process ends. cudaFree and cublasDestroy wait for the whole card, which
// invalidates any graph that another thread is capturing.
#pragma once

#include <cublas_v2.h>

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "kernels/cuda/runtime.cuh"

namespace snmf::kernels::gpu {

inline void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  forget_last_error();
  throw std::runtime_error(std::string(call) + " failed: " + cublasGetStatusString(status));
}

/// A stream, and what only one stream may use at a time.
struct Queue {
  static constexpr std::size_t kPinnedBytes = std::size_t{8} << 20;
  /// What cuBLAS recommends for Hopper. Without a workspace of ours it would allocate inside each graph.
  static constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;

  cudaStream_t stream = nullptr;
  /// Copies pass through here, since only those of pinned memory leave the host free.
  char* pinned = nullptr;
  void* blas_workspace = nullptr;
};

class Card {
 public:
  static Card& at(int number) {
    static std::mutex mutex;
    // Never destroyed: at exit the runtime may already have shut down.
    static auto* const cards = new std::map<int, Card>;
    const std::lock_guard lock(mutex);
    return cards->try_emplace(number, number).first->second;
  }

  /// Use `at`. This starts nothing on the card, so a job pays only for the cards that it uses.
  explicit Card(int number) : number_(number) { SNMF_CUDA(cudaGetDeviceProperties(&properties_, number)); }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] int multiprocessors() const { return properties_.multiProcessorCount; }
  /// The most that one block may ask for.
  [[nodiscard]] std::size_t shared_bytes() const { return properties_.sharedMemPerBlockOptin; }
  [[nodiscard]] std::string description() const {
    return std::string(properties_.name) + ", sm_" +
           std::to_string(10 * properties_.major + properties_.minor);
  }

  /// The current card is a property of the calling thread.
  void make_current() const { SNMF_CUDA(cudaSetDevice(number_)); }

  /// With what the pool holds but is not using.
  std::size_t free_bytes() {
    std::size_t free = 0;
    std::size_t total = 0;
    std::uint64_t reserved = 0;
    std::uint64_t used = 0;
    SNMF_CUDA(cudaMemPoolGetAttribute(pool(), cudaMemPoolAttrUsedMemCurrent, &used));
    SNMF_CUDA(cudaMemPoolGetAttribute(pool(), cudaMemPoolAttrReservedMemCurrent, &reserved));
    SNMF_CUDA(cudaMemGetInfo(&free, &total));
    return free + reserved - used;
  }

  /// Valid in the stream's order. cudaFreeAsync gives it back to the pool.
  void* allocate(std::size_t bytes, cudaStream_t stream) {
    void* memory = nullptr;
    SNMF_CUDA(cudaMallocFromPoolAsync(&memory, bytes, pool(), stream));
    return memory;
  }

  Queue& borrow_queue() {
    const std::lock_guard lock(queues_mutex_);
    if (idle_queues_.empty()) {
      make_current();
      Queue queue;
      SNMF_CUDA(cudaStreamCreateWithFlags(&queue.stream, cudaStreamNonBlocking));
      SNMF_CUDA(cudaMallocHost(&queue.pinned, Queue::kPinnedBytes));
      idle_queues_.reserve(queues_.size() + 1);
      return queues_.emplace_back(queue);
    }
    Queue& queue = *idle_queues_.back();
    idle_queues_.pop_back();
    return queue;
  }

  void return_queue(Queue& queue) {
    const std::lock_guard lock(queues_mutex_);
    idle_queues_.push_back(&queue);
  }

  /// Must come before `with_blas`, and outside any capture.
  void prepare_blas(Queue& queue) {
    if (queue.blas_workspace == nullptr)
      queue.blas_workspace = allocate(Queue::kWorkspaceBytes, queue.stream);
    const std::lock_guard lock(blas_mutex_);
    make_current();
    if (blas_ == nullptr) SNMF_CUDA(cublasCreate(&blas_));
  }

  /// Calls enqueue(handle). Threads may share a handle if they take turns to configure it, and if each stream
  /// has its own workspace.
  template <class F>
  void with_blas(const Queue& queue, cublasMath_t mode, F enqueue) {
    const std::lock_guard lock(blas_mutex_);
    make_current();
    SNMF_CUDA(cublasSetStream(blas_, queue.stream));  // first, because it resets the workspace
    SNMF_CUDA(cublasSetWorkspace(blas_, queue.blas_workspace, Queue::kWorkspaceBytes));
    SNMF_CUDA(cublasSetMathMode(blas_, mode));
    enqueue(blas_);
  }

 private:
  /// A pool of our own leaves the settings of the program's default pool alone.
  cudaMemPool_t pool() {
    const std::lock_guard lock(pool_mutex_);
    make_current();
    if (pool_ != nullptr) return pool_;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = number_;
    SNMF_CUDA(cudaMemPoolCreate(&pool_, &properties));
    // By default a pool gives its free memory back at every wait.
    std::uint64_t kept_bytes = UINT64_MAX;
    SNMF_CUDA(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
    return pool_;
  }

  int number_;
  cudaDeviceProp properties_{};
  std::mutex pool_mutex_;
  cudaMemPool_t pool_ = nullptr;
  std::mutex queues_mutex_;
  std::deque<Queue> queues_;
  std::vector<Queue*> idle_queues_;
  std::mutex blas_mutex_;
  cublasHandle_t blas_ = nullptr;
};

}  // namespace snmf::kernels::gpu
