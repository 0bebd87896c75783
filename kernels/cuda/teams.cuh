// A warp and a block as teams (see math/portable.hpp), and the kernels that hand out the work.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_runtime.h>

#include "kernels/math/solo_team.hpp"

extern __shared__ __align__(16) unsigned char dynamic_shared[];

namespace snmf::kernels::gpu {

namespace cg = cooperative_groups;

constexpr int kWarpThreads = 32;
constexpr int kWarpsPerBlock = 4;
constexpr int kMostBlockThreads = 512;

/// A block team's shared memory starts with a partial result for each warp. Its staging area follows.
constexpr std::size_t kPartialsBytes = kMostBlockThreads / kWarpThreads * sizeof(Moments<double>);

SNMF_MATH auto this_warp() { return cg::tiled_partition<kWarpThreads>(cg::this_thread_block()); }

/// Threads that take a vector's entries in turn, so that every access is coalesced.
struct ThreadTeam {
  template <class Number>
  using Pack = Number;

  int rank;
  int size;
  /// Shared memory for one vector, or null.
  void* stage;

  template <class F>
  SNMF_MATH void each_index(Index count, F f) const {
    for (Index i = rank; i < count; i += size) f(i);
  }
  template <class Number, class F>
  SNMF_MATH void each(Index length, F f) const {
    each_index(length, [&](Index i) { f(Entry<Number>{i}); });
  }
  template <class F>
  SNMF_MATH void each_alone(Index count, F f) const {
    each_index(count, [&](Index i) { f(SoloTeam{}, i); });
  }
  [[nodiscard]] SNMF_MATH bool leader() const { return rank == 0; }
  template <class T>
  SNMF_MATH T* staging(T* fallback) const {
    return stage == nullptr ? fallback : static_cast<T*>(stage);
  }
};

/// Every lane gets the same bits, which keeps the team's branches uniform.
SNMF_MATH double warp_total(double part) { return cg::reduce(this_warp(), part, Add{}); }
SNMF_MATH Moments<double> warp_total(const Moments<double>& part) {
  return reduce_fields(
      part, [](double field, auto operation) { return cg::reduce(this_warp(), field, operation); });
}

template <class Value>
SNMF_MATH Value block_total(const Value& part, const Value& nothing, Value* partials) {
  const auto warp = this_warp();
  const Value of_warp = warp_total(part);
  if (warp.thread_rank() == 0) partials[warp.meta_group_rank()] = of_warp;
  cg::this_thread_block().sync();
  const Value gathered = warp.thread_rank() < warp.meta_group_size() ? partials[warp.thread_rank()] : nothing;
  cg::this_thread_block().sync();  // before anyone writes the next partial
  return warp_total(gathered);
}

struct WarpTeam : ThreadTeam {
  [[nodiscard]] SNMF_MATH static double sum(double part) { return warp_total(part); }
  [[nodiscard]] SNMF_MATH static Moments<double> reduce(const Moments<double>& part) {
    return warp_total(part);
  }
  SNMF_MATH static void sync() { this_warp().sync(); }
};

struct BlockTeam : ThreadTeam {
  [[nodiscard]] SNMF_MATH static double sum(double part) {
    return block_total(part, 0.0, reinterpret_cast<double*>(dynamic_shared));
  }
  [[nodiscard]] SNMF_MATH static Moments<double> reduce(const Moments<double>& part) {
    return block_total(part, no_moments(), reinterpret_cast<Moments<double>*>(dynamic_shared));
  }
  SNMF_MATH static void sync() { cg::this_thread_block().sync(); }
};

template <class Task>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpThreads, 4)
    warp_per_vector(const Task task, Index count, std::size_t stage_bytes) {
  const auto warp = this_warp();
  const Index index = Index{blockIdx.x} * kWarpsPerBlock + warp.meta_group_rank();
  if (index >= count) return;
  void* const stage = stage_bytes == 0 ? nullptr : dynamic_shared + warp.meta_group_rank() * stage_bytes;
  task(WarpTeam{{static_cast<int>(warp.thread_rank()), kWarpThreads, stage}}, index);
}

/// A vector too long for shared memory is not staged, and is worked on where it lies.
template <class Task>
__global__ void __launch_bounds__(kMostBlockThreads, 1) block_per_vector(const Task task, bool staged) {
  void* const stage = staged ? dynamic_shared + kPartialsBytes : nullptr;
  task(BlockTeam{{static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x), stage}}, Index{blockIdx.x});
}

constexpr int kItemsPerBlock = 128;

template <class Task>
__global__ void __launch_bounds__(kItemsPerBlock, 1) thread_per_item(const Task task, Index count) {
  const Index index = Index{blockIdx.x} * kItemsPerBlock + threadIdx.x;
  if (index < count) task(index);
}

}  // namespace snmf::kernels::gpu
