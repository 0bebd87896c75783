// A block of samples with its codes, written once for every back end. It is a wave of one slot whose W is
// given.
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
    w_step_.previous = {};
  }

  BlockSums pass(const Matrix& w, Index number, bool measures) override {
    upload_columns(ops(), w.view(), w_step_.a);
    BlockSums sums{Matrix(w.rows(), w.columns()), Matrix(w.columns(), is_least_squares_ ? w.columns() : 1)};
    if (is_least_squares_) {
      solve_codes(number == 0);
      ops().gram(w_step_);
      ops().data_product(w_step_);
      download_columns(ops(), w_step_.gram, sums.gram);
    } else {
      update_divergence_codes(number);
      ops().ratio_product(w_step_);
      ops().for_each_vector(w.columns(), w_step_.b.length, SumPartner<T>{w_step_});
      ops().download(sums.gram.data(), w_step_.scores, w.columns());
    }
    download_columns(ops(), w_step_.product, sums.product);
    if (!measures) return sums;
    const SlotFit fit = ops().slot_fits(w_step_).front();
    sums.squared_error = fit.relative_error * fit.relative_error;
    sums.squared_misfit = fit.misfit * fit.misfit;
    return sums;
  }

  Matrix overlaps(const Matrix& directions) override { return wave_.data_product(kH, directions); }

  Matrix updated_w(const Matrix& w, const BlockSums& sums) override {
    set_steps(w_step_, 0);
    upload_columns(ops(), w.view(), w_step_.a);
    upload_columns(ops(), sums.product.view(), w_step_.product);
    if (is_least_squares_) {
      upload_columns(ops(), sums.gram.view(), w_step_.gram);
      coordinate_sweeps(ops(), w_step_, kSweepsOfW);
    } else {
      upload_columns(ops(), sums.gram.view().transposed(), w_step_.b);
      ops().for_each_vector(w.columns(), w.rows(), DivergenceUpdate<T>{w_step_});
    }
    Matrix result(w.rows(), w.columns());
    download_columns(ops(), w_step_.a, result);
    return result;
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
  // A sweep costs a small part of a product. Codes that start from nothing need many.
  static constexpr int kLeastColdSweeps = 16;
  static constexpr int kMostColdSweeps = 1024;
  static constexpr int kWarmSweeps = 8;
  static constexpr int kSweepsOfW = 6;
  /// Under KL, the updates that codes get in their first pass, after least squares has started them.
  static constexpr Index kColdUpdates = 8;

  auto& ops() { return wave_.ops(); }

  void solve_codes(bool is_cold) {
    ops().gram(h_step_);
    ops().data_product(h_step_);
    ops().sweep_free(h_step_, is_cold ? kLeastColdSweeps : kWarmSweeps);
    // The more alike W's columns are, the more it takes. So the sweeps are doubled while that gains anything.
    constexpr double kLeastGain = 3e-6;
    double explained = is_cold ? explained_squares() : 0;
    for (int done = kLeastColdSweeps; is_cold && done < kMostColdSweeps; done *= 2) {
      ops().sweep_free(h_step_, done);
      const double before = std::exchange(explained, explained_squares());
      if (!(explained - before > kLeastGain * explained)) break;
    }
  }

  /// |X|^2 - |X - WH|^2.
  double explained_squares() {
    ops().gram(w_step_);
    ops().for_each_vector(h_step_.rank, h_step_.a.length, MeasureMomentumStep<T>{h_step_, w_step_.gram});
    std::vector<double> scores(h_step_.rank);
    ops().download(scores.data(), h_step_.scores, h_step_.rank);
    return -std::accumulate(scores.begin(), scores.end(), 0.0);
  }

  void update_divergence_codes(Index pass) {
    if (pass == 0) {
      solve_codes(true);
      Matrix codes(h_step_.a.length, h_step_.rank);
      download_columns(ops(), h_step_.a, codes);
      lift_small_entries(codes, kMostLift);
      upload_columns(ops(), codes.view(), h_step_.a);
    }
    set_steps(h_step_, pass == 0 ? 0 : kColdUpdates + pass - 1);
    for (Index i = 0; i < (pass == 0 ? kColdUpdates : 1); ++i) divergence_half_step(ops(), h_step_);
  }

  void set_steps(const HalfStep<T>& step, Index steps) {
    const std::vector states(step.rank, VectorState{.steps = static_cast<double>(steps)});
    ops().upload(step.a.states, states.data(), step.rank);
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
