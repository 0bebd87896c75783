// A SampleBlock, written once for every back end.
#pragma once

#include "kernels/solvers/lone_slot.hpp"

namespace snmf::kernels {

template <class DenseOps>
class SampleBlockOn final : public SampleBlock, LoneSlot<DenseOps> {
  using Slot = LoneSlot<DenseOps>;
  using Slot::h_step_, Slot::w_step_, Slot::is_least_squares_, Slot::ops;
  using typename Slot::OwnHeld, typename Slot::T;
  /// A CPU reads X from the host's memory, where the host gathers samples itself.
  static constexpr bool kHoldsSamples = requires(DenseOps & dense) { dense.samples(); };

 public:
  template <class... DeviceArguments>
  SampleBlockOn(const Problem& problem, const ScaledData& data, DeviceArguments&... device)
      : Slot(problem, data, device...) {}

  BlockSums pass(const HeldMatrix& w, Index number, bool measures) override {
    OwnHeld::copy_into(ops(), w, w_step_.a);
    this->reset_state(h_step_, number == 0 ? 0 : kColdUpdates + number - 1);
    number == 0 ? start_codes() : improve_codes();
    BlockSums sums = sums_for_w();
    sums.code_penalties = this->penalties_of(h_step_);
    if (!measures) return sums;
    const SlotFit fit = ops().slot_fits(w_step_).front();
    sums.squared_error = fit.relative_error * fit.relative_error;
    sums.squared_misfit = fit.misfit * fit.misfit;
    return sums;
  }

  Matrix overlaps(const Matrix& directions) override { return this->wave_.data_product(kH, directions); }

  std::optional<std::vector<double>> squared_norms() override {
    if constexpr (kHoldsSamples) return ops().samples().squared_norms();
    return std::nullopt;
  }

  Held gathered([[maybe_unused]] const std::vector<Index>& columns,
                [[maybe_unused]] const std::vector<double>& scales) override {
    if constexpr (kHoldsSamples) return ops().samples().gathered(columns, scales);
    return nullptr;
  }

  void save_codes(std::uint8_t* bytes) override {
    for_each_part_of_codes([&](const Stack<T>& stack, std::vector<T>& columns, Index first, Index width) {
      ops().download(columns.data(), stack.data, std::ssize(columns));
      MatrixView(columns.data(), {stack.width, stack.length}, stack.stride, 1)
          .copy_to(reinterpret_cast<T*>(bytes) + first, width);
    });
  }

  void load_codes(const std::uint8_t* bytes) override {
    has_codes_ = true;
    for_each_part_of_codes([&](const Stack<T>& stack, std::vector<T>& columns, Index first, Index width) {
      MatrixView(reinterpret_cast<const T*>(bytes) + first, {stack.length, stack.width}, width, 1)
          .copy_to(columns.data(), stack.stride);
      ops().upload(stack.data, columns.data(), std::ssize(columns));
    });
  }

 private:
  // A sweep costs a small part of a product, unless it projects.
  static constexpr int kWarmSweeps = 8;
  static constexpr int kProjectingSweeps = 3;
  /// The multiplicative updates that codes get in their first pass, after least squares has started them.
  static constexpr Index kColdUpdates = 8;

  BlockSums sums_for_w() {
    const auto held = [&](const Stack<T>& stack) { return OwnHeld::copy_of(ops(), stack); };
    // The rule adds W's penalty, once.
    HalfStep<T> step = w_step_;
    step.scale = Scale::kFree;
    if (is_least_squares_) {
      plain_products(ops(), step);
      return {held(ops().filled(step).product), held(step.gram)};
    }
    gradient_parts(ops(), step);
    if (step.loss != Loss::kKl) return {.product = held(step.product), .rise = held(step.rise)};
    Matrix code_sums(1, step.rank);
    ops().for_each_vector(step.rank, step.b.length, SumPartner<T>{step});
    ops().download(code_sums.data(), step.scores, step.rank);
    for (Index k = 0; k < step.rank; ++k) code_sums(0, k) = static_cast<T>(code_sums(0, k));
    return {held(step.product),
            std::make_shared<HeldOnHost>(
                std::move(code_sums), sizeof(T) == sizeof(float) ? Precision::kFloat32 : Precision::kFloat64),
            step.missing_sums.data != nullptr ? held(step.missing_sums) : nullptr};
  }

  void improve_codes() {
    if (!is_least_squares_) return this->descend(h_step_, [&] { gradient_parts(ops(), h_step_); });
    plain_products(ops(), h_step_);
    coordinate_sweeps(ops(), h_step_, h_step_.ties_entries() ? kProjectingSweeps : kWarmSweeps);
  }

  void start_codes() {
    if (std::exchange(has_codes_, true)) this->fill(h_step_.a, 0);
    HalfStep<T> step = h_step_;
    step.b.penalty = {};
    if (!is_least_squares_) step.a.penalty = {};
    plain_products(ops(), step);
    sweep_until_still(step, 2 * kWarmSweeps, [&](int sweeps) { ops().sweep_free(step, sweeps); });
    if (step.ties_entries())
      sweep_until_still(step, kProjectingSweeps, [&](int sweeps) { ops().sweep_exactly(step, sweeps); });
    if (is_least_squares_) return;
    Matrix codes = fetched_columns(ops(), step.a);
    lift_small_entries(codes, kMostLift);
    upload_columns(ops(), codes.view(), step.a);
    if (step.ties_entries()) this->restore_constraints(h_step_);
    for (Index i = 0; i < kColdUpdates; ++i) improve_codes();
  }

  /// The more alike W's columns are, the more it takes. So the sweeps are doubled while that gains anything.
  template <class Sweep>
  void sweep_until_still(const HalfStep<T>& step, int first_sweeps, Sweep sweep) {
    constexpr int kMostSweeps = 1024;
    // A projecting sweep is slow, and the passes that follow would do as much.
    const double least_gain = first_sweeps < kWarmSweeps ? 1e-4 : 3e-6;
    const auto explained_squares = [&] { return measure_loss(ops(), step, w_step_), -this->total_score(); };
    sweep(first_sweeps);
    double explained = explained_squares();
    for (int done = first_sweeps; done < kMostSweeps; done *= 2) {
      sweep(done);
      const double before = std::exchange(explained, explained_squares());
      if (!(explained - before > least_gain * explained)) break;
    }
  }

  /// Calls f(a stack, room for it, its first place in a sample's entries, the number of those).
  template <class F>
  void for_each_part_of_codes(F f) {
    const Index rank = h_step_.rank;
    std::vector<T> columns(rank * h_step_.a.stride);
    f(h_step_.a, columns, 0, is_least_squares_ ? rank : 2 * rank);
    if (!is_least_squares_) f(h_step_.previous, columns, rank, 2 * rank);
  }

  bool has_codes_ = false;
};

}  // namespace snmf::kernels
