// A wave of restarts, written once for every back end.
//
// `Ops` holds X and provides these operations (P and G are defined by HalfStep in batch.hpp):
//   allocate, upload, download, copy     zeroed device memory, and moves to, from and within it
//   download_later, wait                 a download that is complete only after the wait
//   for_each_vector(count, length, task) runs task(team, index)
//   in_parts(slots, iterations, f)       calls f(first, count) on parts of the wave, perhaps concurrently
//   data_product, gram, times_gram       P, G, and work = some columns of a Stack times G
//   ratio_product                        P under KL, without ever holding WH
//   slope_products                       P and `rise` under a loss that needs every entry
//   takes_steps, byte_grid, byte_product   for steps.hpp: X's bytes times each step's numbers
//   sweep_free, sweep_lagged             sweep_rows over all rows
//   sweep_exactly, sweep_flagged_exactly   update_panel over all panels, in every slot or in those that ask
//   may_be_searching(step)               false only if every line search is known to be over
//   replay(slots, f)                     calls f, or repeats what it did the last time
//   slot_fits(step)                      each slot's fit, from its residual and the dead flags in `scores`
// sparse_ops.hpp and missing_ops.hpp are layers over them.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/solvers/coordinate.hpp"
#include "kernels/solvers/hoyer.hpp"
#include "kernels/solvers/missing_ops.hpp"
#include "kernels/solvers/momentum.hpp"
#include "kernels/solvers/multiplicative.hpp"
#include "kernels/solvers/sparse_ops.hpp"
#include "kernels/solvers/wave_memory.hpp"

namespace snmf::kernels {

template <class DenseOps>
class Wave final : public Run {
  using Ops = WithMissing<DenseOrSparse<DenseOps>>;
  using T = typename Ops::Number;

 public:
  static Footprint footprint(const Problem& problem) {
    return {.fixed_bytes = Ops::fixed_bytes(problem),
            .slot_bytes = WaveMemory<Ops>::slot_bytes(problem) + Ops::slot_bytes(problem),
            .takes_steps = Ops::may_take_steps(problem)};
  }

  template <class... DeviceArguments>
  Wave(const Problem& problem, const ScaledData& data, Index slots, DeviceArguments&... device)
      : ops_(problem, data, slots, device...),
        memory_(ops_, problem, data, slots),
        solver_(problem.solver),
        leading_(problem.momentum ? std::optional(problem.extrapolated_side()) : std::nullopt),
        drawn_sum_(drawn_sum(data.full_sum() * data.terms.typical_share, problem.rank)),
        fixed_w_(problem.fixed_w > 0 ? data.terms.fixed_w : nullptr),
        scale_(data.fit_scale(problem.loss)),
        lifts_start_(!is_least_squares(problem.loss) && (problem.has_sparseness() || scale_.degree() < 0)),
        has_outliers_(data.terms.has_far_outliers()) {}

  void start(std::span<const Index> restarts, std::span<const Factors> given) override {
    std::vector<SlotState> states(restarts.size());
    std::ranges::transform(restarts, states.begin(),
                           [&](Index restart) { return fresh_state(restart, steps_[kW].rank); });
    ops_.upload(steps_[kW].slot_states, states.data(), std::ssize(states));
    steps_taken_ = 0;
    for (HalfStep<T>& step : steps_) {
      step.slots = std::ssize(restarts);
      for (Index slot = 0; slot < std::ssize(given); ++slot)
        upload_columns(ops_, given[slot][step.a.side].view(), step.a.from_slot(slot));
      ops_.for_each_vector(step.vectors(), step.a.length,
                           StartVectors<T>{step, drawn_sum_, std::ssize(given)});
    }
    for (Index slot = 0; fixed_w_ && slot < std::ssize(restarts); ++slot)
      upload_columns(ops_, fixed_w_->view(), steps_[kW].a.from_slot(slot));
    suit_start_to_model(std::ssize(given));
  }

