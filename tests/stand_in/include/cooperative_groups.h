// Blocks and whole warps, in one dimension.
#pragma once

#include <cuda_runtime.h>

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
  unsigned ballot(int holds, stand_in::Site site = {__builtin_FILE(), __builtin_LINE()}) const {
    const auto count = [](void* memory) {
      auto* const votes = static_cast<unsigned*>(memory);
      for (unsigned lane = 1; lane < Size; ++lane) votes[0] |= votes[lane] << lane;
    };
    const unsigned vote = holds != 0 ? 1 : 0;
    return *static_cast<const unsigned*>(stand_in::warp_exchange(site, &vote, sizeof vote, count));
  }
  int all(int holds, stand_in::Site site = {__builtin_FILE(), __builtin_LINE()}) const {
    return ballot(holds, site) == ~0U ? 1 : 0;
  }
  int any(int holds, stand_in::Site site = {__builtin_FILE(), __builtin_LINE()}) const {
    return ballot(holds, site) != 0 ? 1 : 0;
  }
  template <class T>
  T shfl(T value, unsigned lane, stand_in::Site site = {__builtin_FILE(), __builtin_LINE()}) const {
    static_assert(sizeof(T) <= 32, "the real one takes at most 32 bytes");
    return static_cast<const T*>(stand_in::warp_exchange(site, &value, sizeof value, nullptr))[lane % Size];
  }
  template <class T>
  T shfl_xor(T value, unsigned mask, stand_in::Site site = {__builtin_FILE(), __builtin_LINE()}) const {
    return shfl(value, thread_rank() ^ mask, site);
  }
};

template <unsigned Size>
thread_block_tile<Size> tiled_partition(const thread_block& /*block*/) {
  return {};
}

}  // namespace cooperative_groups
