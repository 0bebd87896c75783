// The rules of momentum, which both paths follow. solvers/momentum.hpp describes an iteration.
#pragma once

#include "kernels/math/updates.hpp"

namespace snmf::kernels {

/// Momentum helps only when each subproblem is solved accurately, so a factor gets extra sweeps when they are
/// cheap compared with the product P.
SNMF_HOST_AND_DEVICE int sweeps_with_momentum(Index rank, Index b_length, bool is_constrained) {
  const Index affordable = b_length / (rank * (is_constrained ? 16 : 4));
  return larger(sweeps_per_product(rank, b_length),
                static_cast<int>(smaller<Index>(affordable, is_constrained ? 3 : 8)));
}

SNMF_HOST_AND_DEVICE int sweeps_for(Index rank, Index b_length, bool is_constrained, bool has_momentum) {
  return has_momentum ? sweeps_with_momentum(rank, b_length, is_constrained)
                      : sweeps_per_product(rank, b_length);
}

/// Nesterov's weight, but growing more slowly and capped below 1, since the subproblems are solved inexactly.
template <class V>
SNMF_HOST_AND_DEVICE V momentum_weight(V streak) {
  return streak > 0 ? smaller(filled<V>(0.9), streak / (streak + 15)) : V{};
}

/// An entry, moved further along its last change.
template <class V, class Weight>
SNMF_MATH V with_momentum(V current, V before, Weight weight) {
  return positive_part(current + (current - before) * weight);
}

/// The loss is found as a difference from |X|^2, so changes below this cannot be told from rounding.
template <class T, class V>
SNMF_MATH V rounding_of_loss(V loss) {
  return larger(-loss, loss) * static_cast<T>(2 * kEpsilon<T>);
}

/// Whether to keep an iteration that ended at this loss. Updates the loss of the last one kept, and the
/// streak.
template <class T, class V = double>
SNMF_MATH decltype(V{} < V{}) accepts_momentum_step(V loss, V& kept_loss, V& streak) {
  // Without extrapolation, the iteration cannot have raised the loss.
  const auto is_accepted = streak <= 0 || loss <= kept_loss;
  // A decrease within rounding error cannot show whether extrapolation helps, so momentum is reset.
  const V grown = kept_loss - loss > rounding_of_loss<T>(loss) ? streak + 1 : V{};
  streak = is_accepted ? grown : in_each_lane(streak / 2, [](auto half) { return std::floor(half); });
  kept_loss = is_accepted ? loss : kept_loss;
  return is_accepted;
}

/// Whether a lagged sweep has raised the loss, with no momentum to blame.
template <class T>
SNMF_MATH bool has_lag_failed(double loss, double kept_loss, double streak) {
  return streak <= 0 && !(loss <= kept_loss + rounding_of_loss<T>(loss));
}

/// Whether the fit is so close that rounding could hide a rise of a hundredth in the squared error.
template <class T>
SNMF_MATH bool hides_a_rise(double loss, double data_squares) {
  return loss + data_squares < 100 * rounding_of_loss<T>(loss);
}

/// How many iterations get exact sweeps: at the start, and after a lagged one has failed.
inline constexpr int kExactAtFirst = 2;
inline constexpr int kExactAfterFailure = 4;

/// The loss and the streak of a restart that has not yet taken a step. Its first change does not count.
inline constexpr double kLossBeforeAnyStep = DBL_MAX;
inline constexpr double kStreakBeforeAnyStep = -1;

}  // namespace snmf::kernels
