// W between passes over blocks of samples, with the momentum that the general path would give it.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/losses/losses.hpp"
#include "kernels/math/momentum.hpp"
#include "kernels/math/penalty.hpp"

namespace snmf::kernels {

/// Checkpoints hold these fields by name.
struct Basis {
  Matrix w;
  Matrix previous;
  /// W when the codes were begun. A column that dies is given back from it.
  Matrix first;
  /// As in SlotState. Under other losses the streak counts the steps since the loss last rose.
  double loss = kLossBeforeAnyStep;
  double streak = 0;

  static Basis from(Matrix start, double streak, const Problem& problem) {
    const Matrix units = with_unit_vectors({start, {}})[kW];
    for (Index k = problem.fixed_w; keeps_unit_size(problem) && k < start.columns(); ++k) {
      std::copy_n(units.column(k), units.rows(), start.column(k));
      if (squares_of(start, k) == 0) start(k % start.rows(), k) = 1;
    }
    return {start, start, start, kLossBeforeAnyStep, streak};
  }

  /// The W for which the next pass solves the codes.
  [[nodiscard]] Matrix trial(const Problem& problem, const ModelTerms& terms) const {
    constexpr double kLeastSquaredNorm = 1e-8;
    const double least = std::min(kDormantNorm<float>, terms.least_factor_entry);
    const double weight = problem.momentum ? momentum_weight(streak) : 0;
    Matrix result = w;
    for (Index k = problem.fixed_w; k < w.columns(); ++k) {
      std::transform(
          w.column(k), w.column(k + 1), previous.column(k), result.column(k), [&](double now, double before) {
            return is_least_squares(problem.loss)
                       ? std::max(0.0, now + (now - before) * weight)
                       : extrapolated(std::max(least, now), std::max(least, before), nesterov_weight(streak));
          });
      if (keeps_unit_size(problem) && squares_of(result, k) < kLeastSquaredNorm)
        std::copy_n(first.column(k), first.rows(), result.column(k));
    }
    return result;
  }

  static PenaltyTerms<> penalty_of(const Matrix& factor, Index k, Penalty penalty) {
    return PenaltyTerms<>::of(penalty, std::reduce(factor.column(k), factor.column(k + 1)),
                              squares_of(factor, k));
  }

  /// For penalties on both factors. The codes follow in the next pass.
  void balance(Penalty on_w, const Matrix& code_penalties, Index fixed_w) {
    for (Index k = fixed_w; k < code_penalties.rows(); ++k) {
      const double shift =
          least_penalty_shift(penalty_of(w, k, on_w), {code_penalties(k, 0), code_penalties(k, 1)});
      for (Matrix* const factor : {&w, &previous})
        std::for_each(factor->column(k), factor->column(k + 1), [&](double& entry) { entry *= shift; });
    }
  }

  /// Keeps the next W unless momentum has raised the loss, which only least squares needs.
  bool take(const Matrix& next, double next_loss, const Problem& problem) {
    previous = w;
    if (!problem.momentum) {
      ++streak, loss = next_loss;
    } else if (!(problem.precision == Precision::kFloat32
                     ? accepts_momentum_step<float>
                     : accepts_momentum_step<double>)(next_loss, loss, streak)) {
      return false;
    }
    w = next;
    return true;
  }

 private:
  /// Otherwise a penalty on W sets its size, and may rightly make a column zero.
  static bool keeps_unit_size(const Problem& problem) {
    return problem.scale == Scale::kFree || problem.scale == Scale::kUnitW;
  }
  static double squares_of(const Matrix& factor, Index k) {
    return std::inner_product(factor.column(k), factor.column(k + 1), factor.column(k), 0.0);
  }
};

}  // namespace snmf::kernels
