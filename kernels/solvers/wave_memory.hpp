// The device memory of a wave, and the two HalfSteps that look at it.
#pragma once

#include <vector>

#include "kernels/math/steps.hpp"
#include "kernels/solvers/slot_images.hpp"

namespace snmf::kernels {

template <class Ops>
class WaveMemory {
  using T = typename Ops::Number;
  template <class U>
  using Buffer = typename Ops::template Buffer<U>;

  /// Columns that one slot needs in each scratch stack. Both sides share these, since they take turns.
  struct ScratchWidths {
    Index product;
    Index work;
    Index trial;
    Index move;
    Index missing_sums;
    Index rise;
    /// For the byte products, and after them for the lagged sweep's targets.
    Index passing;

    ScratchWidths(const Problem& problem, bool takes_steps)
        : product(takes_steps && problem.scale == Scale::kFree ? 0 : problem.rank),
          work(problem.solver == Solver::kHoyer ? problem.rank : std::min(problem.rank, Ops::kPanelWidth)),
          trial(problem.solver == Solver::kHoyer || constrains_multiplicative_updates(problem) ? problem.rank
                                                                                               : 0),
          move(problem.solver == Solver::kHoyer ? problem.rank : 0),
          missing_sums(problem.missing > 0 ? problem.rank : 0),
          rise(needs_rise(problem) ? problem.rank : 0),
          passing(takes_steps || problem.lags(kW) || problem.lags(kH) ? problem.rank : 0) {}
  };

 public:
  static double slot_bytes(const Problem& problem) {
    const bool takes_steps = Ops::may_take_steps(problem);
    const ScratchWidths widths(problem, takes_steps);
    const auto rank = static_cast<double>(problem.rank);
    const auto w_stride = static_cast<double>(padded_stride<T>(problem.length(kW)));
    const auto h_stride = static_cast<double>(padded_stride<T>(problem.length(kH)));
    const auto scratch_columns =
        static_cast<double>(widths.product + widths.work + widths.trial + widths.move + widths.missing_sums +
                            widths.rise + widths.passing);
    const int copies = 1 + (keeps_previous(problem) ? 1 : 0) + (takes_steps ? 2 : 0);
    const double entries =
        ((w_stride + h_stride) * copies + 2 * rank) * rank + std::max(w_stride, h_stride) * scratch_columns;
    const Index step_bytes =
        step_stride(problem.length(kW)) + step_stride(problem.length(kH)) + 2 * Index{sizeof(StepScale)};
    return entries * sizeof(T) + sizeof(SlotState) +
           rank *
               static_cast<double>(2 * sizeof(VectorState) + sizeof(double) + (takes_steps ? step_bytes : 0));
  }

