// What a loss must provide. Each is a type in a file of its own, with a row in losses.hpp:
//   kTraits                        see LossTraits
//   entry<T>(x, fitted)            one entry's term, for a number or a SIMD pack of T
//   total(sums)                    which of the FitSums adds those terms up
//   data_size(squares, sum)        from X's own sums, twice the loss at a misfit of 1
//   squared_misfit(total, size)    from those two
#pragma once

#include <array>

#include "kernels/math/portable.hpp"
#include "snmf/factorize.hpp"

namespace snmf::kernels {

/// Sums over the entries of a matrix.
struct FitSums {
  /// Of the residual. Every loss needs them, for the relative error.
  double squares = 0;
  /// The terms of any loss other than least squares.
  double divergence = 0;

  SNMF_HOST_AND_DEVICE FitSums operator+(const FitSums& other) const {
    return {squares + other.squares, divergence + other.divergence};
  }
};

/// All that the rest of the program knows about a loss, apart from its arithmetic.
struct LossTraits {
  /// As a config has it.
  const char* name;
  /// For the methods paragraph, and for an axis.
  const char* full_name;
  const char* label;
  /// The solvers that minimise it, with kAuto in the places left over. The first is the default.
  std::array<Solver, 3> solvers;
  /// The update that runs for Solver::kMultiplicative.
  Solver multiplicative_update;
  /// Whether the misfit is the relative error, and each update needs only XH' and HH'. The fused path, TF32
  /// and the polishing of an inexact fit all depend on that.
  bool is_least_squares;
  bool holds_sparseness;
  /// Whether it treats entries as counts, whose variance grows with their size.
  bool is_for_counts;
  /// Scaling X and WH by c scales the loss by c to this power.
  int degree;
  /// What an iteration costs for each entry and component.
  double operations_per_entry;
};

}  // namespace snmf::kernels
