// The operations of solvers/wave.hpp on a GPU. If X fits there, the iterations of `repeat` never wait for it.
#pragma once

#include <thrust/sort.h>

#include <optional>
#include <vector>

#include "kernels/cuda/blas.cuh"
#include "kernels/cuda/ratio.cuh"
#include "kernels/cuda/residual.cuh"
#include "kernels/cuda/tiled_data.cuh"
#include "kernels/solvers/coordinate.hpp"
#include "kernels/solvers/transfer.hpp"

namespace snmf::kernels::gpu {

constexpr int kMostRowThreads = 256;
constexpr int kRowTileColumns = 8;

/// Sweeps a free factor, with `parts` blocks for each slot. Neighbouring threads take neighbouring rows, so
/// each column is read coalesced. Every row reads all of G, so G is staged in shared memory if it fits.
/// Asking for two blocks a multiprocessor lets ptxas take enough registers not to spill.
template <class T, bool StagesGram>
__global__ void __launch_bounds__(kMostRowThreads, 2)
    thread_per_row(const HalfStep<T> step, int sweeps, Index parts) {
  const Index slot = blockIdx.x / parts;
  const Index row = blockIdx.x % parts * blockDim.x + threadIdx.x;
  const T* gram = step.gram.column(slot, 0);
  if constexpr (StagesGram) {
    T* const staged = reinterpret_cast<T*>(dynamic_shared);
    for (Index i = threadIdx.x; i < step.rank * step.rank; i += blockDim.x) staged[i] = gram[i];
    BlockTeam::sync();
    gram = staged;
  }
  if (row >= step.a.length) return;
  for (int sweep = 0; sweep < sweeps; ++sweep) sweep_free_rows<T, 1, kRowTileColumns>(step, gram, slot, row);
}

template <class T>
class CudaOps : public CudaDevice {
 public:
  using Number = T;
  /// Wider panels mean fewer launches, but more work for the one team that walks them.
  static constexpr Index kPanelWidth = 8;

  static double fixed_bytes(const Problem& problem) {
    return TiledData<T>::bytes(problem) + TiledData<T>::bytes(problem_of_weights(problem)) +
           Queue::kWorkspaceBytes;
  }
  /// The second SlotFit is Thrust's room for sorting.
  static double slot_bytes(const Problem& problem) {
    return static_cast<double>(residual_parts(problem.dense_shape()) * sizeof(FitSums) +
                               slice_entries(problem) * sizeof(T) + 2 * sizeof(SlotFit));
  }

  CudaOps(const Problem& problem, const ScaledData& data, Index slots, Card& card)
      : CudaDevice(card),
        blas_(*this),
        x_(*this, problem, data),
        parts_(residual_parts(problem.dense_shape())),
        partials_(allocate<FitSums>(parts_ * slots)),
        slot_fits_(allocate<SlotFit>(slots)),
        slices_(allocate<T>(slots * slice_entries(problem))),
        scale_(data.fit_scale(problem.loss)),
        tf32_(problem.tf32) {
    if (problem.has_weights)
      weights_.emplace(*this, problem_of_weights(problem), ScaledData{data.terms.weights->view()});
  }

  template <class F>
  void in_groups(const HalfStep<T>& step, F f) const {
    f(step);
  }

  /// All slots in one product, since cuBLAS has no batch with a shared operand.
  void data_product(const HalfStep<T>& step) const {
    against_data(step, [&](const HalfStep<T>& part, const Stack<T>& x, const Panel& place) {
      blas_.multiply(part.a.side == kW ? CUBLAS_OP_N : CUBLAS_OP_T,
                     {part.a.length, part.vectors(), part.b.length, 1, CUBLAS_OP_N, place.column > 0, tf32_},
                     operand(x), operand(part.b), operand(part.product));
    });
  }

  void ratio_product(const HalfStep<T>& step) const { slope_products(step); }

  void slope_products(const HalfStep<T>& step) const {
    against_data(step, [&](const HalfStep<T>& part, const Stack<T>& x, const Panel& place) {
      sliced_products(*this, blas_, x, weights_at(step.a.side == kW ? place : place.transposed()), scale_,
                      part, slices_.get(), place.column > 0);
    });
  }

  void gram(const HalfStep<T>& step) const {
    blas_.multiply(CUBLAS_OP_T, {step.rank, step.rank, step.b.length, step.slots}, operand(step.b),
                   operand(step.b), operand(step.gram));
  }

