// cuBLAS, which takes hundreds of megabytes and is slow to load, so it is opened only for a first product.
#pragma once

#include <cublas_v2.h>
#include <dlfcn.h>

#include <string>

#include "kernels/cuda/runtime.cuh"

// cublas_v2.h renames most functions by macros, which must be expanded before the name is quoted.
#define SNMF_QUOTED(name) #name
#define SNMF_FROM_CUBLAS(function) find<decltype(&(function))>(SNMF_QUOTED(function))

namespace snmf::kernels::gpu {

class CublasLibrary {
  /// It is never closed.
  void* library_ = open();

 public:
  /// Throws std::runtime_error if it is not installed.
  static const CublasLibrary& loaded() {
    static const CublasLibrary library;
    return library;
  }

  decltype(&cublasGetStatusString) status_string = SNMF_FROM_CUBLAS(cublasGetStatusString);
  decltype(&cublasCreate) create = SNMF_FROM_CUBLAS(cublasCreate);
  decltype(&cublasSetStream) set_stream = SNMF_FROM_CUBLAS(cublasSetStream);
  decltype(&cublasSetWorkspace) set_workspace = SNMF_FROM_CUBLAS(cublasSetWorkspace);
  decltype(&cublasSetMathMode) set_math_mode = SNMF_FROM_CUBLAS(cublasSetMathMode);
  decltype(&cublasSgemm_64) sgemm = SNMF_FROM_CUBLAS(cublasSgemm_64);
  decltype(&cublasDgemm_64) dgemm = SNMF_FROM_CUBLAS(cublasDgemm_64);
  decltype(&cublasSgemmStridedBatched_64) sgemm_batch = SNMF_FROM_CUBLAS(cublasSgemmStridedBatched_64);
  decltype(&cublasDgemmStridedBatched_64) dgemm_batch = SNMF_FROM_CUBLAS(cublasDgemmStridedBatched_64);
  decltype(&cublasGemmEx_64) mixed_gemm = SNMF_FROM_CUBLAS(cublasGemmEx_64);

 private:
  [[noreturn]] static void fail() {
    const std::string version = std::to_string(CUBLAS_VER_MAJOR);
    throw std::runtime_error("this job needs cuBLAS " + version + ", which did not load (" + dlerror() +
                             "); install it with the CUDA Toolkit or as the wheel's extra [cuda" + version +
                             "], or use the CPU");
  }

  /// The loader searches this module's own run path, as it would for a linked library.
  static void* open() {
    void* const library = dlopen(("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR)).c_str(), RTLD_LAZY);
    if (library == nullptr) fail();
    return library;
  }

  template <class Function>
  Function find(const char* name) const {
    void* const symbol = dlsym(library_, name);
    if (symbol == nullptr) fail();
    return reinterpret_cast<Function>(symbol);
  }
};

inline const CublasLibrary& cublas() { return CublasLibrary::loaded(); }

inline void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  forget_last_error();
  throw std::runtime_error(std::string(call) + " failed: " + cublas().status_string(status));
}

}  // namespace snmf::kernels::gpu

#undef SNMF_FROM_CUBLAS
#undef SNMF_QUOTED
