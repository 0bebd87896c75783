// A wave of restarts, written once for every back end.
//
// `Ops` holds X and provides these operations (P and G are defined by HalfStep in batch.hpp):
//   allocate, upload, download, copy     zeroed device memory, and moves to, from and within it
//   download_later, wait                 a download that is complete only after the wait
//   for_each_vector(count, length, task) runs task(team, index)
//   in_groups(step, f)                   calls f on parts of the wave, perhaps concurrently
//   data_product, gram, times_gram       P, G, and work = some columns of a Stack times G
//   ratio_product                        P under KL, without ever holding WH
//   slope_products                       P and `rise` under a loss that needs every entry
//   sweep_free                           sweep_free_rows over all rows
//   may_be_searching(step)               false only if every line search is known to be over
//   repeat(count, slots, f)              calls f, or replays it, and waits for the end
//   slot_fits(step)                      each slot's fit, from its residual and the dead flags in `scores`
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
#include "kernels/solvers/transfer.hpp"

namespace snmf::kernels {

/// Columns that one slot needs in each scratch stack.
struct ScratchWidths {
  Index work;
  Index search;

  ScratchWidths(const Problem& problem, Index panel_width)
      : work(problem.solver == Solver::kHoyer ? problem.rank : std::min(problem.rank, panel_width)),
        search(problem.solver == Solver::kHoyer ? problem.rank : 0) {}
};

template <class DenseOps>
class Wave final : public Run {
  using Ops = WithMissing<DenseOrSparse<DenseOps>>;
  using T = typename Ops::Number;
  template <class U>
  using Buffer = typename Ops::template Buffer<U>;

 public:
  static double fixed_bytes(const Problem& problem) { return Ops::fixed_bytes(problem); }
  static double slot_bytes(const Problem& problem) {
    const ScratchWidths widths(problem, Ops::kPanelWidth);
    const auto rank = static_cast<double>(problem.rank);
    const auto w_stride = static_cast<double>(padded_stride<T>(problem.length(kW)));
    const auto h_stride = static_cast<double>(padded_stride<T>(problem.length(kH)));
    const auto scratch_columns = static_cast<double>(problem.rank + widths.work + 2 * widths.search +
                                                     (problem.missing > 0 ? problem.rank : 0) +
                                                     (needs_rise(problem) ? problem.rank : 0));
    const double entries =
        ((w_stride + h_stride) * (problem.solver == Solver::kExtrapolated || problem.momentum ? 2 : 1) +
         2 * rank) *
            rank +
        std::max(w_stride, h_stride) * scratch_columns;
    return entries * sizeof(T) + rank * (2 * sizeof(VectorState) + sizeof(double)) + sizeof(SlotState) +
           Ops::slot_bytes(problem);
  }

