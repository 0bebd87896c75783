// The general and the blocks path, as the module sees them. Their kernels are compiled apart from the fused
// path's, so that the three files build side by side.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/cuda/card.cuh"

namespace snmf::kernels::gpu {

/// Defined in waves.cuh.
template <class T>
struct WavesOnCard {
  static Footprint footprint(const Problem& problem);
  static std::unique_ptr<Run> open(Card& card, const Problem& problem, const ScaledData& data, Index slots);
  static std::unique_ptr<SampleBlock> open_block(Card& card, const Problem& problem, const ScaledData& data);
  static std::unique_ptr<BasisUpdater> open_basis(Card& card, const Problem& problem,
                                                  const ModelTerms& terms);
  static Index project_columns(Card& card, Matrix& vectors, double unit_l1);
};

}  // namespace snmf::kernels::gpu