  void restore(std::span<const SlotImage> images) override {
    steps_taken_ = ops_.takes_steps() ? images.front().steps_taken : 0;
    for (Index slot = 0; slot < std::ssize(images); ++slot) {
      upload_slot(ops_, steps_, slot, images[slot]);
      // All slots refresh together.
      if (images[slot].steps_taken != steps_taken_) steps_taken_ = 0;
    }
    for (HalfStep<T>& step : steps_) step.slots = std::ssize(images);
  }

  void advance(Index iterations) override {
    ops_.in_parts(steps_[kW].slots, iterations, [&](Index first, Index count) {
      const HalfSteps<T> steps = memory_.part(first, count);
      for (Index i = 0; i < iterations; ++i) {
        if constexpr (sizeof(T) == sizeof(float)) {
          if (leading_ && ops_.takes_steps() && refreshes_after(steps_taken_ + i))
            refresh_products(ops_, steps[*leading_], steps[other_side(*leading_)]);
        }
        ops_.replay(count, [&] { iterate(steps); });
      }
      if (leading_) undo_rejected(ops_, steps[*leading_], steps[other_side(*leading_)]);
    });
    ops_.wait();
    if (ops_.takes_steps()) steps_taken_ += iterations;
  }

  std::vector<SlotFit> slot_fits() override {
    const HalfStep<T>& step = steps_[kW];
    ops_.for_each_vector(step.vectors(), std::max(step.a.length, step.b.length), FlagDead<T>{step});
    std::vector<SlotFit> fits = ops_.slot_fits(step);
    if (step.scale != Scale::kFree) add_penalties(fits);
    return fits;
  }

  Factors factors(Index slot) override {
    Factors result{Matrix(steps_[kW].a.length, steps_[kW].rank),
                   Matrix(steps_[kH].a.length, steps_[kH].rank)};
    for (const HalfStep<T>& step : steps_)
      download_columns(ops_, step.a.from_slot(slot), result[step.a.side]);
    return result;
  }

  SlotImage snapshot(Index slot) override { return download_slot(ops_, steps_, slot, steps_taken_); }

  /// Moves the last restart into each freed slot, so that the batched products skip finished restarts.
  void retire(std::vector<Index> slots) override {
    std::ranges::sort(slots, std::greater{});
    for (const Index freed : slots) {
      const Index last = steps_[kW].slots - 1;
      const auto move_last = [&](auto* values, Index per_slot) {
        if (freed != last && values != nullptr)
          ops_.copy(values + freed * per_slot, values + last * per_slot, per_slot);
      };
      const auto move_stack = [&](const Stack<T>& stack) { move_last(stack.data, stack.slot_stride); };
      move_last(steps_[kW].slot_states, 1);
      for (HalfStep<T>& step : steps_) {
        move_last(step.a.states, step.rank);
        move_stack(step.a);
        move_stack(step.previous);
        move_stack(step.following.follower);
        move_stack(step.following.product);
        step.slots = last;
      }
    }
  }

  Matrix data_product(Side side, const Matrix& b) override {
    const HalfStep<T> step = only_slot(side);
    Matrix result(step.a.length, b.columns());
    for (Index first = 0; first < b.columns(); first += step.rank) {
      Matrix part(step.a.length, std::min(step.rank, b.columns() - first));
      upload_columns(ops_, b.view().block(0, first, {b.rows(), part.columns()}), step.b);
      ops_.data_product(step);
      download_columns(ops_, step.product, part);
      std::ranges::copy(part.values(), result.column(first));
    }
    return result;
  }

  // For a caller that takes the steps itself.
  Ops& ops() { return ops_; }
  [[nodiscard]] HalfStep<T> only_slot(Side side) const { return steps_[side].part(0, 1); }

 private:
  void iterate(const HalfSteps<T>& steps) {
    if (leading_) return momentum_iteration(ops_, steps[*leading_], steps[other_side(*leading_)]);
    for (const Side side : {kH, kW}) {
      const HalfStep<T>& step = steps[side];
      if (step.keeps_vector(step.rank - 1)) continue;
      if (solver_ == Solver::kHoyer) {
        hoyer_half_step(ops_, step);
      } else if (solver_ == Solver::kCoordinate) {
        coordinate_half_step(ops_, step, sweeps_per_product(step.rank, step.b.length));
      } else {
        divergence_half_step(ops_, step);
      }
    }
  }

