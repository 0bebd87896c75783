// The fused kernels. One launch takes many jobs, which may differ in shape, rank and solver.
#pragma once

#include "kernels/cuda/teams.cuh"
#include "kernels/fused/solve.hpp"
#include "kernels/fused/team_tasks.hpp"

namespace snmf::kernels::gpu {

/// See fused/lanes.hpp. A warp's numbers are interleaved, so that every access is coalesced.
template <class T>
struct ThreadLane {
  using Number = T;
  using Pack = T;
  static constexpr int kCount = 1;
  static constexpr int kStride = kWarpThreads;

  SNMF_MATH static bool any(bool mask) { return mask; }
  SNMF_MATH static T root(T value) { return sqrt(value); }
  SNMF_MATH static T held(T value) { return value; }
  template <class Value>
  SNMF_MATH static Value get(Value value, int /*lane*/) {
    return value;
  }
  SNMF_MATH static void set(T& held, int /*lane*/, T value) { held = value; }
};

/// The registers of this many one-warp blocks fill a multiprocessor.
constexpr int kFusedWarpsPerMultiprocessor = 8;

enum class FusedKernel { kThreadInShared, kWarp, kThreadInGlobal };

/// A thread and a warp round differently, so the choice depends on the job's shape and never on the card.
template <class T>
FusedKernel kernel_for(const FusedJob<T>& job) {
  // An eighth of what an H100's multiprocessor has.
  constexpr std::size_t kSharedPerWarp = std::size_t{28} * 1024;
  if (sizeof(T) * job.lane.end * kWarpThreads <= kSharedPerWarp) return FusedKernel::kThreadInShared;
  const bool fills_a_warp = larger(job.layout.rows, job.layout.columns) >= kWarpThreads;
  const bool fits = sizeof(T) * team_layout_of(job).end <= kMostTeamBytes;
  return fills_a_warp && fits ? FusedKernel::kWarp : FusedKernel::kThreadInGlobal;
}

/// A job, and the blocks of a launch that work on it. Each block is one warp.
template <class T>
struct LaunchedJob {
  FusedJob<T> job;
  Index first_block;
  Index blocks;
  /// For kThreadInGlobal, where its blocks' memory starts.
  Index first_entry;
};

template <class T>
SNMF_MATH const LaunchedJob<T>& job_of_block(const LaunchedJob<T>* jobs, int count) {
  int low = 0;
  while (count - low > 1) {
    const int middle = (low + count) / 2;
    (jobs[middle].first_block <= Index{blockIdx.x} ? low : count) = middle;
  }
  return jobs[low];
}

/// With the kind of memory known at compile time, the compiler uses its own loads in place of generic ones.
template <class T, bool InShared>
__global__ void __launch_bounds__(kWarpThreads, kFusedWarpsPerMultiprocessor)
    thread_per_restart(const LaunchedJob<T>* __restrict__ jobs, int count,
                       [[maybe_unused]] T* __restrict__ memory) {
  const LaunchedJob<T>& launched = job_of_block(jobs, count);
  const Index block = blockIdx.x - launched.first_block;
  T* of_warp = reinterpret_cast<T*>(dynamic_shared);
  if constexpr (!InShared)
    of_warp = memory + launched.first_entry + block * launched.job.lane.end * kWarpThreads;
  const Index threads = launched.blocks * kWarpThreads;
  Index slot = block * kWarpThreads + threadIdx.x - threads;
  solve_in_lanes(launched.job, LanePointer<ThreadLane<T>>{of_warp + threadIdx.x},
                 [&] { return slot += threads; });
}

SNMF_MATH WarpTeam block_as_warp() { return {{static_cast<int>(threadIdx.x), kWarpThreads, nullptr}}; }

/// A block for each restart, so the card itself starts the next restart wherever one ends.
/// Twelve to a multiprocessor leave a thread 168 registers; with 128 some are spilled.
template <class T>
__global__ void __launch_bounds__(kWarpThreads, 12)
    warp_per_restart(const LaunchedJob<T>* __restrict__ jobs, int count) {
  const LaunchedJob<T>& launched = job_of_block(jobs, count);
  solve_as_team(block_as_warp(), launched.job, blockIdx.x - launched.first_block,
                reinterpret_cast<T*>(dynamic_shared));
}

template <class T>
__global__ void __launch_bounds__(kWarpThreads, kFusedWarpsPerMultiprocessor)
    warp_per_polish(const PolishJob<T>* __restrict__ jobs) {
  polish_as_team(block_as_warp(), jobs[blockIdx.x], reinterpret_cast<T*>(dynamic_shared));
}

}  // namespace snmf::kernels::gpu
