// What a fit minimises: a loss, and penalties on the factors.
#pragma once

namespace snmf {

/// A sum over the entries x of X and p of WH. docs/models.md defines each.
enum class Loss {
  /// (x - p)^2 / 2
  kFrobenius,
  /// x log(x / p) - x + p
  kKl,
  /// x / p - log(x / p) - 1
  kItakuraSaito,
  /// The family that holds those three at a beta of 2, 1 and 0.
  kBeta,
  /// As kFrobenius up to a residual of delta, and linear beyond it.
  kHuber
};

/// Adds l1 times the sum of a factor's entries, and l2 / 2 times the sum of their squares.
struct Penalty {
  double l1 = 0;
  double l2 = 0;

  [[nodiscard]] bool is_set() const { return l1 > 0 || l2 > 0; }
};

}  // namespace snmf
