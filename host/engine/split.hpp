// One matrix's samples, split over MPI ranks. Each reads only its own blocks, and rank 0 adds up their sums.
#pragma once

#include "host/core/network.hpp"
#include "host/solve/blocks/sample_blocks.hpp"

namespace snmf {

/// For rank 0, which has a share too.
std::unique_ptr<SampleBlocks> split_blocks(const Placement& placement, const kernels::ScaledData& data,
                                           Network& network);

/// For the other ranks, until rank 0 calls Network::dismiss_others.
void serve_blocks(const Placement& placement, const kernels::ScaledData& data, Network& network);

}  // namespace snmf
