// The few cuBLAS calls in use, on the host's BLAS, after the checks that cuBLAS's manual asks of a caller.
#include <cblas.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <numeric>
#include <string>
#include <vector>

struct cublasContext {
  cudaStream_t stream = nullptr;
  int card = stand_in::current_card();
  bool has_workspace = false;
  bool allows_tf32 = false;
};

namespace {

template <class T>
struct Batch {
  T* data;
  int64_t stride;
  long long batch_stride;

  [[nodiscard]] bool lies_on_device(int64_t rows, int64_t columns, int64_t count) const {
    return stand_in::is_on_device(data,
                                  sizeof(T) * ((count - 1) * batch_stride + (columns - 1) * stride + rows));
  }
};

/// With 10 of a float's 23 bits of mantissa.
std::vector<float> in_tf32(const float* data, int64_t rows, int64_t columns, int64_t stride) {
  constexpr std::uint32_t kLostBits = (1U << 13) - 1;
  std::vector<float> rounded((columns - 1) * stride + rows);
  std::transform(data, data + rounded.size(), rounded.begin(), [](float value) {
    return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + kLostBits / 2) & ~kLostBits);
  });
  return rounded;
}

/// Returns whether the sizes are valid, and aborts on a fault that the real one would not report.
template <class In, class Out>
bool check_gemm(cublasHandle_t handle, std::pair<int64_t, int64_t> a_shape,
                std::pair<int64_t, int64_t> b_shape, int64_t m, int64_t n, Batch<const In> a,
                Batch<const In> b, Batch<Out> c, int64_t count) {
  if (std::min({m, n, a_shape.first, a_shape.second, count}) < 1 || a.stride < a_shape.first ||
      b.stride < b_shape.first || c.stride < m)
    return false;
  if (!a.lies_on_device(a_shape.first, a_shape.second, count) ||
      !b.lies_on_device(b_shape.first, b_shape.second, count) || !c.lies_on_device(m, n, count)) {
    stand_in::die("a GEMM operand lies outside its allocation");
  }
  if (count > 1 && (a.batch_stride == 0 || b.batch_stride == 0)) stand_in::die("a GEMM batch has stride 0");
  if (count > 1 && c.batch_stride < (n - 1) * c.stride + m) stand_in::die("a GEMM's outputs overlap");
  if (stand_in::is_capturing() && !handle->has_workspace)
    stand_in::die("cuBLAS was captured without a workspace");
  if (handle->card != stand_in::current_card() || handle->card != stand_in::card_of(handle->stream))
    stand_in::die("a cuBLAS handle was used on another card");
  return true;
}

template <class F>
cublasStatus_t enqueue_gemm(cublasHandle_t handle, F work) {
  const cudaError_t status = stand_in::enqueue(handle->stream, [work] {
    ++stand_in::counts().kernels;
    work();
  });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

template <class T, class Gemm>
cublasStatus_t multiply(Gemm gemm, cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                        int64_t m, int64_t n, int64_t k, T alpha, Batch<const T> a, Batch<const T> b, T beta,
                        Batch<T> c, int64_t count) {
  const auto left_shape = op_a == CUBLAS_OP_N ? std::pair(m, k) : std::pair(k, m);
  const auto right_shape = op_b == CUBLAS_OP_N ? std::pair(k, n) : std::pair(n, k);
  if (!check_gemm(handle, left_shape, right_shape, m, n, a, b, c, count)) return CUBLAS_STATUS_INVALID_VALUE;
  const auto op = [](cublasOperation_t operation) {
    return operation == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
  };
  // The real one picks its kernel, and with it the order of each sum, by the product's shape.
  const int64_t slice = stand_in::kIsLikeAnH100 ? k / (1 + (m + 3 * n + 5 * count) % 4) + 1 : k;
  const auto product = [=](int64_t i, const T* left, const T* right) {
    for (int64_t first = 0; first < k; first += slice) {
      gemm(CblasColMajor, op(op_a), op(op_b), m, n, std::min(slice, k - first), alpha,
           left + first * (op_a == CUBLAS_OP_N ? a.stride : 1), a.stride,
           right + first * (op_b == CUBLAS_OP_N ? 1 : b.stride), b.stride, first == 0 ? beta : T{1},
           c.data + i * c.batch_stride, c.stride);
    }
  };
  [[maybe_unused]] const bool rounds = handle->allows_tf32;
  return enqueue_gemm(handle, [=] {
    for (int64_t i = 0; i < count; ++i) {
      const T* const left = a.data + i * a.batch_stride;
      const T* const right = b.data + i * b.batch_stride;
      if constexpr (std::is_same_v<T, float>) {
        if (rounds) {
          product(i, in_tf32(left, left_shape.first, left_shape.second, a.stride).data(),
                  in_tf32(right, right_shape.first, right_shape.second, b.stride).data());
          continue;
        }
      }
      product(i, left, right);
    }
  });
}

}  // namespace