  /// See kPlainIterations.
  void suit_start_to_model(Index given) {
    const Index drawn = steps_[kW].slots - given;
    const bool is_penalised = steps_[kW].scale != Scale::kFree;
    const bool begins_plainly =
        drawn > 0 && (lifts_start_ || (is_penalised && solver_ == Solver::kCoordinate));
    if (begins_plainly) {
      HalfSteps<T> plain{steps_[kW].part(given, drawn), steps_[kH].part(given, drawn)};
      for (HalfStep<T>& step : plain) step.scale = Scale::kFree;
      has_outliers_ ? begin_free(plain) : begin_by_least_squares(plain);
    }
    for (const HalfStep<T>& step : steps_) {
      if (is_penalised)
        ops_.for_each_vector(step.vectors(), std::max(step.a.length, step.b.length),
                             NormalizePartner<T>{step, 1});
    }
    for (const HalfStep<T>& step : steps_) {
      if (lifts_start_) ops_.for_each_vector(step.vectors(), step.a.length, LiftStart<T>{step});
      if (lifts_start_ && step.ties_entries())
        ops_.for_each_vector(step.vectors(), step.a.length, ConstrainedUpdate<T>{step});
    }
  }

  void begin_by_least_squares(const HalfSteps<T>& steps) {
    for (int half = 0; half < 2 * kPlainIterations; ++half) {
      const HalfStep<T>& step = steps[half % 2 == 0 ? kH : kW];
      coordinate_half_step(ops_, step, sweeps_per_product(step.rank, step.b.length));
    }
  }

  /// Least squares would spend components on the outliers. So these iterations keep the loss, and drop the
  /// sparseness until they are done.
  void begin_free(const HalfSteps<T>& steps) {
    HalfSteps<T> free = steps;
    for (HalfStep<T>& step : free) {
      step.a.unit_l1 = nullptr;
      step.a.penalty = {};
      ops_.for_each_vector(step.vectors(), step.a.length, LiftStart<T>{step});
    }
    for (int half = 0; half < 4 * kPlainIterations; ++half)
      divergence_half_step(ops_, free[half % 2 == 0 ? kH : kW]);
    for (const HalfStep<T>& step : steps)
      ops_.for_each_vector(step.vectors(), step.a.length, StartVectors<T>{step, drawn_sum_, step.slots});
    for (Index slot = 0; fixed_w_ && slot < steps[kW].slots; ++slot)
      upload_columns(ops_, fixed_w_->view(), steps[kW].a.from_slot(slot));
  }

  void add_penalties(std::vector<SlotFit>& fits) {
    const HalfStep<T>& step = steps_[kW];
    ops_.for_each_vector(step.vectors(), std::max(step.a.length, step.b.length), ScorePenalty<T>{step});
    std::vector<double> scores(step.vectors());
    ops_.download(scores.data(), step.scores, step.vectors());
    for (SlotFit& fit : fits) {
      const auto first = scores.begin() + fit.slot * step.rank;
      fit.misfit = scale_.with_term(fit.misfit,
                                    scale_.total_per_loss() * std::accumulate(first, first + step.rank, 0.0));
    }
    std::ranges::sort(fits, RanksHigher{});
  }

  Ops ops_;
  WaveMemory<Ops> memory_;
  HalfSteps<T>& steps_ = memory_.steps;
  Solver solver_;
  /// The factor that is extrapolated. Absent without momentum.
  std::optional<Side> leading_;
  double drawn_sum_;
  std::shared_ptr<const Matrix> fixed_w_;
  FitScale scale_;
  bool lifts_start_;
  bool has_outliers_;
  /// As in SlotImage.
  Index steps_taken_ = 0;
};

}  // namespace snmf::kernels
