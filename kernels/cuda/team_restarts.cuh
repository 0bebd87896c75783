// The fused kernel for any shape, rank, solver and precision: a warp or a block for each restart.
#pragma once

#include "kernels/cuda/restart_queue.cuh"

namespace snmf::kernels::gpu {

/// Roughly what an iteration takes each thread.
SNMF_MATH Index iteration_instructions(FactorLayout sizes, int threads) {
  // Two projections, or a sweep's own work.
  constexpr Index kForAComponent = 1024;
  return Index{sizes.rank} * (Index{3} * sizes.cells() / threads + kForAComponent);
}

/// Each block is one team. It works in shared memory if `is_in_shared`, and else where it saves its restart.
template <class Team, class T>
__global__ void __launch_bounds__(Team::kFusedThreads, kResidentTeamWarps* kWarpThreads / Team::kFusedThreads)
    team_per_restart(const RestartQueue<T> queue, bool is_in_shared) {
  const Team team{{static_cast<int>(threadIdx.x), Team::kFusedThreads, nullptr}};
  T* const saved = queue.saved_of(blockIdx.x);
  T* const memory = is_in_shared ? reinterpret_cast<T*>(dynamic_shared + kPartialsBytes) : saved;
  Seat<T>& seat = queue.seats[blockIdx.x];
  const auto copy = [&](T* to, const T* from) {
    if (is_in_shared && seat.slot.job != nullptr)
      team.each_index(seat.slot.job->team.end, [&](Index i) { to[i] = from[i]; });
    team.sync();
  };
  copy(memory, saved);

  Index budget = queue.most_instructions;
  while (budget > 0) {
    const bool is_new = seat.slot.job == nullptr;
    if (is_new) {
      team.sync();
      if (team.leader()) seat.slot = queue.at(queue.take_ticket());
      team.sync();
      if (seat.slot.job == nullptr) break;
    }
    const Index each = iteration_instructions(seat.slot.job->layout, Team::kFusedThreads);
    budget -= each * (1 + advance_as_team(team, seat, is_new, memory, 1 + budget / each));
  }

  copy(saved, memory);
  if (team.leader() && budget <= 0) queue.count_paused();
}

}  // namespace snmf::kernels::gpu