  template <class... DeviceArguments>
  Wave(const Problem& problem, const ScaledData& data, Index slots, DeviceArguments&... device)
      : ops_(problem, data, slots, device...),
        solver_(problem.solver),
        extrapolated_(problem.momentum ? std::optional(problem.extrapolated_side()) : std::nullopt),
        drawn_sum_(drawn_sum(data.full_sum(), problem.rank)),
        fixed_w_(problem.fixed_w > 0 ? data.terms.fixed_w : nullptr),
        scale_(data.fit_scale(problem.loss)),
        lifts_start_(!is_least_squares(problem.loss) && (problem.has_sparseness() || scale_.degree() < 0)) {
    const Index rank = problem.rank;
    const ScratchWidths widths(problem, Ops::kPanelWidth);
    const Index longest = padded_stride<T>(std::max(problem.shape.rows, problem.shape.columns));
    const auto entries = [&](Index per_slot) {
      return entries_.emplace_back(ops_.template allocate<T>(per_slot * slots)).get();
    };

    T* const product = entries(longest * rank);
    T* const work = entries(longest * widths.work);
    T* const trial = entries(longest * widths.search);
    T* const move = entries(longest * widths.search);
    T* const missing_sums = data.missing_entries ? entries(longest * rank) : nullptr;
    T* const rise = needs_rise(problem) ? entries(longest * rank) : nullptr;
    slot_states_ = ops_.template allocate<SlotState>(slots);
    vector_states_ = ops_.template allocate<VectorState>(2 * slots * rank);
    scores_ = ops_.template allocate<double>(slots * rank);
    unit_l1_ = ops_.template allocate<double>(2 * rank);

    for (const Side side : {kW, kH}) {
      const Index length = problem.length(side);
      const Index stride = padded_stride<T>(length);
      const auto stack = [&](T* values, Index width) {
        return Stack<T>{values, length, stride, width, stride * width};
      };
      HalfStep<T>& step = steps_[side];
      step.rank = rank;
      step.seed = problem.seed;
      step.instance = problem.instance;
      step.slot_states = slot_states_.get();
      step.scores = scores_.get();
      step.loss = problem.loss;
      step.scale = problem.scale;
      step.fixed_w = problem.fixed_w;
      step.update_power = scale_.update_power();
      step.a = {stack(entries(stride * rank), rank), side,
                upload_unit_l1(ops_, problem, side, unit_l1_.get()),
                vector_states_.get() + side * slots * rank, data.terms.penalties[side]};
      steps_[1 - side].b = step.a;
      step.gram = {entries(rank * rank), rank, rank, rank, rank * rank};
      step.product = stack(product, rank);
      step.work = stack(work, widths.work);
      step.trial = stack(trial, widths.search);
      step.move = stack(move, widths.search);
      step.missing_sums = stack(missing_sums, rank);
      step.rise = stack(rise, rank);
      if (solver_ == Solver::kExtrapolated || extrapolated_)
        step.previous = stack(entries(stride * rank), rank);
    }
  }

  void start(std::span<const Index> restarts, std::span<const Factors> given) override {
    std::vector<SlotState> states(restarts.size());
    std::ranges::transform(restarts, states.begin(), [&](Index restart) { return fresh_state(restart); });
    ops_.upload(slot_states_.get(), states.data(), std::ssize(states));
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
    const Index rank = steps_[kW].rank;
    std::vector<VectorState> vectors(rank);
    for (Index slot = 0; slot < std::ssize(images); ++slot) {
      const SlotImage& image = images[slot];
      const bool is_fresh = image.solver_state.empty();
      auto next = image.solver_state.begin();
      SlotState state = fresh_state(image.restart);
      if (!is_fresh) state = {image.restart, {*next++, *next++}, false, false, *next++, *next++};
      ops_.upload(slot_states_.get() + slot, &state, 1);
      for (HalfStep<T>& step : steps_) {
        step.slots = slot + 1;
        for (VectorState& vector : vectors) {
          vector =
              is_fresh ? VectorState{} : VectorState{*next++, static_cast<std::uint64_t>(*next++), *next++};
        }
        ops_.upload(step.a.states + slot * rank, vectors.data(), rank);
        upload_columns(ops_, image.factors[step.a.side].view(), step.a.from_slot(slot));
        if (remembers(step) && !is_fresh)
          upload_columns(ops_, image.previous[step.a.side].view(), step.previous.from_slot(slot));
      }
    }
  }

