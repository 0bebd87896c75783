// Restarts on the blocks path. Each fits a small subsample, carries W up a ladder of larger ones, and ends on
// the whole data. A pass solves each block's codes and updates W from the blocks' sums.
#pragma once

#include "host/solve/blocks/sample_blocks.hpp"
#include "host/solve/restarts.hpp"

namespace snmf {

/// Below this relative error, the loss that a pass computes from its sums drowns in their rounding.
inline constexpr double kLeastErrorFromSums = 0.02;

/// The samples of each rung, rising to the whole data. There are at least two.
std::vector<Index> rung_sizes(Shape shape, Index rank);

/// Begins on the whole data, with this W.
Climb climb_from(const kernels::Problem& problem, Matrix w);

/// Whether the data is so nearly of the problem's rank that only the general path can settle its fit.
bool is_too_exact_for_blocks(const kernels::ScaledData& data, const kernels::Problem& problem);

/// The placement and the data must outlive it.
std::unique_ptr<Restarts> ladder_restarts(const Placement& placement, const kernels::ScaledData& data,
                                          std::unique_ptr<SampleBlocks> blocks);

/// The whole data's factors from a restart under way, at the cost of a pass. Empty if it has no W yet.
kernels::Factors ladder_factors(const Placement& placement, const kernels::ScaledData& data,
                                RunningRestart restart);

}  // namespace snmf
