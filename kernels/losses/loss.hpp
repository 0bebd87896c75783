// What a loss must provide. Each is a type in a file of its own, with a row in losses.hpp:
//   kTraits                        see LossTraits
//   entry<T>(x, fitted, parameter) one entry's term, for a number or a SIMD pack of T
//   degree(parameter)              scaling X and WH by c scales the loss by c to this power
// A loss with `needs_every_entry` is minimised from its slope alone, so it also has:
//   slope<T>(x, fitted, parameter), update_power(parameter), relative_curvature(x, fitted, parameter)
#pragma once

#include <array>

#include "kernels/math/portable.hpp"
#include "snmf/factorize.hpp"

namespace snmf::kernels {

/// Sums over the entries of a matrix.
struct FitSums {
  /// The residual's sum of squares. Every loss needs it, for the relative error.
  double squares = 0;
  /// The terms of any loss other than least squares.
  double divergence = 0;

  SNMF_HOST_AND_DEVICE FitSums operator+(const FitSums& other) const {
    return {squares + other.squares, divergence + other.divergence};
  }
};

/// The derivative of an entry's term in its fit is rise - fall, and neither is negative.
template <class V>
struct Slope {
  V fall;
  V rise;
};

/// The Slope of (x - fitted)^2 / 2, for an x of either sign.
template <class V>
SNMF_HOST_AND_DEVICE Slope<V> slope_of_square(V x, V fitted) {
  return {larger(V{}, x), fitted - smaller(V{}, x)};
}

/// All that the rest of the program knows about a loss, apart from its arithmetic.
struct LossTraits {
  /// The spelling in a config.
  const char* name;
  /// The names for a report's methods paragraph and for a plot's axis.
  const char* full_name;
  const char* label;
  /// The solvers that minimise this loss, padded with kAuto. The first is the default.
  std::array<Solver, 3> solvers;
  /// The update that runs for Solver::kMultiplicative.
  Solver multiplicative_update;
  /// Whether the misfit is the relative error, and each update needs only XH' and HH'. The fused path, TF32
  /// and the polishing of an inexact fit all depend on that.
  bool is_least_squares;
  /// Whether an update visits the zeros of X too, so that X must be dense. Only such a loss takes weights.
  bool needs_every_entry;
  /// Whether it treats entries as counts, whose variance grows with their size.
  bool is_for_counts;
  /// What an iteration costs for each entry and component.
  double operations_per_entry;
};

}  // namespace snmf::kernels
