// Blocks and whole warps, in one dimension.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

namespace cooperative_groups {

struct thread_block {
  void sync(stand_in::Site site = {__builtin_FILE(), __builtin_LINE()}) const {
    stand_in::block_barrier(site);
  }
};

inline thread_block this_thread_block() { return {}; }

template <unsigned Size>
struct thread_block_tile {
  static_assert(Size == stand_in::kWarpThreads, "the stand-in has only whole warps");
  unsigned thread_rank() const { return threadIdx.x % Size; }
  unsigned meta_group_rank() const { return threadIdx.x / Size; }
  unsigned meta_group_size() const { return (blockDim.x + Size - 1) / Size; }
  void sync(stand_in::Site site = {__builtin_FILE(), __builtin_LINE()}) const {
    stand_in::warp_exchange(site, nullptr, 0, nullptr);
  }
  int all(int holds, stand_in::Site site = {__builtin_FILE(), __builtin_LINE()}) const {
    const int* const votes =
        static_cast<const int*>(stand_in::warp_exchange(site, &holds, sizeof holds, nullptr));
    return std::count(votes, votes + Size, 0) == 0 ? 1 : 0;
  }
};

template <unsigned Size>
thread_block_tile<Size> tiled_partition(const thread_block& /*block*/) {
  return {};
}

}  // namespace cooperative_groups
