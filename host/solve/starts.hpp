#pragma once

#include <optional>

#include "kernels/backend.hpp"

namespace snmf {

/// The NNDSVD start (Boutsidis and Gallopoulos 2008): from each leading singular pair, the heavier of its
/// positive and negative parts. Components beyond the smaller side of X are zero. Far outliers are clipped.
kernels::Factors nndsvd(const kernels::ScaledData& data, Index rank, int threads);

/// Restart 0's factors in the scaled data's units, or nothing if it starts at random.
std::optional<kernels::Factors> chosen_start(const kernels::ScaledData& data, const Options& options,
                                             const kernels::Problem& problem);

/// The starts of one matrix's restarts, where all come from its NNDSVD.
class NndsvdStarts {
 public:
  /// `init` is kNndsvd, for which they are all the same, or kNndsvdar.
  NndsvdStarts(const kernels::ScaledData& data, const kernels::Problem& problem, Init init);

  [[nodiscard]] kernels::Factors of(Index restart) const;
  void append(Index first, Index count, std::vector<kernels::Factors>& starts) const;

 private:
  kernels::Factors shared_;
  bool fills_zeros_;
  std::uint64_t seed_;
  Index instance_;
};

/// Adapts a start to the solver. Multiplicative updates are very slow to move an entry away from zero, so
/// small entries are raised to a hundredth of their row's mean, or less if that would spoil a fit of this
/// `misfit`.
kernels::Factors suited_to(Solver solver, kernels::Factors start, double misfit = 1);

/// The same product, with the model's fixed columns as they were given.
kernels::Factors at_scale_of_fixed(kernels::Factors start, const kernels::ScaledData& data);

/// Normalises factors of any scale: W's columns get unit norm, and H's largest row a norm near 1. Returns e
/// such that the old product is 2^e times the new one.
int take_out_scale(kernels::Factors& factors);

}  // namespace snmf
