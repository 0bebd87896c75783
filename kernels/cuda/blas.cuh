// cuBLAS on a CudaDevice's stream. Float32 becomes TF32 only on request.
#pragma once

#include "kernels/cuda/cuda_device.cuh"

namespace snmf::kernels::gpu {

/// A batch of column-major matrices.
template <class T>
struct Operand {
  T* data;
  Index stride;
  Index batch_stride;
};

struct ProductShape {
  Index rows;
  Index columns;
  Index depth;
  Index batch;
  cublasOperation_t op_b = CUBLAS_OP_N;
  /// Whether the product is added to C.
  bool adds = false;
  bool allows_tf32 = false;
  /// For a trace.
  const char* name = "gemm";
};

class Blas {
 public:
  explicit Blas(const Stream& stream) : stream_(stream) { stream.card().prepare_blas(stream.queue()); }

  /// C = op(A) op_b(B). One product goes through the plain call, which can split a long sum over the card.
  template <class T>
  void multiply(cublasOperation_t op, ProductShape shape, Operand<T> a, Operand<T> b, Operand<T> c) const {
    const T one = 1;
    const T kept = shape.adds ? 1 : 0;
    const cublasMath_t mode = shape.allows_tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
    with_handle(shape.name, mode, [&](cublasHandle_t handle) {
      if (shape.batch == 1) {
        SNMF_CUDA(for_type<T>(cublas().sgemm, cublas().dgemm)(
            handle, op, shape.op_b, shape.rows, shape.columns, shape.depth, &one, a.data, a.stride, b.data,
            b.stride, &kept, c.data, c.stride));
        return;
      }
      SNMF_CUDA(for_type<T>(cublas().sgemm_batch, cublas().dgemm_batch)(
          handle, op, shape.op_b, shape.rows, shape.columns, shape.depth, &one, a.data, a.stride,
          a.batch_stride, b.data, b.stride, b.batch_stride, &kept, c.data, c.stride, c.batch_stride,
          shape.batch));
    });
  }

  /// C = A'B on the tensor cores, whose sums of whole numbers are exact.
  void multiply_bytes(ProductShape shape, Operand<std::int8_t> a, Operand<std::int8_t> b,
                      Operand<std::int32_t> c) const {
    const std::int32_t one = 1;
    const std::int32_t kept = shape.adds ? 1 : 0;
    with_handle("byte_gemm", CUBLAS_DEFAULT_MATH, [&](cublasHandle_t handle) {
      SNMF_CUDA(cublas().mixed_gemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, shape.rows, shape.columns, shape.depth,
                                    &one, a.data, CUDA_R_8I, a.stride, b.data, CUDA_R_8I, b.stride, &kept,
                                    c.data, CUDA_R_32I, c.stride, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
    });
  }

 private:
  template <class F>
  void with_handle(const char* name, cublasMath_t mode, F enqueue) const {
    stream_.traced(name, [&] { stream_.card().with_blas(stream_.queue(), mode, enqueue); });
  }

  template <class T, class ForFloat, class ForDouble>
  static auto for_type([[maybe_unused]] ForFloat for_float, [[maybe_unused]] ForDouble for_double) {
    if constexpr (std::is_same_v<T, float>) {
      return for_float;
    } else {
      return for_double;
    }
  }

  const Stream& stream_;
};

}  // namespace snmf::kernels::gpu