  WaveMemory(Ops& ops, const Problem& problem, const ScaledData& data, Index slots)
      : slot_states_(ops.template allocate<SlotState>(slots)),
        vector_states_(ops.template allocate<VectorState>(2 * slots * problem.rank)),
        scores_(ops.template allocate<double>(slots * problem.rank)),
        unit_l1_(ops.template allocate<double>(2 * problem.rank)) {
    const Index rank = problem.rank;
    const ScratchWidths widths(problem, ops.takes_steps());
    const Index longest = padded_stride<T>(std::max(problem.shape.rows, problem.shape.columns));
    const auto entries = [&](Index per_slot) -> T* {
      return per_slot > 0 ? entries_.emplace_back(ops.template allocate<T>(per_slot * slots)).get() : nullptr;
    };
    T* const product = entries(longest * widths.product);
    T* const work = entries(longest * widths.work);
    T* const trial = entries(longest * widths.trial);
    T* const move = entries(longest * widths.move);
    T* const missing_sums = entries(longest * (data.missing_entries ? rank : 0));
    T* const rise = entries(longest * widths.rise);
    T* const passing = entries(longest * widths.passing);

    for (const Side side : {kW, kH}) {
      const Index length = problem.length(side);
      const Index stride = padded_stride<T>(length);
      HalfStep<T>& step = steps[side];
      step.rank = rank;
      step.seed = problem.seed;
      step.instance = problem.instance;
      step.slot_states = slot_states_.get();
      step.scores = scores_.get();
      step.loss = problem.loss;
      step.scale = problem.scale;
      step.fixed_w = problem.fixed_w;
      step.update_power = data.fit_scale(problem.loss).update_power();
      step.degree = data.fit_scale(problem.loss).degree();
      step.least_entry = std::min(kDormantNorm<T>, data.terms.least_factor_entry);
      step.a = {stack_of(entries(stride * rank), length, rank), side,
                upload_unit_l1(ops, problem, side, unit_l1_.get()),
                vector_states_.get() + side * slots * rank, data.terms.penalties[side]};
      if (side == kH && data.terms.sample_scales) {
        const Stack<T> scales = stack_of(entries(stride), length, 1);
        upload_columns(ops, data.terms.sample_scales->view(), scales);
        step.a.l1_scales = scales.data;
      }
      steps[other_side(side)].b = step.a;
      step.gram = {entries(rank * rank), rank, rank, rank, rank * rank};
      step.product = stack_of(product, length, rank);
      step.work = stack_of(work, length, widths.work);
      step.trial = stack_of(trial, length, widths.trial);
      step.move = stack_of(move, length, widths.move);
      step.missing_sums = stack_of(missing_sums, length, rank);
      step.rise = stack_of(rise, length, rank);
      if (problem.lags(side) && !data.may_fit_closely) step.targets = stack_of(passing, length, rank);
      if (keeps_previous(problem)) step.previous = stack_of(entries(stride * rank), length, rank);
      step.remembers_previous = problem.solver == Solver::kExtrapolated ||
                                (problem.momentum && problem.extrapolated_side() == side);
      if constexpr (sizeof(T) == sizeof(float)) {
        if (!ops.takes_steps()) continue;
        const Index depth = problem.length(other_side(side));
        const Index bytes = step_stride(depth);
        numbers_[side] = ops.template allocate<std::int8_t>(slots * rank * bytes);
        step_scales_[side] = ops.template allocate<StepScale>(slots * rank);
        step.following = {.follower = stack_of(entries(padded_stride<T>(depth) * rank), depth, rank),
                          .product = stack_of(entries(stride * rank), length, rank),
                          .numbers = {numbers_[side].get(), depth, bytes, rank, bytes * rank},
                          .scales = step_scales_[side].get(),
                          .levels = static_cast<float>(step_levels(Ops::most_step_levels(), depth)),
                          .byte_products = stack_of(reinterpret_cast<std::int32_t*>(passing), length, rank),
                          .lowest = ops.byte_grid(side).lowest(),
                          .units = ops.byte_grid(side).units()};
        if (product == nullptr) step.product = step.following.product;
      }
    }
  }

  /// Some slots, with scratch that overlaps that of no others, so that they can run at their own pace.
  [[nodiscard]] HalfSteps<T> part(Index first, Index count) const {
    HalfSteps<T> parts{steps[kW].part(first, count), steps[kH].part(first, count)};
    const Index longest = std::max(steps[kW].a.stride, steps[kH].a.stride);
    for (HalfStep<T>& step : parts) {
      const auto move_to_own_room = [&](auto& stack) {
        if (stack.data != nullptr) stack.data += first * (longest - stack.stride) * stack.width;
      };
      if (step.product.data != step.following.product.data) move_to_own_room(step.product);
      for (Stack<T>* stack :
           {&step.work, &step.trial, &step.move, &step.missing_sums, &step.rise, &step.targets})
        move_to_own_room(*stack);
      move_to_own_room(step.following.byte_products);
    }
    return parts;
  }

  HalfSteps<T> steps;

 private:
  template <class U>
  static Stack<U> stack_of(U* values, Index length, Index width) {
    const Index stride = padded_stride<T>(length);
    return {values, length, stride, width, stride * width};
  }

  static bool constrains_multiplicative_updates(const Problem& problem) {
    return !is_least_squares(problem.loss) && (problem.ties_entries(kW) || problem.ties_entries(kH));
  }
  static bool needs_rise(const Problem& problem) {
    return needs_every_entry(problem.loss) || constrains_multiplicative_updates(problem);
  }
  static bool keeps_previous(const Problem& problem) {
    return problem.solver == Solver::kExtrapolated || problem.momentum ||
           constrains_multiplicative_updates(problem);
  }

  std::vector<Buffer<T>> entries_;
  Buffer<SlotState> slot_states_;
  Buffer<VectorState> vector_states_;
  Buffer<double> scores_;
  Buffer<double> unit_l1_;
  /// By Side.
  std::array<Buffer<std::int8_t>, 2> numbers_;
  std::array<Buffer<StepScale>, 2> step_scales_;
};

}  // namespace snmf::kernels
