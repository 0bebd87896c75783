// Restarts on the blocks path. Each fits a small subsample, carries W up a ladder of larger ones, and ends on
// the whole data. A pass solves each block's codes and updates W from the blocks' sums.
#pragma once

#include "host/solve/blocks/sample_blocks.hpp"
#include "host/solve/restarts.hpp"

namespace snmf {

/// The samples of each rung, rising to the whole data. There are at least two.
std::vector<Index> rung_sizes(const kernels::Problem& problem);

/// Begins on the whole data, with this W.
Climb climb_from(const kernels::Problem& problem, Matrix w);

/// Whether the fit needs float64, because of the model or because the data is so nearly of the problem's
/// rank. Only the general path can begin such a fit in float32.
bool is_too_fine_for_float32(const kernels::ScaledData& data, const kernels::Problem& problem);

/// The placement and the data must outlive it.
std::unique_ptr<Restarts> ladder_restarts(const Placement& placement, const kernels::ScaledData& data,
                                          std::unique_ptr<SampleBlocks> blocks);

/// The whole data's factors from a restart under way, at the cost of a pass. Empty if it has no W yet.
kernels::Factors ladder_factors(const Placement& placement, const kernels::ScaledData& data,
                                RunningRestart restart);

}  // namespace snmf
