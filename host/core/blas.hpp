#pragma once

#include <cblas.h>

namespace snmf {

/// Sets OpenBLAS's thread count for a scope. The count is global, so a worker thread may create one of these
/// only inside another with the same count.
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

/// The host parallelises over its own blocks, so that rounding does not depend on the number of threads.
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

// OpenBLAS maps a large buffer for each thread that uses it, and retries for ever if the mapping fails. So
// under a limit on the address space (ulimit -v) the buffers are mapped before a job starts. OpenBLAS keeps
// them, and the job's own memory is planned in what is left.

/// Reserves buffers for `callers` threads that call OpenBLAS at once, with `own_threads` in each call.
/// Throws InputError if the address space has no room for them.
void reserve_blas_buffers(int callers, int own_threads = 1);

/// The most threads whose buffers leave most of the address space to the job.
int threads_with_room_for_blas();

}  // namespace snmf
