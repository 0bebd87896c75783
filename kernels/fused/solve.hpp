// Each lane runs a whole restart, from its start to the stopping criterion, and then takes the next slot.
#pragma once

#include "kernels/fused/coordinate.hpp"
#include "kernels/fused/hoyer.hpp"
#include "kernels/fused/normalize.hpp"
#include "kernels/math/momentum.hpp"

namespace snmf::kernels {

struct LaneProgress {
  /// The matrix that the lane holds.
  Index matrix = -1;
  /// The round (iteration of the shared loop) at which the restart is next checked.
  Index check = 0;
  RestartChecks checks;
};

/// Returns the iterations before its first check.
template <class L>
SNMF_MATH Index start_lane(const Lanes<L>& lanes, int lane, LaneProgress& progress) {
  using T = typename L::Number;
  const PreparedJob<T>& job = lanes.job;
  const FactorLayout layout = job.layout;
  const Index slot = lanes.slot[lane];
  if (progress.matrix != job.matrix_of(slot)) {
    progress.matrix = job.matrix_of(slot);
    write_lane<L>(lanes.memory + job.lane.x, lane, job.matrices + progress.matrix * layout.cells(),
                  layout.cells());
  }
  write_lane<L>(lanes.memory, lane, job.factors_of(slot), layout.entries());
  for (int side = kW; side <= kH; ++side) {
    for (int k = 0; k < layout.rank; ++k) {
      lanes.threshold(side, k)[lane] = static_cast<T>(-kInfinity);
      lanes.revivals(side, k)[lane] = 0;
    }
    lanes.memory[job.lane.steps + side][lane] = static_cast<T>(safe_step(layout.rank));
  }
  if (job.has_momentum()) {
    // What the lane held before may not be finite.
    write_lane<L>(lanes.memory + job.lane.before, lane, job.factors_of(slot), layout.entries());
    lanes.memory[job.lane.streak][lane] = static_cast<T>(kStreakBeforeAnyStep);
  }
  return progress.checks.begin(job, slot);
}

template <class L, int Rank>
SNMF_MATH void half_step_lanes(const Lanes<L>& lanes, const LaneStep<L, Rank>& step) {
  const bool is_hoyer = lanes.job.solver == Solver::kHoyer;
  if ((!form_gram(step) || is_hoyer) && !lanes.job.is_penalised()) {
    normalize_lanes(lanes, step.side, /*to_unit=*/is_hoyer);
    form_gram(step);
  }
  form_product(step);
  if (is_hoyer) return hoyer_lanes(lanes, step);
  if (lanes.job.is_penalised()) add_penalty_in_lanes(lanes, step);
  if (lanes.job.unit_l1(step.side) == nullptr && !holds_unit_norms(lanes.job.scale, step.side))
    return sweep_free_lanes(step, lanes.sweeps[step.side]);
  sweep_constrained_lanes(lanes, step, lanes.sweeps[step.side]);
}

/// Keeps both factors as they are, and then moves one further along its last change.
template <class L>
SNMF_MATH void extrapolate_lanes(const Lanes<L>& lanes) {
  using V = typename L::Pack;
  const auto& job = lanes.job;
  V* const before = lanes.memory + job.lane.before;
  const V weight = momentum_weight(lanes.memory[job.lane.streak]);
  const int partner = 1 - job.extrapolated;
  for (int i = job.layout.vector(partner, 0); i < job.layout.vector(partner, job.layout.rank); ++i)
    before[i] = in_register(lanes.memory[i]);
  const int end = job.layout.vector(job.extrapolated, job.layout.rank);
  for (int i = job.layout.vector(job.extrapolated, 0); i < end; ++i) {
    const V current = lanes.memory[i];
    lanes.memory[i] = with_momentum(current, before[i], weight);
    before[i] = current;
  }
}

/// Returns the loss that is kept. It is the whole residual's here, which unlike the general path's stays
/// accurate near an exact fit.
template <class L>
SNMF_MATH typename L::Pack accept_or_undo_lanes(const Lanes<L>& lanes, typename L::Pack loss) {
  const auto& job = lanes.job;
  const auto is_rejected = !accepts_momentum_step<typename L::Number>(loss, lanes.memory[job.lane.loss],
                                                                      lanes.memory[job.lane.streak]);
  if (L::any(is_rejected)) {
    for (int i = 0; i < job.layout.entries(); ++i)
      lanes.memory[i] = is_rejected ? lanes.memory[job.lane.before + i] : lanes.memory[i];
  }
  return lanes.memory[job.lane.loss];
}

template <class L, int Rank>
SNMF_MATH typename L::Pack twice_the_objective(const Lanes<L>& lanes, const LaneStep<L, Rank>& step) {
  const auto squares = residual_squares(step);
  return lanes.job.is_penalised() ? squares + 2 * balanced_penalties(lanes) : squares;
}

/// Returns twice the objective after these iterations.
template <int Rank, class L>
SNMF_OWN_REGISTERS typename L::Pack advance_lanes(const Lanes<L>& lanes, Index iterations) {
  const auto& job = lanes.job;
  const LaneStep<L, Rank> last(lanes, last_updated_side(job.extrapolated));
  const LaneStep<L, Rank> first(lanes, 1 - last.side);
  const LaneStep<L, Rank>& longer = first.a_length > last.a_length ? first : last;
  for (Index done = 1; done <= iterations; ++done) {
    if (job.has_momentum()) extrapolate_lanes(lanes);
    half_step_lanes(lanes, first);
    half_step_lanes(lanes, last);
    if (!job.has_momentum()) continue;
    const auto loss = accept_or_undo_lanes(lanes, twice_the_objective(lanes, longer));
    if (done == iterations) return loss;
  }
  return twice_the_objective(lanes, longer);
}

/// Solves slots until `take_slot` gives one past the last. `memory` has room for job.lane.end packs.
template <class L, class TakeSlot>
SNMF_MATH void solve_in_lanes(const PreparedJob<typename L::Number>& job, typename L::Pack* memory,
                              TakeSlot take_slot) {
  constexpr Index kIdle = Lanes<L>::kIdle;
  constexpr Index kNever = INT64_MAX;
  Lanes<L> lanes{job, memory, {job.sweeps(kW), job.sweeps(kH)}, {}};
  LaneProgress progress[L::kCount];
  for (Index& slot : lanes.slot) slot = kIdle;
  // Idle lanes still compute, so they get ones: NaN or subnormal numbers could be slow.
  for (int i = 0; i < job.lane.end; ++i) memory[i] = typename L::Pack{} + 1;

  typename L::Pack residuals{};
  for (Index round = 0;;) {
    Index next_check = kNever;
    for (int lane = 0; lane < L::kCount; ++lane) {
      LaneProgress& state = progress[lane];
      Index& slot = lanes.slot[lane];
      if (state.check == round && slot != kIdle) state.check += state.checks.take(job, slot, residuals[lane]);
      if (state.check == round) {
        if (slot != kIdle) read_lane<L>(memory, lane, job.factors_of(slot), job.layout.entries());
        const Index next = take_slot();
        slot = next < job.slots ? next : kIdle;
        state.check = slot == kIdle ? kNever : round + start_lane(lanes, lane, state);
      }
      next_check = smaller(next_check, state.check);
    }
    if (next_check == kNever) return;
    with_constant<kMostLaneRank>(job.layout.rank, [&](auto rank) {
      residuals = advance_lanes<decltype(rank)::kValue>(lanes, next_check - round);
    });
    round = next_check;
  }
}

}  // namespace snmf::kernels
