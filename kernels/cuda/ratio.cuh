// The KL update's product P = (X / WH) B for a dense X, where B is the fixed factor. WH is formed one thin
// slice at a time, to save memory.
#pragma once

#include "kernels/cuda/blas.cuh"
#include "kernels/losses/losses.hpp"
#include "kernels/solvers/batch.hpp"

namespace snmf::kernels::gpu {

/// How many of B's rows a slice takes.
constexpr Index kSliceWidth = 128;

inline Index slice_entries(const Problem& problem) {
  const Shape shape = problem.dense_shape();
  if (is_least_squares(problem.loss)) return 0;
  return std::max(shape.rows * std::min(kSliceWidth, shape.columns),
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

/// Slices have X's orientation whichever factor is updated, so that reads of X are coalesced.
template <class T>
void sliced_ratio_product(const CudaDevice& device, const Blas& blas, const Stack<T>& x,
                          const HalfStep<T>& step, T* slices, bool adds) {
  const bool is_w = step.a.side == kW;
  const Operand<T> a{step.a.data, step.a.stride, step.a.slot_stride};
  const Operand<T> product{step.product.data, step.product.stride, step.product.slot_stride};
  for (Index first = 0; first < step.b.length; first += kSliceWidth) {
    const Index width = std::min(kSliceWidth, step.b.length - first);
    const Shape shape = is_w ? Shape{step.a.length, width} : Shape{width, step.a.length};
    const Operand<T> b{step.b.data + first, step.b.stride, step.b.slot_stride};
    const Operand<T> slice{slices, shape.rows, shape.rows * shape.columns};
    blas.multiply(CUBLAS_OP_N, {shape.rows, shape.columns, step.rank, step.slots, CUBLAS_OP_T}, is_w ? a : b,
                  is_w ? b : a, slice);
    device.for_each_item(step.slots * slice.batch_stride, 1,
                         DivideData<T>{x.data + first * (is_w ? x.stride : 1), x.stride, shape, slices});
    blas.multiply(is_w ? CUBLAS_OP_N : CUBLAS_OP_T,
                  {step.a.length, step.rank, width, step.slots, CUBLAS_OP_N, adds || first > 0}, slice, b,
                  product);
  }
}

}  // namespace snmf::kernels::gpu
