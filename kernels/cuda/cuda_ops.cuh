// The operations of solvers/wave.hpp on a GPU. If X fits there, the iterations never wait for it.
#pragma once

#include <thrust/sort.h>

#include <optional>
#include <vector>

#include "kernels/cuda/byte_data.cuh"
#include "kernels/cuda/gram.cuh"
#include "kernels/cuda/ratio.cuh"
#include "kernels/cuda/residual.cuh"
#include "kernels/cuda/rows.cuh"
#include "kernels/solvers/transfer.hpp"

namespace snmf::kernels::gpu {

template <class T>
class CudaOps : public CudaDevice {
 public:
  using Number = T;
  static constexpr Index kPanelWidth = kPanelColumns;
  static constexpr std::int32_t kByteOffset = kSignedByteOffset;

  static bool may_take_steps(const Problem& problem) { return problem.suits_steps(); }
  static Index most_step_levels() { return INT8_MAX; }

  static double fixed_bytes(const Problem& problem) {
    return TiledData<T>::bytes(problem) + TiledData<T>::bytes(problem_of_weights(problem)) +
           (may_take_steps(problem) ? ByteData<float>::bytes(problem) : 0) + Queue::kWorkspaceBytes;
  }
  /// The second SlotFit is Thrust's room for sorting.
  static double slot_bytes(const Problem& problem) {
    return static_cast<double>(residual_parts(problem.dense_shape()) * sizeof(FitSums) +
                               (slice_entries(problem) + GramLayout::partial_entries(problem)) * sizeof(T) +
                               2 * sizeof(SlotFit));
  }

  CudaOps(const Problem& problem, const ScaledData& data, Index slots, Card& card)
      : CudaDevice(card, problem.variants, problem.threads),
        blas_(*this),
        x_(*this, problem, data),
        parts_(residual_parts(problem.dense_shape())),
        partials_(allocate<FitSums>(parts_ * slots)),
        slot_fits_(allocate<SlotFit>(slots)),
        slices_(allocate<T>(slots * slice_entries(problem))),
        gram_partials_(allocate<T>(slots * GramLayout::partial_entries(problem))),
        scale_(data.fit_scale(problem.loss)),
        tf32_(problem.tf32),
        is_sweep_narrow_(problem.variants.narrow_sweep) {
    if (problem.has_weights) weights_.emplace(*this, problem_of_weights(problem), ScaledData{data.weights()});
    if constexpr (sizeof(T) == sizeof(float)) {
      if (may_take_steps(problem) && data.byte_grids) bytes_.emplace(*this, x_, problem, data);
    }
  }

  template <class F>
  void in_parts(Index slots, Index /*iterations*/, F f) const {
    f(0, slots);
  }

  [[nodiscard]] const TiledData<T>& samples() const { return x_; }
  [[nodiscard]] bool takes_steps() const { return bytes_.has_value(); }
  [[nodiscard]] const auto& byte_grid(Side side) const { return bytes_.value().grid(side); }
  void byte_product(const HalfStep<float>& step) const { bytes_.value().multiply(blas_, step); }

  /// All slots in one product, since cuBLAS has no batch with a shared operand. Steps build on this product
  /// for many iterations, so with them it is never rounded to TF32.
  void data_product(const HalfStep<T>& step) const {
    against_data(step, [&](const HalfStep<T>& part, const Stack<T>& x, const Panel& place) {
      blas_.multiply(part.a.side == kW ? CUBLAS_OP_N : CUBLAS_OP_T,
                     {part.a.length, part.vectors(), part.b.length, 1, CUBLAS_OP_N, place.column > 0,
                      tf32_ && !takes_steps(), "data_gemm"},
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
    if (step.rank <= GramLayout::kMostRank) return gram_in_segments(*this, step, gram_partials_.get());
    blas_.multiply(CUBLAS_OP_T,
                   {.rows = step.rank,
                    .columns = step.rank,
                    .depth = step.b.length,
                    .batch = step.slots,
                    .name = "gram_gemm"},
                   operand(step.b), operand(step.b), operand(step.gram));
  }

  void times_gram(const HalfStep<T>& step, const Stack<T>& left, Index first, Index width) const {
    blas_.multiply(CUBLAS_OP_N, {left.length, width, step.rank, step.slots}, operand(left),
                   operand(step.gram, first), operand(step.work));
  }

  void sweep_free(const HalfStep<T>& step, int sweeps) const {
    sweep_by_rows<false>(*this, step, sweeps, is_sweep_narrow_);
  }
  void sweep_lagged(const HalfStep<T>& step) const { sweep_by_rows<true>(*this, step, 1, is_sweep_narrow_); }

  /// For short vectors, a launch costs more than a panel's product.
  void sweep_exactly(const HalfStep<T>& step, int sweeps) const {
    if (step.a.length > kShortVector) return sweep_in_panels(*this, step, sweeps);
    for_each_vector(step.slots, step.a.length, SweepExactly<T>{step, sweeps, false});
  }
  void sweep_flagged_exactly(const HalfStep<T>& step, int sweeps) const {
    for_each_vector(step.slots, step.a.length, SweepExactly<T>{step, sweeps, true});
  }

  /// Always true, since checking would synchronise with the GPU. A finished search's tasks return at once.
  [[nodiscard]] static bool may_be_searching(const HalfStep<T>& /*step*/) { return true; }

  /// The first call for a number of slots runs directly, so that cuBLAS loads its kernels outside a capture.
  /// So does every call under a trace, since a graph hides its kernels' times, and on a card without a pool.
  template <class F>
  void replay(Index slots, F enqueue) {
    if (slots != warm_slots_ || !x_.is_resident() || active_trace != nullptr || !card().has_pool()) {
      graph_.reset();
      warm_slots_ = slots;
      return enqueue();
    }
    if (!graph_) graph_.emplace(stream(), enqueue);
    graph_->replay();
  }

  [[nodiscard]] std::vector<SlotFit> slot_fits(const HalfStep<T>& step) const {
    SlotFit* const ranked = slot_fits_.get();
    against_data(step, [&](const HalfStep<T>& part, const Stack<T>& x, const Panel& place) {
      launch_as("residual",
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
  std::optional<ByteData<float>> bytes_;
  Index parts_;
  Buffer<FitSums> partials_;
  Buffer<SlotFit> slot_fits_;
  Buffer<T> slices_;
  Buffer<T> gram_partials_;
  FitScale scale_;
  bool tf32_;
  bool is_sweep_narrow_;
  Index warm_slots_ = 0;
  std::optional<Graph> graph_;
};

}  // namespace snmf::kernels::gpu
