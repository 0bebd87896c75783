// A block of samples with its codes, written once for every back end. It is a wave of one slot, with the
// wave's own half-steps, but W's is cut in two: each block forms the sums, and one applies the rule to them.
#pragma once

#include "kernels/solvers/wave.hpp"

namespace snmf::kernels {

template <class DenseOps>
class SampleBlockOn final : public SampleBlock {
  using T = typename DenseOps::Number;

 public:
  template <class... DeviceArguments>
  SampleBlockOn(const Problem& problem, const ScaledData& data, DeviceArguments&... device)
      : wave_(problem, data, 1, device...),
        is_least_squares_(is_least_squares(problem.loss)),
        w_step_(wave_.only_slot(kW)),
        h_step_(wave_.only_slot(kH)) {
    // The caller extrapolates W.
    w_step_.remembers_previous = false;
    if (!w_step_.ties_entries()) w_step_.previous = {};
  }

  BlockSums pass(const Matrix& w, Index number, bool measures) override {
    upload_columns(ops(), w.view(), w_step_.a);
    reset_state(h_step_, number == 0 ? 0 : kColdUpdates + number - 1);
    number == 0 ? start_codes() : improve_codes();
    BlockSums sums = sums_for_w();
    if (h_step_.a.penalty.is_set()) sums.code_penalties = code_penalties();
    if (!measures) return sums;
    const SlotFit fit = ops().slot_fits(w_step_).front();
    sums.squared_error = fit.relative_error * fit.relative_error;
    sums.squared_misfit = fit.misfit * fit.misfit;
    return sums;
  }

  Matrix overlaps(const Matrix& directions) override { return wave_.data_product(kH, directions); }

  Matrix updated_w(const Matrix& w, const BlockSums& sums) override {
    HalfStep<T> step = w_step_;
    reset_state(step, 0);
    upload_columns(ops(), w.view(), step.a);
    if (is_least_squares_) {
      upload_columns(ops(), sums.product.view(), step.product);
      upload_columns(ops(), sums.gram.view(), step.gram);
      add_penalty(ops(), step, step.product);
      coordinate_sweeps(ops(), step, kSweepsOfW);
      return fetched(step.a);
    }
    const bool is_kl = step.loss == Loss::kKl;
    const auto room = ops().template allocate<T>(step.a.slot_stride);
    if (is_kl) upload_columns(ops(), sums.gram.view().transposed(), step.b);
    if (is_kl && sums.rise.rows() > 0) (step.missing_sums = step.product).data = room.get();
    descend(step, [&] {
      upload_columns(ops(), sums.product.view(), step.product);
      if (sums.rise.rows() > 0)
        upload_columns(ops(), sums.rise.view(), is_kl ? step.missing_sums : step.rise);
    });
    return fetched(step.a);
  }

  Matrix feasible_w(const Matrix& w) override {
    reset_state(w_step_, 0);
    upload_columns(ops(), w.view(), w_step_.a);
    restore_constraints(w_step_);
    return fetched(w_step_.a);
  }

  void save_codes(std::uint8_t* bytes) override {
    for_each_part_of_codes([&](const Stack<T>& stack, std::vector<T>& columns, Index first, Index width) {
      ops().download(columns.data(), stack.data, std::ssize(columns));
      MatrixView(columns.data(), {stack.width, stack.length}, stack.stride, 1)
          .copy_to(reinterpret_cast<T*>(bytes) + first, width);
    });
  }

