// The solvers' update rules, entry by entry. V is a number or a SIMD pack of T.
// A is the factor being updated, B the fixed one, G = B'B the Gram matrix, and P = X B (X'B when A is H').
#pragma once

#include "kernels/math/logarithm.hpp"
#include "kernels/math/projection.hpp"

namespace snmf::kernels {

/// The minimiser over column k before any constraint:  a_k + descent / G_kk,  with descent = P_k - A G_k.
template <class V, class Scale>
SNMF_MATH V coordinate_target(V current, V descent, Scale inverse_curvature) {
  return current + descent * inverse_curvature;
}

/// A sweep costs about rank / (B's length) times as much as P, so a second is nearly free on large data.
SNMF_HOST_AND_DEVICE int sweeps_per_product(Index rank, Index partner_length) {
  return partner_length >= 4 * rank ? 2 : 1;
}

/// A coordinate step does not depend on how a component's scale is split, so B's norms need only be kept
/// within this factor of 1, against overflow.
constexpr double kNormSlack = 1024;

/// Whether a norm is so, from its square.
template <class T, class V>
SNMF_MATH auto is_in_norm_range(V square) {
  constexpr auto kMostSquare = static_cast<T>(kNormSlack * kNormSlack);
  return square < kMostSquare && square > 1 / kMostSquare;
}

/// Lee and Seung's  a P / (A G).
/// The floor keeps an entry from locking at zero or turning subnormal. As G_kk = 1, A G >= A. P is negative
/// only for signed data, and the entry is then best at zero.
template <class T, class V>
SNMF_MATH V multiplicative_update(V current, V product, V fitted) {
  const V floor = V{} + static_cast<T>(kDormantNorm<T>);
  return larger(floor, current) * positive_part(product) / larger(floor, fitted);
}

/// a (fall / rise)^exponent.
template <class T, class V>
SNMF_MATH V stepped(V current, V fall, V rise, T exponent) {
  if (exponent == 1) return current * fall / rise;
  return current * power<T>(larger(V{} + static_cast<T>(kDormantNorm<T>), fall / rise), exponent);
}

/// `rise` for an update in which an L2 penalty's slope, `bending`, is a part of it. That part grows with the
/// entry, so dividing by `rise` itself would overshoot, and could swing between two points for ever. With
/// this, t = fall / result solves  (rise - bending) t + bending t^2 = fall.
template <class V>
SNMF_MATH V rise_under_l2(V fall, V rise, V bending) {
  const V share = bending / rise;
  const V rest = 1 - share;
  return rise * (rest + square_root(rest * rest + 4 * share * (fall / rise))) / 2;
}

SNMF_HOST_AND_DEVICE double nesterov_weight(double steps) { return steps / (steps + 3); }

/// Extrapolates a multiplicative update. An entry that rose is raised further (Hien, Leplat and Gillis). One
/// that fell slightly is lowered by the same rule on its reciprocal, which nearly halves the iterations again
/// on dense data. A steep fall is not extrapolated: on counts, that locks entries at zero too early.
template <class T, class V>
SNMF_HOST_AND_DEVICE V extrapolated(V current, V previous, T weight) {
  constexpr auto kGentle = static_cast<T>(0.85);
  const V change = (current - previous) * weight;
  const V fallen = current > previous * kGentle ? current * (current / (current - change)) : current;
  return change > 0 ? current + change : fallen;
}

/// An unfinished line search resumes in the next iteration, with its factor unchanged. A fixed count lets a
/// GPU run without asking the host, and with a step that grows by 1.2 even three trials are rarely needed.
constexpr int kTrialsPerIteration = 4;

/// B has unit vectors, so G's eigenvalues are at most the rank, and this step always descends.
SNMF_HOST_AND_DEVICE double safe_step(Index rank) { return 1 / static_cast<double>(rank); }

/// The loss changes by <D, gradient + D G / 2> for a move D. Unlike a difference of two losses, this does
/// not cancel when the fit is nearly exact.
template <class V>
SNMF_MATH V loss_change(V move, V gradient, V move_times_gram) {
  return move * (gradient + move_times_gram / 2);
}

constexpr double kStepGrowth = 1.2;

/// Hoyer's line search grows the step if the loss fell, and halves it if not.
template <class T, class V, class Mask>
SNMF_MATH V next_step(V step, Mask has_fallen, Index rank) {
  return has_fallen ? step * static_cast<T>(kStepGrowth)
                    : larger(step / 2, V{} + static_cast<T>(safe_step(rank)));
}

/// A constrained multiplicative update adapts its step in the same way. safe_step stands for a whole one.
SNMF_MATH double next_constrained_step(double step, bool has_fallen, Index rank) {
  constexpr double kLeastShare = 1.0 / 1024;
  return has_fallen ? smaller(step * kStepGrowth, safe_step(rank))
                    : larger(step / 2, kLeastShare * safe_step(rank));
}

}  // namespace snmf::kernels
