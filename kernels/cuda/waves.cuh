// The general and the blocks path on a GPU. Each precision is compiled in a file of its own.
#pragma once

#include "kernels/cuda/cuda_ops.cuh"
#include "kernels/cuda/waves_on_card.cuh"
#include "kernels/solvers/basis.hpp"
#include "kernels/solvers/project_vectors.hpp"
#include "kernels/solvers/sample_block.hpp"

namespace snmf::kernels::gpu {

template <class T>
Footprint WavesOnCard<T>::footprint(const Problem& problem) {
  return Wave<CudaOps<T>>::footprint(problem);
}

template <class T>
std::unique_ptr<Run> WavesOnCard<T>::open(Card& card, const Problem& problem, const ScaledData& data,
                                          Index slots) {
  return std::make_unique<Wave<CudaOps<T>>>(problem, data, slots, card);
}

template <class T>
std::unique_ptr<SampleBlock> WavesOnCard<T>::open_block(Card& card, const Problem& problem,
                                                        const ScaledData& data) {
  return std::make_unique<SampleBlockOn<CudaOps<T>>>(problem, data, card);
}

template <class T>
std::unique_ptr<BasisUpdater> WavesOnCard<T>::open_basis(Card& card, const Problem& problem,
                                                         const ModelTerms& terms) {
  return std::make_unique<BasisUpdaterOn<CudaOps<T>>>(problem, terms, card);
}

template <class T>
Index WavesOnCard<T>::project_columns(Card& card, Matrix& vectors, double unit_l1) {
  const CudaDevice device(card);
  return project_columns_on<T>(device, vectors, unit_l1);
}

}  // namespace snmf::kernels::gpu
