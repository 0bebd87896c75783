// Several restarts side by side, one to a lane: the lanes of a SIMD pack, or a GPU thread alone.
//
// A lane type L offers
//   Number, Pack, kCount     the entries, a pack of them, and how many it holds
//   kStride                  packs between a lane's neighbouring numbers
//   any(mask), root(pack), get(pack, lane), set(pack, lane, value)
//   held(pack)               the pack unchanged, but kept in a register and hidden from the optimiser
//
// Lanes are independent: a lane's result depends only on its own data, even when a loop continues for another
// lane. Rare events (a start, a tie, a dead component) are handled one lane at a time in the slot's memory,
// by the same code as on the general path.
#pragma once

#include "kernels/fused/job.hpp"
#include "kernels/math/components.hpp"
#include "kernels/math/solo_team.hpp"

namespace snmf::kernels {

template <class L>
struct LanePointer {
  typename L::Pack* data;

  SNMF_MATH typename L::Pack& operator[](Index index) const { return data[index * L::kStride]; }
  SNMF_MATH LanePointer operator+(int offset) const { return {&(*this)[offset]}; }

  SNMF_MATH void read(int lane, typename L::Number* out, int count) const {
    for (int i = 0; i < count; ++i) out[i] = L::get((*this)[i], lane);
  }
  template <class Source>
  SNMF_MATH void write(int lane, const Source* values, int count) const {
    for (int i = 0; i < count; ++i) L::set((*this)[i], lane, static_cast<typename L::Number>(values[i]));
  }
};

template <class L>
struct Lanes {
  using T = typename L::Number;
  static constexpr Index kIdle = -1;

  const FusedJob<T>& job;
  LanePointer<L> memory;
  Index slot[L::kCount];

  [[nodiscard]] SNMF_MATH LanePointer<L> vector(int side, int k) const {
    return memory + job.layout.vector(side, k);
  }
  [[nodiscard]] SNMF_MATH typename L::Pack& threshold(int side, int k) const {
    return memory[job.lane.thresholds + side * job.layout.rank + k];
  }
  [[nodiscard]] SNMF_MATH typename L::Pack& revivals(int side, int k) const {
    return memory[job.lane.revivals + side * job.layout.rank + k];
  }

  [[nodiscard]] SNMF_MATH Index restart(int lane) const {
    return job.first_restart + slot[lane] % job.restarts;
  }
  [[nodiscard]] SNMF_MATH DrawKey draw_key(int lane, int side, int k, std::uint64_t attempt) const {
    return {job.seed, static_cast<std::uint64_t>(job.first_instance + slot[lane] / job.restarts),
            static_cast<std::uint64_t>(restart(lane)), static_cast<std::uint64_t>(2 * k + side), attempt};
  }

  /// Calls f(lane, the slot's memory) for each busy lane in the mask.
  template <class Mask, class F>
  SNMF_MATH void one_by_one(Mask mask, F f) const {
    if (!L::any(mask)) return;
    for (int lane = 0; lane < L::kCount; ++lane) {
      if (L::get(mask, lane) && slot[lane] != kIdle) f(lane, job.factors_of(slot[lane]));
    }
  }
};

}  // namespace snmf::kernels
