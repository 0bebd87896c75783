// A GPU as the solvers see a device: a Stream, and the launches that hand out their work.
#pragma once

#include <thrust/reduce.h>
#include <thrust/remove.h>

#include <algorithm>
#include <typeinfo>

#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/stream.cuh"
#include "kernels/cuda/teams.cuh"

namespace snmf::kernels::gpu {

/// The size of one entry of the vectors that a Task<T> works on.
template <class Task>
constexpr std::size_t kEntryBytes = 0;
template <template <class> class Task, class T>
inline constexpr std::size_t kEntryBytes<Task<T>> = sizeof(T);

class CudaDevice : public Stream {
 public:
  static constexpr int kTeamAlignment = kOddStrides;
  static constexpr Index kShortVector = 128;
  /// Enough for every multiprocessor to be busy with polishes. Backend::free_bytes leaves room for it.
  static constexpr std::size_t kPolishBytes = std::size_t{256} << 20;

  explicit CudaDevice(Card& card, const Variants& variants = {})
      : Stream(card), uses_registers_(!variants.projection_in_memory) {}

  /// The same card for another thread.
  [[nodiscard]] CudaDevice another() const { return CudaDevice(card()); }

  /// `name` is for a trace.
  template <class Kernel, class... Arguments>
  void launch_as(const char* name, LaunchShape shape, Kernel kernel, const Arguments&... arguments) const {
    traced(name, [&] { launch(stream(), shape, kernel, arguments...); });
  }

  /// Lets a kernel's blocks have this much shared memory.
  template <class Kernel>
  void allow_shared(Kernel kernel, std::size_t bytes) const {
    if (bytes <= kSharedWithoutAsking) return;
    card().make_current();
    // Always the card's limit: a smaller value later would break the launches already in a graph.
    SNMF_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(card().shared_bytes())));
  }

  Index total(const int* values, Index count) const {
    return thrust::reduce(thrust_policy(), values, values + count, Index{0});
  }

  /// Whether each vector gets a warp rather than a block. A warp needs no barriers, so it suits short
  /// vectors, and medium ones if there are enough to fill the GPU.
  [[nodiscard]] bool prefers_warps(Index count, Index length) const {
    constexpr Index kMiddling = 1024;
    return length <= kShortVector ||
           (length <= kMiddling && count >= Index{kWarpsPerBlock} * card().multiprocessors());
  }

  template <class Task>
  void for_each_vector(Index count, Index length, const Task& task) const {
    const std::size_t stage_bytes = Task::kStages ? length * kEntryBytes<Task> : 0;
    if (prefers_warps(count, length)) {
      const auto blocks = static_cast<unsigned>(divide_up(count, kWarpsPerBlock));
      launch_as(typeid(Task).name(), {blocks, kWarpsPerBlock * kWarpThreads, kWarpsPerBlock * stage_bytes},
                warp_per_vector<Task>, task, count, stage_bytes, uses_registers_);
      return;
    }
    constexpr Index kEntriesPerThread = 4;
    const bool staged = Task::kStages && kPartialsBytes + stage_bytes <= card().shared_bytes();
    const std::size_t shared_bytes = kPartialsBytes + (staged ? stage_bytes : 0);
    allow_shared(block_per_vector<Task>, shared_bytes);
    const Index warps = divide_up(length, kEntriesPerThread * kWarpThreads);
    const auto threads = static_cast<unsigned>(std::min<Index>(warps * kWarpThreads, kMostBlockThreads));
    launch_as(typeid(Task).name(), {static_cast<unsigned>(count), threads, shared_bytes},
              block_per_vector<Task>, task, staged, uses_registers_);
  }

  template <class Task>
  void for_each_item(Index count, Index /*cost*/, const Task& task) const {
    launch_as(typeid(Task).name(), {static_cast<unsigned>(divide_up(count, kItemsPerBlock)), kItemsPerBlock},
              thread_per_item<Task>, task, count);
  }

  template <class U, class Predicate>
  Index remove_if(U* values, Index count, Predicate predicate) const {
    return thrust::remove_if(thrust_policy(), values, values + count, predicate) - values;
  }

  /// At most one launch for each kernel, however many jobs there are.
  template <class T>
  void solve_fused(std::span<const FusedJob<T>> jobs) const {
    for (const FusedKernel kernel :
         {FusedKernel::kThreadInShared, FusedKernel::kWarp, FusedKernel::kThreadInGlobal}) {
      std::vector<FusedJob<T>> alike;
      std::ranges::copy_if(jobs, std::back_inserter(alike),
                           [&](const FusedJob<T>& job) { return kernel_for(job) == kernel; });
      if (!alike.empty()) launch_fused(kernel, alike);
    }
  }

  /// A template, so that only the file which polishes compiles the kernel.
  template <class T>
  void polish(std::span<const PolishJob<T>> jobs) const {
    int entries = 0;
    for (const PolishJob<T>& job : jobs) entries = std::max(entries, job.layout.end);
    launch_as("warp_per_polish", {static_cast<unsigned>(jobs.size()), kWarpThreads, entries * sizeof(T)},
              warp_per_polish<T>, uploaded(jobs).get());
  }

 private:
  static constexpr std::size_t kSharedWithoutAsking = std::size_t{48} * 1024;

  template <class U>
  [[nodiscard]] Buffer<U> uploaded(std::span<const U> values) const {
    Buffer<U> buffer = allocate<U>(std::ssize(values));
    upload(buffer.get(), values.data(), std::ssize(values));
    return buffer;
  }

  template <class T>
  void launch_fused(FusedKernel kernel, const std::vector<FusedJob<T>>& jobs) const {
    // Threads take restarts in turn, so the jobs share out only as many warps as the card holds at once.
    const Index resident = Index{kFusedWarpsPerMultiprocessor} * card().multiprocessors();
    Index wanted = 0;
    for (const FusedJob<T>& job : jobs) wanted += divide_up(job.slots, kWarpThreads);
    std::vector<LaunchedJob<T>> launched;
    Index blocks = 0;
    Index global_entries = 0;
    Index shared_entries = 0;
    for (const FusedJob<T>& job : jobs) {
      const Index warps =
          std::max<Index>(1, divide_up(job.slots, kWarpThreads) * std::min(resident, wanted) / wanted);
      const Index warp_entries =
          kernel == FusedKernel::kWarp ? team_layout_of(job).end : job.lane.end * kWarpThreads;
      launched.push_back({job, blocks, kernel == FusedKernel::kWarp ? job.slots : warps, global_entries});
      blocks += launched.back().blocks;
      if (kernel == FusedKernel::kThreadInGlobal) {
        global_entries += warps * warp_entries;
      } else {
        shared_entries = std::max(shared_entries, warp_entries);
      }
    }
    const auto table = uploaded(std::span<const LaunchedJob<T>>(launched));
    const LaunchShape shape{static_cast<unsigned>(blocks), kWarpThreads, shared_entries * sizeof(T)};
    const auto count = static_cast<int>(launched.size());
    if (kernel == FusedKernel::kWarp)
      return launch_as("warp_per_restart", shape, warp_per_restart<T>, table.get(), count);
    const auto memory = allocate<T>(global_entries);
    launch_as(
        "thread_per_restart", shape,
        kernel == FusedKernel::kThreadInShared ? thread_per_restart<T, true> : thread_per_restart<T, false>,
        table.get(), count, memory.get());
  }

  bool uses_registers_;
};

}  // namespace snmf::kernels::gpu
