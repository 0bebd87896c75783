// What the fused kernels share: a queue of restarts, and a seat for each of those under way.
//
// A launch has only as many blocks as the card holds at once. They take restarts from the queue until they
// have done a bounded amount of work, and then save their restarts, which the next launch goes on with. So no
// launch is long enough for a display's watchdog, and a restart's bits do not depend on where it was paused.
#pragma once

#include "kernels/cuda/teams.cuh"
#include "kernels/fused/team_tasks.hpp"

namespace snmf::kernels::gpu {

/// For each multiprocessor. Eight warps leave a thread all its 255 registers, and twelve leave it 168. With
/// 128, a team would spill some.
inline constexpr int kResidentRegisterWarps = 8;
inline constexpr int kResidentTeamWarps = 12;

/// These only grow. `atomicAdd` takes no other 64-bit type.
struct QueueCounts {
  unsigned long long taken;
  unsigned long long paused;
  unsigned long long parked;
};

template <class T>
struct RestartQueue {
  using Slot = Piece<PreparedJob<T>>;

  Shares<PreparedJob<T>> slots;
  /// If not null, only the first `slots.pieces` of these are run.
  const Slot* chosen;
  QueueCounts* counts;
  /// By seat.
  Seat<T>* seats;
  T* saved;
  Index saved_entries;
  /// About how many each thread runs before the launch ends.
  Index most_instructions;

  /// Empty once all have been taken.
  [[nodiscard]] SNMF_MATH Slot at(Index ticket) const {
    if (ticket >= slots.pieces) return {};
    return chosen == nullptr ? slots[ticket] : chosen[ticket];
  }
  [[nodiscard]] SNMF_MATH Index take_ticket() const {
    return static_cast<Index>(atomicAdd(&counts->taken, 1ULL));
  }
  SNMF_MATH void count_paused() const { atomicAdd(&counts->paused, 1ULL); }
  [[nodiscard]] SNMF_MATH T* saved_of(Index seat) const { return saved + seat * saved_entries; }
};

}  // namespace snmf::kernels::gpu