/// Only the product of signed bytes, and only in the form that the tensor cores take.
cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                               int64_t m, int64_t n, int64_t k, const void* alpha, const void* left,
                               cudaDataType a_type, int64_t lda, const void* right, cudaDataType b_type,
                               int64_t ldb, const void* beta, void* out, cudaDataType c_type, int64_t ldc,
                               cublasComputeType_t compute_type, cublasGemmAlgo_t /*algorithm*/) {
  const auto address = [](const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); };
  if (a_type != CUDA_R_8I || b_type != CUDA_R_8I || c_type != CUDA_R_32I ||
      compute_type != CUBLAS_COMPUTE_32I || op_a != CUBLAS_OP_T || op_b != CUBLAS_OP_N ||
      (m | k | lda | ldb | ldc | address(left) | address(right) | address(out)) % 4 != 0)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const Batch<const std::int8_t> a{static_cast<const std::int8_t*>(left), lda, 0};
  const Batch<const std::int8_t> b{static_cast<const std::int8_t*>(right), ldb, 0};
  const Batch<std::int32_t> c{static_cast<std::int32_t*>(out), ldc, 0};
  if (!check_gemm(handle, {k, m}, {k, n}, m, n, a, b, c, 1)) return CUBLAS_STATUS_INVALID_VALUE;
  const int64_t scale = *static_cast<const std::int32_t*>(alpha);
  const int64_t kept = *static_cast<const std::int32_t*>(beta);
  return enqueue_gemm(handle, [=] {
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = 0; i < m; ++i) {
        const std::int8_t* const line = a.data + i * lda;
        std::int32_t& entry = c.data[i + j * ldc];
        const int64_t sum =
            kept * entry + scale * std::inner_product(line, line + k, b.data + j * ldb, int64_t{0});
        entry = static_cast<std::int32_t>(sum);
        if (entry != sum) stand_in::die("a GEMM's sum overflowed 32 bits");
      }
    }
  });
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  const std::lock_guard lock(stand_in::turn());
  ++stand_in::counts().handles;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  stand_in::wait_for_card(handle->card);
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  handle->has_workspace = false;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes) {
  handle->has_workspace = stand_in::is_on_device(workspace, bytes);
  // Nothing here uses it, and pages that are not resident cost nothing to protect.
  if (handle->has_workspace) madvise(workspace, bytes, MADV_DONTNEED);
  return handle->has_workspace ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

/// TF32 is only a permission, but the stand-in always uses it, so that tests see where it applies.
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->allows_tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_EXECUTION_FAILED ? "the function failed to launch on the GPU"
                                                  : "an invalid value was used as an argument";
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define STAND_IN_GEMMS(T, plain, batched, host_gemm)                                                       \
  cublasStatus_t plain(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int64_t m,   \
                       int64_t n, int64_t k, const T* alpha, const T* a, int64_t lda, const T* b,          \
                       int64_t ldb, const T* beta, T* c, int64_t ldc) {                                    \
    return batched(handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);          \
  }                                                                                                        \
  cublasStatus_t batched(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int64_t m, \
                         int64_t n, int64_t k, const T* alpha, const T* a, int64_t lda, long long a_step,  \
                         const T* b, int64_t ldb, long long b_step, const T* beta, T* c, int64_t ldc,      \
                         long long c_step, int64_t count) {                                                \
    return multiply<T>(host_gemm, handle, op_a, op_b, m, n, k, *alpha, {a, lda, a_step}, {b, ldb, b_step}, \
                       *beta, {c, ldc, c_step}, count);                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

STAND_IN_GEMMS(float, cublasSgemm_64, cublasSgemmStridedBatched_64, cblas_sgemm)
STAND_IN_GEMMS(double, cublasDgemm_64, cublasDgemmStridedBatched_64, cblas_dgemm)

namespace {

/// Its address is the library's handle.
char library_mark = 0;

}  // namespace

// Brackets around dlopen and dlsym keep the macros of cublas_v2.h off them.
void* stand_in_dlopen(const char* name, int mode) {
  if (name != "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)) return (dlopen)(name, mode);
  if (stand_in::number_in_environment("SNMF_STAND_IN_NO_CUBLAS", 0) == 0) return &library_mark;
  return (dlopen)((std::string("/dev/null/") + name).c_str(), mode);
}

void* stand_in_dlsym(void* library, const char* name) {
  if (library != &library_mark) return (dlsym)(library, name);
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  // As the real library exports them.
  const std::map<std::string, void*> functions{
      {"cublasGetStatusString", address(cublasGetStatusString)},
      {"cublasCreate_v2", address(cublasCreate)},
      {"cublasSetStream_v2", address(cublasSetStream)},
      {"cublasSetWorkspace_v2", address(cublasSetWorkspace)},
      {"cublasSetMathMode", address(cublasSetMathMode)},
      {"cublasSgemm_v2_64", address(cublasSgemm_64)},
      {"cublasDgemm_v2_64", address(cublasDgemm_64)},
      {"cublasSgemmStridedBatched_64", address(cublasSgemmStridedBatched_64)},
      {"cublasDgemmStridedBatched_64", address(cublasDgemmStridedBatched_64)},
      {"cublasGemmEx_64", address(cublasGemmEx_64)}};
  return functions.at(name);
}
