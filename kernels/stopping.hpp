// The stopping criterion. The host applies it to a wave, and a fused solver to each of its lanes.
//
// A restart's error is compared with its error at half as many iterations. Unlike the change over one
// iteration, this bounds what is left to gain: if the error nears its limit like 1 / t or faster, the
// remaining decrease is at most that of the last doubling. Only ratios are used, so units do not matter.
#pragma once

#include "kernels/math/portable.hpp"
#include "snmf/factorize.hpp"

namespace snmf::kernels {

/// Checks become rarer (iterations 16, 20, 24, 28, 32, 40, ...), so each can afford the full residual.
inline constexpr Index kFirstCheck = 16;
inline constexpr int kChecksPerDoubling = 4;
/// Before this iteration the tolerance is scaled by iteration / kPatience: an early plateau is often a saddle
/// point, and iterating past it is still cheap.
inline constexpr double kPatience = 1024;

struct StopRule {
  Index max_iter = 0;
  double tol = 0;
  /// The working precision's epsilon.
  double rounding = 0;
  /// The part of the error's square that no fit can lower, such as that of outliers under Huber's loss.
  double steady = 0;

  /// The share of the error's square that can still fall. `tol` is relative to that part.
  [[nodiscard]] SNMF_HOST_AND_DEVICE double falling_share(double error) const {
    // Float64 resolves no gain in a smaller one.
    constexpr double kLeast = 1e-12;
    return steady > 0 ? larger(kLeast, 1 - steady / (error * error)) : 1;
  }

  [[nodiscard]] SNMF_HOST_AND_DEVICE Index next_check(Index iteration) const {
    Index spacing = kFirstCheck / kChecksPerDoubling;
    while (spacing * 2 * kChecksPerDoubling <= iteration) spacing *= 2;
    return smaller(max_iter, iteration < kFirstCheck ? Index{kFirstCheck} : iteration + spacing);
  }

  /// The latest check at or before an iteration, or 0.
  [[nodiscard]] Index last_check(Index iteration) const {
    Index check = 0;
    while (check < max_iter && next_check(check) <= iteration) check = next_check(check);
    return check;
  }
};

/// One restart's errors at its latest checks.
struct Convergence {
  /// The oldest first.
  double errors[kChecksPerDoubling] = {kInfinity, kInfinity, kInfinity, kInfinity};
  /// The relative decrease of the error over the last doubling of the iterations. Infinite until known.
  double gain = kInfinity;

  /// Takes the error at the next check, and says whether the restart ends there.
  SNMF_HOST_AND_DEVICE bool ends(Index iteration, double error, const StopRule& rule) {
    gain = (errors[0] - error) / error;
    for (int i = 1; i < kChecksPerDoubling; ++i) errors[i - 1] = errors[i];
    errors[kChecksPerDoubling - 1] = error;
    return iteration >= rule.max_iter || status(iteration, rule) != Status::kMaxIter;
  }

  /// The status that the restart has if it ends at its latest check.
  [[nodiscard]] SNMF_HOST_AND_DEVICE Status status(Index iteration, const StopRule& rule) const {
    const double error = errors[kChecksPerDoubling - 1];
    if (!(error < kInfinity)) return Status::kFailed;
    const double least_gain =
        rule.tol * rule.falling_share(error) * smaller(1.0, static_cast<double>(iteration) / kPatience);
    // Long sums leave an exact fit a few roundings of error, and waiting out a doubling there gains nothing.
    const bool is_at_floor = error <= 2 * rule.rounding ||
                             (error <= 16 * rule.rounding && error > 0.95 * errors[kChecksPerDoubling - 2]);
    const bool has_converged = rule.tol > 0 && (is_at_floor || gain < least_gain);
    return has_converged ? Status::kConverged : Status::kMaxIter;
  }

  [[nodiscard]] SNMF_HOST_AND_DEVICE RestartRecord record(Index restart, Index iteration,
                                                          Index dead_components, const StopRule& rule) const {
    const Status ending = status(iteration, rule);
    const double error = ending == Status::kFailed ? double{NAN} : errors[kChecksPerDoubling - 1];
    return {restart, error, iteration, ending, dead_components, error};
  }
};

}  // namespace snmf::kernels
