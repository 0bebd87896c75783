#pragma once

#include <optional>

#include "kernels/backend.hpp"

namespace snmf {

/// The NNDSVD start (Boutsidis and Gallopoulos 2008): from each leading singular pair, the heavier of its
/// positive and negative parts. Components beyond the smaller side of X are zero.
kernels::Factors nndsvd(const kernels::ScaledData& data, Index rank, int threads);

double nndsvd_bytes(Shape shape, Index rank);

/// Restart 0's factors in the scaled data's units, or nothing if it starts at random.
std::optional<kernels::Factors> chosen_start(const kernels::ScaledData& data, const Options& options,
                                             const kernels::Problem& problem);

/// Multiplicative updates take very long to lift an entry from zero, so for them small entries are raised: to
/// a hundredth of their row's mean, or less if that would spoil a fit as close as `misfit`.
kernels::Factors suited_to(Solver solver, kernels::Factors start, double misfit = 1);

/// A user's factors may have any scale. This makes W's columns unit and H's heaviest row about so. Their
/// product was 2^result times what it is now.
int take_out_scale(kernels::Factors& factors);

}  // namespace snmf