  void advance(Index iterations) override {
    ops_.repeat(iterations, steps_[kW].slots, [&] {
      if (extrapolated_) return momentum_iteration(ops_, steps_[*extrapolated_], steps_[1 - *extrapolated_]);
      for (const Side side : {kH, kW}) {
        if (steps_[side].keeps_vector(steps_[side].rank - 1)) continue;
        if (solver_ == Solver::kHoyer) {
          hoyer_half_step(ops_, steps_[side]);
        } else if (solver_ == Solver::kCoordinate) {
          coordinate_half_step(ops_, steps_[side],
                               sweeps_per_product(steps_[side].rank, steps_[side].b.length));
        } else {
          divergence_half_step(ops_, steps_[side]);
        }
      }
    });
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

  SlotImage snapshot(Index slot) override {
    SlotState state{};
    ops_.download(&state, slot_states_.get() + slot, 1);
    SlotImage image{
        state.restart, factors(slot), {state.step[kW], state.step[kH], state.loss, state.streak}, {}};
    std::vector<VectorState> vectors(steps_[kW].rank);

    for (const HalfStep<T>& step : steps_) {
      if (remembers(step)) {
        image.previous[step.a.side] = Matrix(step.a.length, step.rank);
        download_columns(ops_, step.previous.from_slot(slot), image.previous[step.a.side]);
      }
      ops_.download(vectors.data(), step.a.states + slot * step.rank, step.rank);
      for (const VectorState& vector : vectors) {
        image.solver_state.insert(image.solver_state.end(),
                                  {vector.threshold, static_cast<double>(vector.revivals), vector.steps});
      }
    }
    return image;
  }

  /// Moves the last restart into each freed slot, so that the batched products skip finished restarts.
  void retire(std::vector<Index> slots) override {
    std::ranges::sort(slots, std::greater{});
    for (const Index freed : slots) {
      const Index last = steps_[kW].slots - 1;
      const auto move_last = [&](auto* values, Index per_slot) {
        if (freed != last) ops_.copy(values + freed * per_slot, values + last * per_slot, per_slot);
      };
      move_last(slot_states_.get(), 1);
      for (HalfStep<T>& step : steps_) {
        move_last(step.a.data, step.a.slot_stride);
        move_last(step.a.states, step.rank);
        if (remembers(step)) move_last(step.previous.data, step.previous.slot_stride);
        step.slots = last;
      }
    }
  }

  // For a caller that takes the steps itself.
  Ops& ops() { return ops_; }
  [[nodiscard]] HalfStep<T> only_slot(Side side) const { return steps_[side].part(0, 1); }

 private:
  static bool needs_rise(const Problem& problem) {
    return needs_every_entry(problem.loss) ||
           (!is_least_squares(problem.loss) && (problem.has_sparseness() || problem.scale != Scale::kFree));
  }

  /// A random start first gets some plain least-squares iterations in three cases. An L1 penalty would make
  /// most of its components zero at once. A multiplicative update cannot move a sparse vector's support. And
  /// at a negative beta, the loss is flat wherever the fit is far too high.
  void suit_start_to_model(Index given) {
    constexpr int kPlainIterations = 24;
    const Index drawn = steps_[kW].slots - given;
    const bool is_penalised = steps_[kW].scale != Scale::kFree;
    const bool begins_plainly =
        drawn > 0 && (lifts_start_ || (is_penalised && solver_ == Solver::kCoordinate));
    for (int half = 0; begins_plainly && half < 2 * kPlainIterations; ++half) {
      HalfStep<T> plain = steps_[half % 2 == 0 ? kH : kW].part(given, drawn);
      plain.scale = Scale::kFree;
      coordinate_half_step(ops_, plain, sweeps_per_product(plain.rank, plain.b.length));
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

  [[nodiscard]] SlotState fresh_state(Index restart) const {
    const double step = safe_step(steps_[kW].rank);
    // The streak starts at -1, since the first step from a random start is not worth extrapolating.
    return {restart, {step, step}, false, false, kInfinity, -1};
  }

  /// Whether this factor's previous iterate must be kept between iterations.
  [[nodiscard]] bool remembers(const HalfStep<T>& step) const {
    return solver_ == Solver::kExtrapolated || extrapolated_ == step.a.side;
  }

  Ops ops_;
  Solver solver_;
  /// The factor that is extrapolated. Absent without momentum.
  std::optional<Side> extrapolated_;
  double drawn_sum_;
  std::shared_ptr<const Matrix> fixed_w_;
  FitScale scale_;
  bool lifts_start_;
  std::vector<Buffer<T>> entries_;
  Buffer<SlotState> slot_states_;
  Buffer<VectorState> vector_states_;
  Buffer<double> scores_;
  Buffer<double> unit_l1_;
  /// By the Side that they update.
  std::array<HalfStep<T>, 2> steps_;
};

}  // namespace snmf::kernels
