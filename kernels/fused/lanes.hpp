// Several restarts side by side, one to each lane of a SIMD pack.
//
// A lane type L offers
//   Number, Pack, kCount     the entries, a pack of them, and how many it holds
//   kRegisters               how many packs the processor holds
//   any(mask)
//
// Lanes are independent: a lane's result depends only on its own data, even when a loop continues for another
// lane. Rare events (a tie, a dead component) are handled one lane at a time in the slot's memory, by the
// same code as on the general path.
#pragma once

#include "kernels/fused/prepared.hpp"

namespace snmf::kernels {

template <class L>
SNMF_MATH void read_lane(const typename L::Pack* packs, int lane, typename L::Number* out, int count) {
  for (int i = 0; i < count; ++i) out[i] = packs[i][lane];
}

template <class L, class Source>
SNMF_MATH void write_lane(typename L::Pack* packs, int lane, const Source* values, int count) {
  // Through a plain pointer, or the compiler would load and store each whole pack.
  auto* const numbers = reinterpret_cast<typename L::Number*>(packs) + lane;
  for (Index i = 0; i < count; ++i) numbers[i * L::kCount] = static_cast<typename L::Number>(values[i]);
}

template <class L>
struct Lanes {
  using T = typename L::Number;
  using V = typename L::Pack;
  static constexpr Index kIdle = -1;

  const PreparedJob<T>& job;
  V* memory;
  /// By side.
  int sweeps[2];
  Index slot[L::kCount];

  [[nodiscard]] SNMF_MATH V* vector(int side, int k) const { return memory + job.layout.vector(side, k); }
  [[nodiscard]] SNMF_MATH V& threshold(int side, int k) const {
    return memory[job.lane.thresholds + side * job.layout.rank + k];
  }
  [[nodiscard]] SNMF_MATH V& revivals(int side, int k) const {
    return memory[job.lane.revivals + side * job.layout.rank + k];
  }

  /// Calls f(lane, the slot's memory) for each busy lane in the mask.
  template <class Mask, class F>
  SNMF_MATH void one_by_one(Mask mask, F f) const {
    if (!L::any(mask)) return;
    for (int lane = 0; lane < L::kCount; ++lane) {
      if (mask[lane] && slot[lane] != kIdle) f(lane, job.factors_of(slot[lane]));
    }
  }
};

}  // namespace snmf::kernels