  void times_gram(const HalfStep<T>& step, const Stack<T>& left, Index first, Index width) const {
    blas_.multiply(CUBLAS_OP_N, {left.length, width, step.rank, step.slots}, operand(left),
                   operand(step.gram, first), operand(step.work));
  }

  void sweep_free(const HalfStep<T>& step, int sweeps) const {
    // Small blocks spread a single restart over more of the card.
    const bool is_plenty =
        step.slots * step.a.length >= Index{2} * kMostRowThreads * card().multiprocessors();
    const Index parts = divide_up(step.a.length, is_plenty ? kMostRowThreads : kMostRowThreads / 4);
    const auto threads = static_cast<unsigned>(divide_up(step.a.length, parts * kWarpThreads) * kWarpThreads);
    const std::size_t gram_bytes = step.rank * step.rank * sizeof(T);
    // Staging must leave room for several blocks on a multiprocessor.
    const bool stages = gram_bytes <= card().shared_bytes() / 4;
    const auto kernel = stages ? thread_per_row<T, true> : thread_per_row<T, false>;
    allow_shared(kernel, stages ? gram_bytes : 0);
    launch(stream(), {static_cast<unsigned>(step.slots * parts), threads, stages ? gram_bytes : 0}, kernel,
           step, sweeps, parts);
  }

  /// Always true, since checking would synchronise with the GPU. A finished search's tasks return at once.
  [[nodiscard]] static bool may_be_searching(const HalfStep<T>& /*step*/) { return true; }

  /// The first call for a number of slots runs directly, so that cuBLAS loads its kernels outside a capture.
  template <class F>
  void repeat(Index count, Index slots, F enqueue) {
    for (Index i = 0; i < count; ++i) {
      if (slots != warm_slots_ || !x_.is_resident()) {
        graph_.reset();
        warm_slots_ = slots;
        enqueue();
        continue;
      }
      if (!graph_) graph_.emplace(stream(), enqueue);
      graph_->replay();
    }
    wait();
  }

  [[nodiscard]] std::vector<SlotFit> slot_fits(const HalfStep<T>& step) const {
    SlotFit* const ranked = slot_fits_.get();
    against_data(step, [&](const HalfStep<T>& part, const Stack<T>& x, const Panel& place) {
      launch(stream(),
             {static_cast<unsigned>(step.slots * parts_), kResidualThreads, kResidualSharedBytes<T>},
             residual_partials<T>, x, weights_at(place), part, scale_, parts_, partials_.get(),
             place.row + place.column > 0);
    });
    for_each_item(step.slots, parts_, JudgeSlot<T>{step, partials_.get(), parts_, scale_, ranked});
    thrust::sort(thrust_policy(), ranked, ranked + step.slots, RanksHigher{});
    std::vector<SlotFit> result(step.slots);
    download(result.data(), ranked, step.slots);
    return result;
  }

 private:
  /// For each tile of X, calls f(the step restricted to it, the tile, its position with A's rows as rows).
  template <class F>
  void against_data(const HalfStep<T>& step, F f) const {
    x_.for_each_tile([&](const Panel& panel, const Stack<T>& tile) {
      const Panel place = step.a.side == kW ? panel : panel.transposed();
      f(step.within(place), tile, place);
    });
  }

  [[nodiscard]] Stack<T> weights_at(const Panel& panel) const {
    return weights_ ? weights_->tile_at(panel) : Stack<T>{};
  }

  /// Enough blocks for one slot to fill any card.
  static Index residual_parts(Shape shape) {
    constexpr Index kMostParts = 2048;
    return std::min(kMostParts, residual_tiles(shape.rows, shape.columns));
  }

  static Operand<T> operand(const Stack<T>& stack, Index first_column = 0) {
    return {stack.column(0, first_column), stack.stride, stack.slot_stride};
  }

  Blas blas_;
  TiledData<T> x_;
  std::optional<TiledData<T>> weights_;
  Index parts_;
  Buffer<FitSums> partials_;
  Buffer<SlotFit> slot_fits_;
  Buffer<T> slices_;
  FitScale scale_;
  bool tf32_;
  Index warm_slots_ = 0;
  std::optional<Graph> graph_;
};

}  // namespace snmf::kernels::gpu
