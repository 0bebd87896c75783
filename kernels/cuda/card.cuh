// The one owner of a GPU's streams, memory pool, pinned buffers and cuBLAS handle.
//
// It destroys none of them before the process ends. cudaFree and cublasDestroy wait for the whole card, which
// invalidates any graph that another thread is capturing. The pool's memory is given back between jobs.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "kernels/cuda/cublas_library.cuh"
#include "kernels/gpu_backend.hpp"

namespace snmf::kernels::gpu {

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
  explicit Card(int number) : number_(number), has_pool_(attribute(cudaDevAttrMemoryPoolsSupported) != 0) {
    SNMF_CUDA(cudaGetDeviceProperties(&properties_, number));
  }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] int multiprocessors() const { return properties_.multiProcessorCount; }
  /// The most that one block may ask for.
  [[nodiscard]] std::size_t shared_bytes() const { return properties_.sharedMemPerBlockOptin; }
  [[nodiscard]] std::string description() const {
    return std::string(properties_.name) + ", sm_" +
           std::to_string(10 * properties_.major + properties_.minor);
  }

  [[nodiscard]] CardPeaks peaks() const {
    // The runtime gives no count of float32 lanes. Turing and the A100 have half of what the others do.
    const int lanes = 10 * properties_.major + properties_.minor <= 80 ? 64 : 128;
    const double clock = 1e3 * attribute(cudaDevAttrClockRate);
    const double transfers = 2e3 * attribute(cudaDevAttrMemoryClockRate);
    return {.operations = 2 * clock * lanes * multiprocessors(),
            .bytes_a_second = transfers * attribute(cudaDevAttrGlobalMemoryBusWidth) / 8,
            .float64_share = 1.0 / attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio)};
  }

  /// Without a pool, freeing waits for the whole card, so no thread may capture a graph.
  [[nodiscard]] bool has_pool() const { return has_pool_; }

  [[nodiscard]] bool is_started(bool with_blas) const { return with_blas ? has_blas_ : has_context_; }
  void start(bool with_blas) {
    // Reading the library needs no context. If it fails, `start_blas` tries again and says why.
    const auto loading = with_blas ? std::async([] { cublas(); }) : std::future<void>();
    SNMF_CUDA(cudaInitDevice(number_, 0, 0));
    return_queue(borrow_queue());
    if (with_blas) start_blas();
  }

  /// The current card is a property of the calling thread.
  void make_current() const { SNMF_CUDA(cudaSetDevice(number_)); }

  /// With what the pool holds but is not using.
  std::size_t free_bytes() {
    std::size_t free = 0;
    std::size_t total = 0;
    make_current();
    SNMF_CUDA(cudaMemGetInfo(&free, &total));
    if (!has_pool_) return free;
    std::uint64_t reserved = 0;
    std::uint64_t used = 0;
    SNMF_CUDA(cudaMemPoolGetAttribute(pool(), cudaMemPoolAttrUsedMemCurrent, &used));
    SNMF_CUDA(cudaMemPoolGetAttribute(pool(), cudaMemPoolAttrReservedMemCurrent, &reserved));
    return free + reserved - used;
  }

  /// Valid in the stream's order.
  void* allocate(std::size_t bytes, cudaStream_t stream) {
    void* memory = nullptr;
    holds_memory_ = true;
    if (has_pool_) {
      SNMF_CUDA(cudaMallocFromPoolAsync(&memory, bytes, pool(), stream));
    } else {
      make_current();
      SNMF_CUDA(cudaMalloc(&memory, bytes));
    }
    return memory;
  }

  /// The stream's work so far may still use the memory.
  void deallocate(void* memory, cudaStream_t stream) const noexcept {
    if (has_pool_) return ignore_error(cudaFreeAsync(memory, stream));
    ignore_error(cudaStreamSynchronize(stream));
    ignore_error(cudaFree(memory));
  }

  /// See GpuBackend. Other libraries in the process cannot use what the pool keeps.
  void give_back_memory() noexcept {
    if (!holds_memory_) return;
    const std::lock_guard lock(queues_mutex_);
    if (idle_queues_.size() < queues_.size()) return;
    holds_memory_ = false;
    ignore_error(cudaSetDevice(number_));
    for (Queue& queue : queues_) {
      if (void* const workspace = std::exchange(queue.blas_workspace, nullptr))
        deallocate(workspace, queue.stream);
      // Memory counts as in use until the host has seen its stream reach the free.
      ignore_error(cudaStreamSynchronize(queue.stream));
    }
    const std::lock_guard pool_lock(pool_mutex_);
    if (pool_ != nullptr) ignore_error(cudaMemPoolTrimTo(pool_, 0));
  }

  Queue& borrow_queue() {
    const std::lock_guard lock(queues_mutex_);
    if (idle_queues_.empty()) {
      make_current();
      Queue queue;
      SNMF_CUDA(cudaStreamCreateWithFlags(&queue.stream, cudaStreamNonBlocking));
      SNMF_CUDA(cudaMallocHost(&queue.pinned, Queue::kPinnedBytes));
      has_context_ = true;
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
    start_blas();
    if (queue.blas_workspace == nullptr)
      queue.blas_workspace = allocate(Queue::kWorkspaceBytes, queue.stream);
  }

  /// Calls enqueue(handle). Threads may share a handle if they take turns to configure it, and if each stream
  /// has its own workspace.
  template <class F>
  void with_blas(const Queue& queue, cublasMath_t mode, F enqueue) {
    const std::lock_guard lock(blas_mutex_);
    make_current();
    SNMF_CUDA(cublas().set_stream(blas_, queue.stream));  // first, because it resets the workspace
    SNMF_CUDA(cublas().set_workspace(blas_, queue.blas_workspace, Queue::kWorkspaceBytes));
    SNMF_CUDA(cublas().set_math_mode(blas_, mode));
    enqueue(blas_);
  }

 private:
  [[nodiscard]] int attribute(cudaDeviceAttr which) const {
    int value = 0;
    SNMF_CUDA(cudaDeviceGetAttribute(&value, which, number_));
    return value;
  }

  void start_blas() {
    const std::lock_guard lock(blas_mutex_);
    make_current();
    if (blas_ == nullptr) SNMF_CUDA(cublas().create(&blas_));
    has_blas_ = true;
  }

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
  bool has_pool_;
  cudaDeviceProp properties_{};
  std::atomic<bool> has_context_ = false;
  std::atomic<bool> has_blas_ = false;
  /// Whether anything was allocated since memory was last given back.
  std::atomic<bool> holds_memory_ = false;
  std::mutex pool_mutex_;
  cudaMemPool_t pool_ = nullptr;
  std::mutex queues_mutex_;
  std::deque<Queue> queues_;
  std::vector<Queue*> idle_queues_;
  std::mutex blas_mutex_;
  cublasHandle_t blas_ = nullptr;
};

}  // namespace snmf::kernels::gpu
