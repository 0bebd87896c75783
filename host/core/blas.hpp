#pragma once

#include <cblas.h>

namespace snmf {

/// Holds OpenBLAS to this many threads for a while. Threads of our own may make one only within an equal one.
class BlasThreads {
 public:
  explicit BlasThreads(int threads) : threads_(threads) {
    if (before_ != threads_) openblas_set_num_threads(threads_);
  }
  ~BlasThreads() {
    if (before_ != threads_) openblas_set_num_threads(before_);
  }
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;

 private:
  int threads_;
  int before_ = openblas_get_num_threads();
};

/// The host shares out its own blocks, which makes the rounding independent of the job's threads.
struct SerialBlas : BlasThreads {
  SerialBlas() : BlasThreads(1) {}
};

/// C = alpha op(A) op(B) + beta C, column-major. Every size fits an int: see kMostLength.
template <class Size>
void gemm(CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b, Size rows, Size columns, Size depth, double alpha,
          const double* a, Size a_stride, const double* b, Size b_stride, double beta, double* c,
          Size c_stride) {
  const auto size = [](Size value) { return static_cast<blasint>(value); };
  cblas_dgemm(CblasColMajor, op_a, op_b, size(rows), size(columns), size(depth), alpha, a, size(a_stride), b,
              size(b_stride), beta, c, size(c_stride));
}

}  // namespace snmf
