#include "host/solve/backends.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <omp.h>

#include <cstdlib>
#include <string_view>

#include "host/core/blas.hpp"
#include "snmf/errors.hpp"
#include "snmf/version.hpp"

namespace snmf {
namespace {

kernels::Backends load_cuda_backends() {
  const char* const named = std::getenv("SNMF_CUDA_MODULE");
  // The module brings in cuBLAS, which is large and slow to load, so the driver is tried first.
  if (named == nullptr && dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    throw std::runtime_error("no NVIDIA driver is installed");
  }
  void* const library = dlopen(named != nullptr ? named : "libsnmf_cuda.so", RTLD_NOW);
  void* const symbol = library != nullptr ? dlsym(library, kernels::kCudaModuleSymbol) : nullptr;
  if (symbol == nullptr) {
    throw std::runtime_error(fmt::format(
        "the CUDA module did not load ({}); it is built when nvcc 12 or later is found", dlerror()));
  }
  const auto& module = *static_cast<const kernels::CudaModule*>(symbol);
  if (std::string_view(module.version) != kVersion) {
    throw std::runtime_error(
        fmt::format("the CUDA module is of version {}, not {}", module.version, kVersion));
  }
  return module.backends();
}

}  // namespace

const kernels::Backends& cpus() {
  static const kernels::Backends backends = kernels::cpu_backends();
  return backends;
}

const Gpus& gpus() {
  static const Gpus found = []() -> Gpus {
    try {
      return {load_cuda_backends(), ""};
    } catch (const std::runtime_error& error) {
      return {{}, error.what()};
    }
  }();
  return found;
}

Choice choose_backend(const Resources& resources, bool worth_a_gpu,
                      const std::function<void(const kernels::Backend&)>& check_fit) {
  const Device wanted = resources.device;
  const kernels::Backend* const cpu = cpus().front().get();
  if (wanted == Device::kCpu) return {cpu, ""};
  if (wanted == Device::kAuto && !worth_a_gpu) return {cpu, "too little work to repay starting a GPU"};
  if (gpus().backends.empty()) {
    if (wanted == Device::kAuto) return {cpu, "no GPU: " + gpus().why_none};
    throw InputError(
        fmt::format("device is cuda, but there is no usable GPU: {}. Use cpu or auto", gpus().why_none));
  }
  const kernels::Backend* const gpu = gpus().backends[resources.gpu % gpus().backends.size()].get();
  if (wanted == Device::kCuda) return {gpu, ""};
  try {
    check_fit(*gpu);
    return {gpu, "a GPU is present, and the job is large"};
  } catch (const std::runtime_error& error) {
    return {cpu, error.what()};
  }
}

int thread_count(const Resources& resources) {
  return resources.threads > 0 ? resources.threads
                               : std::min(omp_get_max_threads(), threads_with_room_for_blas());
}

}  // namespace snmf
