// The products of a multiplicative update for a dense X, where B is the fixed factor: P = (X / WH) B under
// KL, and otherwise each part of the loss's Slope times B. WH is formed one thin slice at a time, to save
// memory.
#pragma once

#include "kernels/cuda/blas.cuh"
#include "kernels/math/working_entry.hpp"
#include "kernels/solvers/batch.hpp"

namespace snmf::kernels::gpu {

/// How many of B's rows a slice takes.
constexpr Index kSliceWidth = 128;

inline Index slice_entries(const Problem& problem) {
  const Shape shape = problem.dense_shape();
  if (is_least_squares(problem.loss)) return 0;
  return (needs_every_entry(problem.loss) ? 2 : 1) *
         std::max(shape.rows * std::min(kSliceWidth, shape.columns),
                  std::min(kSliceWidth, shape.rows) * shape.columns);
}

/// A thread for each entry of each slot's slice.
template <class T>
struct DivideData {
  /// The slice's corner in X.
  const T* x;
  Index x_stride;
  Shape shape;
  T* slices;

  SNMF_MATH void operator()(Index index) const {
    const Index column = index / shape.rows % shape.columns;
    slices[index] = data_over_fit<T>(x[index % shape.rows + column * x_stride], slices[index]);
  }
};

/// The same for any other loss. The slices of Slope::rise follow those of Slope::fall.
template <class T>
struct SplitSlope {
  /// The slice's corners. `weights` may be null.
  const T* x;
  Index x_stride;
  const T* weights;
  Index weights_stride;
  Shape shape;
  FitScale loss;
  Slope<T*> slices;

  SNMF_MATH void operator()(Index index) const {
    const Index row = index % shape.rows;
    const Index column = index / shape.rows % shape.columns;
    const T entry = x[row + column * x_stride];
    const T weight =
        is_missing<T>(entry) ? 0 : (weights == nullptr ? 1 : weights[row + column * weights_stride]);
    const Slope<T> slope = loss.slope<T>(entry, slices.fall[index]);
    slices.fall[index] = slope.fall * weight;
    slices.rise[index] = slope.rise * weight;
  }
};

/// Slices have X's orientation whichever factor is updated, so that reads of X are coalesced.
template <class T>
void sliced_products(const CudaDevice& device, const Blas& blas, const Stack<T>& x, const Stack<T>& weights,
                     const FitScale& loss, const HalfStep<T>& step, T* slices, bool adds) {
  const bool is_w = step.a.side == kW;
  const Operand<T> a{step.a.data, step.a.stride, step.a.slot_stride};
  for (Index first = 0; first < step.b.length; first += kSliceWidth) {
    const Index width = std::min(kSliceWidth, step.b.length - first);
    const Shape shape = is_w ? Shape{step.a.length, width} : Shape{width, step.a.length};
    const Operand<T> b{step.b.data + first, step.b.stride, step.b.slot_stride};
    const Operand<T> slice{slices, shape.rows, shape.rows * shape.columns};
    blas.multiply(CUBLAS_OP_N, {shape.rows, shape.columns, step.rank, step.slots, CUBLAS_OP_T}, is_w ? a : b,
                  is_w ? b : a, slice);
    const Index count = step.slots * slice.batch_stride;
    const auto corner = [&](const Stack<T>& tile) {
      return tile.data == nullptr ? nullptr : tile.data + first * (is_w ? tile.stride : 1);
    };
    const auto times_b = [&](T* part, const Stack<T>& out) {
      blas.multiply(is_w ? CUBLAS_OP_N : CUBLAS_OP_T,
                    {step.a.length, step.rank, width, step.slots, CUBLAS_OP_N, adds || first > 0},
                    Operand<T>{part, shape.rows, slice.batch_stride}, b,
                    Operand<T>{out.data, out.stride, out.slot_stride});
    };
    if (needs_every_entry(loss.loss)) {
      device.for_each_item(
          count, 1,
          SplitSlope<T>{
              corner(x), x.stride, corner(weights), weights.stride, shape, loss, {slices, slices + count}});
      times_b(slices + count, step.rise);
    } else {
      device.for_each_item(count, 1, DivideData<T>{corner(x), x.stride, shape, slices});
    }
    times_b(slices, step.product);
  }
}

}  // namespace snmf::kernels::gpu
