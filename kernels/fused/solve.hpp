// Each lane runs a whole restart, from its start to the stopping criterion, and then takes the next slot.
#pragma once

#include "kernels/fused/coordinate.hpp"
#include "kernels/fused/hoyer.hpp"
#include "kernels/math/momentum.hpp"

namespace snmf::kernels {

struct LaneProgress {
  /// The matrix that the lane holds.
  Index matrix = -1;
  double data_sum = 0;
  double data_squares = 0;
  /// The rounds (iterations of the shared loop) at which the restart began and is next checked.
  Index began = 0;
  Index check = 0;
  Convergence convergence;
  /// For momentum.
  double loss = 0;
  double streak = 0;
};

template <class L>
SNMF_MATH void start_lane(const Lanes<L>& lanes, int lane, Index round, LaneProgress& progress) {
  using T = typename L::Number;
  const FusedJob<T>& job = lanes.job;
  const FactorLayout layout = job.layout;
  const Index slot = lanes.slot[lane];
  if (progress.matrix != slot / job.restarts) {
    progress = {slot / job.restarts, 0, 0, 0, 0, {}, 0, 0};
    const double* const x = job.matrices + progress.matrix * layout.cells();
    (lanes.memory + job.lane.x).write(lane, x, layout.cells());
    for (int i = 0; i < layout.cells(); ++i) {
      progress.data_sum += positive_part(x[i]);
      progress.data_squares += x[i] * x[i];
    }
  }
  progress.began = round;
  progress.check = round + job.stop.next_check(0);
  progress.convergence = {};
  progress.loss = kLossBeforeAnyStep;
  progress.streak = kStreakBeforeAnyStep;
  if (job.has_momentum()) L::set(lanes.memory[job.lane.weight], lane, 0);

  const double sum = drawn_sum(progress.data_sum, layout.rank);
  for (int side = kW; side <= kH; ++side) {
    const double* const unit_l1 = job.unit_l1(side);
    for (int k = 0; k < layout.rank; ++k) {
      start_vector(SoloTeam{}, job.factors_of(slot) + layout.vector(side, k), layout.length(side),
                   unit_l1 == nullptr ? 0 : unit_l1[k], slot >= job.given, lanes.draw_key(lane, side, k, 0),
                   sum);
      L::set(lanes.threshold(side, k), lane, static_cast<T>(-kInfinity));
      L::set(lanes.revivals(side, k), lane, 0);
    }
    L::set(lanes.memory[job.lane.steps + side], lane, static_cast<T>(safe_step(layout.rank)));
  }
  lanes.memory.write(lane, job.factors_of(slot), layout.entries());
}

template <class L>
SNMF_MATH void finish_lane(const Lanes<L>& lanes, int lane, Index iterations,
                           const Convergence& convergence) {
  using T = typename L::Number;
  const FusedJob<T>& job = lanes.job;
  const FactorLayout layout = job.layout;
  const Index slot = lanes.slot[lane];
  T* const factors = job.factors_of(slot);
  lanes.memory.read(lane, factors, layout.entries());
  job.finish(slot, lanes.restart(lane), iterations, convergence, true, [&](int side, int k) {
    return norm_of(SoloTeam{}, factors + layout.vector(side, k), layout.length(side));
  });
}

template <class L>
SNMF_MATH void half_step_lanes(const Lanes<L>& lanes, const LaneStep<L>& step) {
  const bool is_hoyer = lanes.job.solver == Solver::kHoyer;
  prepare_gram(lanes, step, /*to_unit=*/is_hoyer);
  const bool is_constrained = lanes.job.unit_l1(step.side) != nullptr;
  const int sweeps = sweeps_for(step.rank, step.b_length, is_constrained, lanes.job.has_momentum());
  if (!is_hoyer && !is_constrained) return sweep_free_lanes(step, sweeps);
  form_product(step);
  if (is_hoyer) return hoyer_lanes(lanes, step);
  sweep_constrained_lanes(lanes, step, sweeps);
}

/// Keeps both factors as they are, and then moves one further along its last change.
template <class L>
SNMF_MATH void extrapolate_lanes(const Lanes<L>& lanes) {
  using V = typename L::Pack;
  const auto& job = lanes.job;
  const LanePointer<L> before = lanes.memory + job.lane.before;
  const V weight = lanes.memory[job.lane.weight];
  const int first = job.layout.vector(job.extrapolated, 0);
  const int end = job.layout.vector(job.extrapolated, job.layout.rank);
  for (int i = 0; i < job.layout.entries(); ++i) {
    const V current = lanes.memory[i];
    // A new restart's weight is 0, and what its lane held before may not be finite.
    if (i >= first && i < end)
      lanes.memory[i] = weight > 0 ? larger(V{}, current + (current - before[i]) * weight) : current;
    before[i] = current;
  }
}

/// The loss is the whole residual's here, which unlike the general path's stays accurate near an exact fit.
template <class L>
SNMF_MATH void accept_or_undo_lanes(const Lanes<L>& lanes, typename L::Pack& residuals,
                                    LaneProgress* progress) {
  using T = typename L::Number;
  const auto& job = lanes.job;
  typename L::Pack rejected{};
  for (int lane = 0; lane < L::kCount; ++lane) {
    LaneProgress& state = progress[lane];
    if (lanes.slot[lane] == Lanes<L>::kIdle) continue;
    L::set(rejected, lane,
           accepts_momentum_step<T>(L::get(residuals, lane), state.loss, state.streak) ? 0 : 1);
    L::set(residuals, lane, static_cast<T>(state.loss));
    L::set(lanes.memory[job.lane.weight], lane, static_cast<T>(momentum_weight(state.streak)));
  }
  if (!L::any(rejected > 0)) return;
  for (int i = 0; i < job.layout.entries(); ++i)
    lanes.memory[i] = rejected > 0 ? lanes.memory[job.lane.before + i] : lanes.memory[i];
}

/// Solves slots until `take_slot` gives one past the last. `memory` has room for job.lane.end packs.
template <class L, class TakeSlot>
SNMF_MATH void solve_in_lanes(const FusedJob<typename L::Number>& job, LanePointer<L> memory,
                              TakeSlot take_slot) {
  constexpr Index kIdle = Lanes<L>::kIdle;
  constexpr Index kNever = INT64_MAX;
  Lanes<L> lanes{job, memory, {}};
  LaneProgress progress[L::kCount];
  for (Index& slot : lanes.slot) slot = kIdle;
  // Idle lanes still compute, so they get ones: NaN or subnormal numbers could be slow.
  for (int i = 0; i < job.lane.end; ++i) memory[i] = typename L::Pack{} + 1;

  // One flat loop, so that the threads of a warp reconverge at each iteration.
  for (Index round = 0, next_check = 0;; ++round) {
    for (bool is_unjudged = job.has_momentum() && round > 0; is_unjudged || round == next_check;
         is_unjudged = false) {
      typename L::Pack residuals = residual_squares(lanes);
      if (is_unjudged) accept_or_undo_lanes(lanes, residuals, progress);
      if (round != next_check) break;
      next_check = kNever;
      for (int lane = 0; lane < L::kCount; ++lane) {
        LaneProgress& state = progress[lane];
        if (state.check == round) {
          const Index iterations = round - state.began;
          const bool is_busy = lanes.slot[lane] != kIdle;
          if (is_busy && !state.convergence.ends(
                             iterations, sqrt(L::get(residuals, lane) / state.data_squares), job.stop)) {
            state.check = state.began + job.stop.next_check(iterations);
          } else {
            if (is_busy) finish_lane(lanes, lane, iterations, state.convergence);
            const Index slot = take_slot();
            lanes.slot[lane] = slot < job.slots ? slot : kIdle;
            state.check = kNever;
            if (slot < job.slots) start_lane(lanes, lane, round, state);
          }
        }
        next_check = smaller(next_check, state.check);
      }
    }
    if (next_check == kNever) return;
    if (job.has_momentum()) extrapolate_lanes(lanes);
    const int last_side = job.extrapolated == kH ? kH : kW;
    for (int half = 0; half < 2; ++half)
      half_step_lanes(lanes, LaneStep<L>(lanes, half == 0 ? 1 - last_side : last_side));
  }
}

}  // namespace snmf::kernels
