// W between passes over blocks of samples, with the momentum that the general path would give it.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/losses/losses.hpp"
#include "kernels/math/momentum.hpp"

namespace snmf::kernels {

/// Checkpoints hold these fields by name.
struct Basis {
  Matrix w;
  Matrix previous;
  /// W when the codes were begun, with unit columns. A column that dies is given back from it.
  Matrix first;
  /// As in SlotState. Under KL the streak counts the steps since the loss last rose.
  double loss = kLossBeforeAnyStep;
  double streak = 0;

  static Basis from(Matrix start, double streak) {
    start = with_unit_vectors({std::move(start), {}})[kW];
    for (Index k = 0; k < start.columns(); ++k) {
      if (std::all_of(start.column(k), start.column(k + 1), [](double entry) { return entry == 0; }))
        start(k % start.rows(), k) = 1;
    }
    return {start, start, start, kLossBeforeAnyStep, streak};
  }

  /// The W for which the next pass solves the codes.
  [[nodiscard]] Matrix trial(const Problem& problem) const {
    constexpr double kLeastSquaredNorm = 1e-8;
    constexpr double kFloor = kDormantNorm<float>;
    Matrix result(w.rows(), w.columns());
    const double weight = problem.momentum ? momentum_weight(streak) : 0;
    std::ranges::transform(w.values(), previous.values(), result.data(), [&](double now, double before) {
      return is_least_squares(problem.loss)
                 ? std::max(0.0, now + (now - before) * weight)
                 : extrapolated(std::max(kFloor, now), std::max(kFloor, before), nesterov_weight(streak));
    });
    for (Index k = 0; k < w.columns(); ++k) {
      if (std::inner_product(result.column(k), result.column(k + 1), result.column(k), 0.0) <
          kLeastSquaredNorm)
        std::copy_n(first.column(k), first.rows(), result.column(k));
    }
    return result;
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
};

}  // namespace snmf::kernels