  void load_codes(const std::uint8_t* bytes) override {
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
  static constexpr int kSweepsOfW = 6;
  /// The multiplicative updates that codes get in their first pass, after least squares has started them.
  static constexpr Index kColdUpdates = 8;

  auto& ops() { return wave_.ops(); }

  Matrix fetched(const Stack<T>& stack) {
    Matrix matrix(stack.length, stack.width);
    download_columns(ops(), stack, matrix);
    return matrix;
  }

  double total_score(Index first = 0) {
    const std::vector<double> scores = downloaded(ops(), h_step_.scores, h_step_.rank);
    return std::accumulate(scores.begin() + first, scores.end(), 0.0);
  }

  /// Only the codes last from pass to pass, so a block that is opened again gives the same bits.
  void reset_state(const HalfStep<T>& step, Index steps) {
    const std::vector states(step.rank, VectorState{.steps = static_cast<double>(steps)});
    const SlotState slot = fresh_state(0, step.rank);
    ops().upload(step.a.states, states.data(), step.rank);
    ops().upload(step.slot_states, &slot, 1);
  }

  BlockSums sums_for_w() {
    // The rule adds W's penalty, once.
    HalfStep<T> step = w_step_;
    step.scale = Scale::kFree;
    if (is_least_squares_) {
      plain_products(ops(), step);
      return {fetched(ops().filled(step).product), fetched(step.gram)};
    }
    gradient_parts(ops(), step);
    if (step.loss != Loss::kKl) return {.product = fetched(step.product), .rise = fetched(step.rise)};
    BlockSums sums{fetched(step.product), Matrix(step.rank, 1)};
    ops().for_each_vector(step.rank, step.b.length, SumPartner<T>{step});
    ops().download(sums.gram.data(), step.scores, step.rank);
    if (step.missing_sums.data != nullptr) sums.rise = fetched(step.missing_sums);
    return sums;
  }

  Matrix code_penalties() {
    Matrix terms(h_step_.rank, 2);
    HalfStep<T> step = h_step_;
    step.b.penalty = {};
    for (const Index term : {0, 1}) {
      step.a.penalty = term == 0 ? Penalty{h_step_.a.penalty.l1, 0} : Penalty{0, h_step_.a.penalty.l2};
      ops().for_each_vector(step.rank, larger(step.a.length, step.b.length), ScorePenalty<T>{step});
      ops().download(terms.column(term), step.scores, step.rank);
    }
    return terms;
  }

  void improve_codes() {
    if (!is_least_squares_) return descend(h_step_, [&] { gradient_parts(ops(), h_step_); });
    plain_products(ops(), h_step_);
    coordinate_sweeps(ops(), h_step_, h_step_.ties_entries() ? kProjectingSweeps : kWarmSweeps);
  }

  void start_codes() {
    HalfStep<T> step = h_step_;
    step.b.penalty = {};
    if (!is_least_squares_) step.a.penalty = {};
    plain_products(ops(), step);
    sweep_until_still(step, 2 * kWarmSweeps, [&](int sweeps) { ops().sweep_free(step, sweeps); });
    if (step.ties_entries())
      sweep_until_still(step, kProjectingSweeps, [&](int sweeps) { ops().sweep_exactly(step, sweeps); });
    if (is_least_squares_) return;
    Matrix codes = fetched(step.a);
    lift_small_entries(codes, kMostLift);
    upload_columns(ops(), codes.view(), step.a);
    if (step.ties_entries()) restore_constraints(h_step_);
    for (Index i = 0; i < kColdUpdates; ++i) improve_codes();
  }

  /// The more alike W's columns are, the more it takes. So the sweeps are doubled while that gains anything.
  template <class Sweep>
  void sweep_until_still(const HalfStep<T>& step, int first_sweeps, Sweep sweep) {
    constexpr int kMostSweeps = 1024;
    // A projecting sweep is slow, and the passes that follow would do as much.
    const double least_gain = first_sweeps < kWarmSweeps ? 1e-4 : 3e-6;
    const auto explained_squares = [&] { return measure_loss(ops(), step, w_step_), -total_score(); };
    sweep(first_sweeps);
    double explained = explained_squares();
    for (int done = first_sweeps; done < kMostSweeps; done *= 2) {
      sweep(done);
      const double before = std::exchange(explained, explained_squares());
      if (!(explained - before > least_gain * explained)) break;
    }
  }

  /// An update that a constraint ties may be undone. It is then tried again, with a shorter step.
  template <class FormSums>
  void descend(const HalfStep<T>& step, FormSums form_sums) {
    constexpr int kMostTrials = 8;
    for (int trial = 0; trial < kMostTrials; ++trial) {
      multiplicative_step(ops(), step, form_sums);
      if (!step.ties_entries() || !(total_score(step.a.side == kW ? step.fixed_w : 0) > 0)) break;
    }
  }

  /// An update at a gradient of 0 does only that.
  void restore_constraints(const HalfStep<T>& step) {
    constexpr double kOne = 1;
    for (const Stack<T>& part : {step.product, step.rise})
      upload_columns(ops(), MatrixView(&kOne, {step.a.length, step.rank}, 0, 0), part);
    ops().for_each_vector(step.rank, step.a.length, ConstrainedUpdate<T>{step});
  }

  /// Calls f(a stack, room for it, its first place in a sample's entries, the number of those).
  template <class F>
  void for_each_part_of_codes(F f) {
    const Index rank = h_step_.rank;
    std::vector<T> columns(rank * h_step_.a.stride);
    f(h_step_.a, columns, 0, is_least_squares_ ? rank : 2 * rank);
    if (!is_least_squares_) f(h_step_.previous, columns, rank, 2 * rank);
  }

  Wave<DenseOps> wave_;
  bool is_least_squares_;
  HalfStep<T> w_step_;
  HalfStep<T> h_step_;
};

}  // namespace snmf::kernels
