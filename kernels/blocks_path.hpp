// The blocks path's part of the back-end interface. W and the blocks' sums stay on the device, and the host
// only orders the steps.
#pragma once

#include <memory>
#include <optional>

#include "kernels/math/momentum.hpp"
#include "kernels/math/penalty.hpp"
#include "kernels/problem.hpp"

namespace snmf::kernels {

/// A matrix that lies on some device. Any other device takes it by way of the host.
class HeldMatrix {
 public:
  virtual ~HeldMatrix() = default;
  [[nodiscard]] virtual Matrix fetched() const = 0;
  /// The sum is rounded to the working precision, so it is the same wherever it is formed.
  virtual void add(const HeldMatrix& more) = 0;
};
using Held = std::shared_ptr<HeldMatrix>;

class HeldOnHost final : public HeldMatrix {
 public:
  explicit HeldOnHost(Matrix matrix, Precision precision = Precision::kFloat64)
      : matrix_(std::move(matrix)), precision_(precision) {}

  [[nodiscard]] Matrix fetched() const override { return matrix_; }
  void add(const HeldMatrix& more) override {
    std::ranges::transform(matrix_.values(), more.fetched().values(), matrix_.data(),
                           [&](double a, double b) {
                             return precision_ == Precision::kFloat32 ? static_cast<float>(a + b) : a + b;
                           });
  }

 private:
  Matrix matrix_;
  Precision precision_;
};

/// All that the update of W needs from some samples. The sums of several blocks add up.
struct BlockSums {
  /// The part of the gradient that falls: under least squares, X H' with the missing entries filled.
  Held product;
  /// H H' under least squares. Under KL, one row with the sum of each row of H. Otherwise null.
  Held gram = nullptr;
  /// The part that rises, under a loss that needs every entry. Under KL, what any missing entries take from
  /// it.
  Held rise = nullptr;
  /// If H has a penalty: a row for each component, with its L1 and its L2 term.
  Matrix code_penalties = {};
  /// If the pass measured them: the squares of the error and of the misfit without penalties, on the scale of
  /// the block's ScaledData.
  double squared_error = 0;
  double squared_misfit = 0;
  /// X's sum of squares, if the caller sets it.
  double data_squares = 0;
};
inline constexpr std::array kHeldSums{&BlockSums::product, &BlockSums::gram, &BlockSums::rise};

/// Some samples of X on a device, with their codes (their columns of H).
class SampleBlock {
 public:
  virtual ~SampleBlock() = default;
  /// Improves the codes for this W. Passes are numbered from 0, which starts the codes from nothing.
  virtual BlockSums pass(const HeldMatrix& w, Index number, bool measures) = 0;
  /// X' times a matrix of W's shape.
  virtual Matrix overlaps(const Matrix& directions) = 0;
  /// Each sample's sum of squares, if a card holds X whole.
  virtual std::optional<std::vector<double>> squared_norms() = 0;
  /// Only then: these samples, each times its scale, for ScaledData::held_x.
  virtual Held gathered(const std::vector<Index>& columns, const std::vector<double>& scales) = 0;
  /// Problem::code_bytes for each sample in turn, which begin with its code in the working precision.
  virtual void save_codes(std::uint8_t* bytes) = 0;
  virtual void load_codes(const std::uint8_t* bytes) = 0;
};

/// W between passes, with the momentum that the general path would give it. Checkpoints hold these fields by
/// name.
struct Basis {
  Matrix w;
  Matrix previous;
  /// W when the codes were begun. A column that dies is given back from it.
  Matrix first;
  /// As in SlotState. Under other losses the streak counts the steps since the loss last rose.
  double loss = kLossBeforeAnyStep;
  double streak = 0;

  /// Otherwise a penalty on W sets its size, and may rightly make a column zero.
  static bool keeps_unit_size(const Problem& problem) {
    return problem.scale == Scale::kFree || problem.scale == Scale::kUnitW;
  }

  static Basis from(Matrix start, double streak, const Problem& problem) {
    const Matrix units = with_unit_vectors({start, {}})[kW];
    for (Index k = problem.fixed_w; keeps_unit_size(problem) && k < start.columns(); ++k) {
      std::copy_n(units.column(k), units.rows(), start.column(k));
      if (*std::max_element(start.column(k), start.column(k + 1)) == 0) start(k % start.rows(), k) = 1;
    }
    return {start, start, start, kLossBeforeAnyStep, streak};
  }

  /// Of the next extrapolation.
  [[nodiscard]] double weight(const Problem& problem) const {
    if (!is_least_squares(problem.loss)) return nesterov_weight(streak);
    return problem.momentum ? momentum_weight(streak) : 0;
  }

  /// Whether to keep the next W: unless momentum has raised the loss, which only least squares needs.
  bool accepts(double next_loss, const Problem& problem) {
    if (!problem.momentum) return ++streak, loss = next_loss, true;
    return (problem.precision == Precision::kFloat32
                ? accepts_momentum_step<float>
                : accepts_momentum_step<double>)(next_loss, loss, streak);
  }
};

/// A Basis's matrices on a device. Its *current* W is first a trial, and then that trial's update.
class BasisUpdater {
 public:
  virtual ~BasisUpdater() = default;
  virtual void load(const Basis& basis) = 0;
  virtual void save(Basis& basis) = 0;
  /// Extrapolates W, for the next pass to solve its codes.
  virtual Held trial(double weight) = 0;
  virtual void update(const BlockSums& sums) = 0;
  virtual Matrix current() = 0;
  /// The current W's, as in BlockSums::code_penalties.
  virtual Matrix penalties() = 0;
  /// After an update under least squares: |X - WH|^2 - |X|^2, and twice W's penalty.
  virtual double loss_by_sums() = 0;
  /// Goes on from the update or without it, with each column times its shift.
  virtual void take(bool is_kept, const std::vector<double>& shifts) = 0;
};

}  // namespace snmf::kernels
