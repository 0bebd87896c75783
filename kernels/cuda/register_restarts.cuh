// The fused kernel for small float32 restarts of the coordinate solver: a ThreadGroup for each, in blocks of
// one warp.
#pragma once

#include "kernels/cuda/register_kernels.cuh"

namespace snmf::kernels::gpu {

/// Takes a check for each group that is due, and gives the next restart to each that has none left to run.
/// Returns the iterations before the group's next check, or a negative number if the queue is empty.
template <class Held>
SNMF_MATH Index check_or_replace(Held& solver, const RestartQueue<float>& queue, Seat<float>& seat,
                                 Index until_check, float residual_squares,
                                 RestartQueue<float>::Slot* parked) {
  using Group = typename Held::Group;
  const bool leads = until_check == 0 && Group::leader();
  if (leads && solver.slot.job != nullptr) {
    if (solver.has_given_up) {
      parked[atomicAdd(&queue.counts->parked, 1ULL)] = solver.slot;
    } else {
      until_check = seat.checks.take(*solver.slot.job, solver.slot.index, residual_squares);
    }
  }
  until_check = Group::from(0, until_check);
  const bool has_ended = until_check == 0;
  if (!Group::warp_needs(has_ended)) return until_check;

  const Index ticket = Group::from(0, has_ended && leads ? queue.take_ticket() : 0);
  if (has_ended) {
    if (solver.slot.job != nullptr && !solver.has_given_up)
      solver.store(solver.slot.job->factors_of(solver.slot.index));
    solver.slot = queue.at(ticket);
    until_check = -1;
    if (solver.slot.job != nullptr) {
      solver.seat(true);
      if (leads) until_check = seat.checks.begin(*solver.slot.job, solver.slot.index);
    }
  }
  return Group::from(0, until_check);
}

template <class Held>
__global__ void __launch_bounds__(kWarpThreads, kResidentRegisterWarps)
    restarts_in_registers(const RestartQueue<float> queue, const IterationKind kind,
                          RestartQueue<float>::Slot* parked) {
  // An iteration takes up to about 4000 instructions.
  const int rounds = 1 + static_cast<int>(queue.most_instructions) / 4000;
  const Index place = (Index{blockIdx.x} * kWarpThreads + threadIdx.x) / Held::kThreads;
  Seat<float>& seat = queue.seats[place];
  Held solver(kind, queue.saved_of(place));
  solver.slot = seat.slot;
  Index until_check = seat.until_check;
  if (solver.slot.job != nullptr) solver.seat(false), solver.resume();
  Held::Group::sync();

  // One flat loop, so that each part is inlined only once.
  for (int round = 0;; ++round, --until_check) {
    if (solver.has_given_up && solver.slot.job != nullptr) until_check = 0;
    for (bool is_unjudged = kind.has_momentum && round > 0;; is_unjudged = false) {
      const bool is_any_due = any_in_warp(until_check == 0);
      if (!is_unjudged && !is_any_due) break;
      float squares = solver.residual_squares();
      if (is_unjudged) squares = solver.accept_or_undo(squares);
      if (is_any_due) until_check = check_or_replace(solver, queue, seat, until_check, squares, parked);
    }
    if (round == rounds || !any_in_warp(solver.slot.job != nullptr)) break;
    solver.iterate();
  }

  if (solver.slot.job != nullptr) solver.pause();
  if (!Held::Group::leader()) return;
  seat.slot = solver.slot;
  seat.until_check = until_check;
  if (solver.slot.job != nullptr) queue.count_paused();
}

template <int Tile, int Rank>
RegisterKernel register_kernel_from(int rank) {
  if constexpr (Rank < kMostLaneRank) {
    if (rank > Rank) return register_kernel_from<Tile, Rank + 1>(rank);
  }
  constexpr RegisterTile kTile = kRegisterTiles[Tile];
  using Held = RegisterSolver<Rank, threads_for(kTile, Rank), kTile.shorter, kTile.longer>;
  return {restarts_in_registers<Held>,
          kWarpThreads / Held::kThreads,
          Held::kSavedEntries,
          {Held::kLoss, Held::kSharedWithMomentum}};
}

template <int Tile>
RegisterKernel register_kernel(int rank) {
  return register_kernel_from<Tile, kLeastRegisterRank>(rank);
}

}  // namespace snmf::kernels::gpu
