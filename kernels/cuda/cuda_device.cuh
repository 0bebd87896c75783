// A GPU as the solvers see a device: a Stream, and the launches that hand out their work.
#pragma once

#include <thrust/reduce.h>
#include <thrust/remove.h>

#include <algorithm>
#include <typeinfo>

#include "kernels/cuda/stream.cuh"
#include "kernels/cuda/teams.cuh"
#include "kernels/fused/team_layout.hpp"

namespace snmf::kernels::gpu {

/// The size of one entry of the vectors that a Task<T> works on.
template <class Task>
constexpr std::size_t kEntryBytes = 0;
template <template <class> class Task, class T>
inline constexpr std::size_t kEntryBytes<Task<T>> = sizeof(T);

class CudaDevice : public Stream {
 public:
  static constexpr Index kShortVector = 128;

  explicit CudaDevice(Card& card, const Variants& variants = {}, int host_threads = 1)
      : Stream(card, host_threads), uses_registers_(!variants.projection_in_memory) {}

  /// The same card for another thread.
  [[nodiscard]] CudaDevice another() const { return CudaDevice(card()); }
  [[nodiscard]] bool shares_memory_with(const CudaDevice& other) const { return &card() == &other.card(); }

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
  void for_each_vector(Index count, Index length, const Task& task, Index /*passes*/ = 1) const {
    const std::size_t stage_bytes = Task::kStages ? length * kEntryBytes<Task> : 0;
    if (!prefers_warps(count, length)) return in_blocks(count, length, stage_bytes, task);
    const auto blocks = static_cast<unsigned>(divide_up(count, kWarpsPerBlock));
    launch_as(typeid(Task).name(), {blocks, kWarpsPerBlock * kWarpThreads, kWarpsPerBlock * stage_bytes},
              warp_per_vector<Task>, task, count, stage_bytes, uses_registers_);
  }

  template <class Task>
  void for_each_item(Index count, Index /*cost*/, const Task& task) const {
    launch_as(typeid(Task).name(), {static_cast<unsigned>(divide_up(count, kItemsPerBlock)), kItemsPerBlock},
              thread_per_item<Task>, task, count);
  }

  template <class Task>
  void for_each_matrix(Index count, Index cells, const Task& task) const {
    // Below this, most of a block would idle while a few of its threads work on the factors.
    constexpr Index kCellsForAThread = 16;
    in_blocks(count, divide_up(cells, kCellsForAThread), 0, task);
  }

  template <class U, class Predicate>
  Index remove_if(U* values, Index count, Predicate predicate) const {
    return thrust::remove_if(thrust_policy(), values, values + count, predicate) - values;
  }

  /// How many blocks of this kernel the card runs at once.
  template <class Kernel>
  Index resident_blocks(Kernel kernel, unsigned threads, std::size_t shared_bytes) const {
    int blocks = 0;
    card().make_current();
    SNMF_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, static_cast<int>(threads),
                                                            shared_bytes));
    return Index{blocks} * card().multiprocessors();
  }

  template <class T>
  static TeamShape team_shape(FactorLayout sizes) {
    const bool is_warp = team_form_on_card({sizes.rows, sizes.columns}) == FusedForm::kWarp;
    return {is_warp ? WarpTeam::kFusedThreads : BlockTeam::kFusedThreads, RowsPack<T>::kCount, 0};
  }

  /// A fused launch ends after about this many instructions in each thread.
  [[nodiscard]] Index launch_instructions() const { return launch_instructions_; }
  void limit_launches_to(Index instructions) { launch_instructions_ = instructions; }

  /// In fused.cu.
  template <class T>
  void solve_fused(std::span<const FusedJob<T>> jobs) const;

 private:
  static constexpr std::size_t kSharedWithoutAsking = std::size_t{48} * 1024;

  template <class Task>
  void in_blocks(Index count, Index length, std::size_t stage_bytes, const Task& task) const {
    constexpr Index kEntriesPerThread = kIsInPacks<Task> ? 16 : 4;
    const bool staged = Task::kStages && kPartialsBytes + stage_bytes <= card().shared_bytes();
    const std::size_t shared_bytes = kPartialsBytes + (staged ? stage_bytes : 0);
    allow_shared(block_per_vector<Task>, shared_bytes);
    const Index warps = divide_up(length, kEntriesPerThread * kWarpThreads);
    const auto threads = static_cast<unsigned>(std::min<Index>(warps * kWarpThreads, kMostBlockThreads));
    launch_as(typeid(Task).name(), {static_cast<unsigned>(count), threads, shared_bytes},
              block_per_vector<Task>, task, staged, uses_registers_);
  }

  bool uses_registers_;
  /// Some milliseconds' worth, which leaves room under a watchdog even at a 64th of the rate, as in float64.
  Index launch_instructions_ = 4'000'000;
};

}  // namespace snmf::kernels::gpu
