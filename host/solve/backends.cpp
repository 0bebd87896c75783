#include "host/solve/backends.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <omp.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <set>
#include <string_view>

#include "host/core/blas.hpp"
#include "host/core/trace.hpp"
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
  *module.trace = kernels::active_trace;
  return module.backends();
}

/// Throws std::runtime_error unless the GPU fits a tiny matrix of rank 1. That needs its kernels, cuBLAS and
/// a graph.
void prove(const kernels::Backend& gpu) {
  static std::mutex mutex;
  static std::set<const kernels::Backend*> proved;
  const std::lock_guard lock(mutex);
  if (proved.contains(&gpu)) return;
  const Phase phase("test_gpu");
  constexpr std::array kEntries{1.0, 0.5, 0.5, 0.25};
  const kernels::ScaledData data{MatrixView::column_major(kEntries.data(), {2, 2}), 0, 2.25, 1.5625};
  const auto run = gpu.open({.shape = {2, 2}, .rank = 1, .unit_l1 = {}, .stop = {}}, data, 1);
  run->start(std::array<Index, 1>{0}, {});
  run->advance(3);
  if (const double error = run->slot_fits().front().relative_error; !(error < 1e-5))
    throw std::runtime_error(fmt::format("an exact factorization ended at error {}", error));
  proved.insert(&gpu);
}

/// Why the job should not run there. Empty if it may.
std::string objection_to(const kernels::Backend& gpu,
                         const std::function<void(const kernels::Backend&)>& check_fit) {
  try {
    prove(gpu);
  } catch (const std::runtime_error& error) {
    return fmt::format("the GPU ({}) failed its test: {}", gpu.description(), error.what());
  }
  try {
    if (check_fit) check_fit(gpu);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

/// The visible GPUs that fall to this process. Never empty.
std::vector<const kernels::Backend*> own_gpus(const Resources& resources) {
  const kernels::Backends& all = gpus().backends;
  if (resources.gpu) return {all[*resources.gpu % all.size()].get()};
  std::vector<const kernels::Backend*> own;
  for (std::size_t i = resources.process % all.size(); i < all.size(); i += resources.processes)
    own.push_back(all[i].get());
  return own;
}

}  // namespace

const kernels::Backends& cpus() {
  static const kernels::Backends backends = kernels::cpu_backends();
  return backends;
}

const Gpus& gpus() {
  static const Gpus found = []() -> Gpus {
    const Phase phase("load_cuda");
    try {
      return {load_cuda_backends(), ""};
    } catch (const std::runtime_error& error) {
      return {{}, error.what()};
    }
  }();
  return found;
}

Choice choose_backend(const Resources& resources, bool worth_a_gpu,
                      const std::function<void(const kernels::Backend&)>& check_fit, Index most_gpus) {
  const Device wanted = resources.device;
  const kernels::Backend* const cpu = cpus().front().get();
  if (wanted == Device::kCpu) return {cpu, ""};
  if (wanted == Device::kAuto && !worth_a_gpu) return {cpu, "too little work to repay starting a GPU"};
  if (gpus().backends.empty()) {
    if (wanted == Device::kAuto) return {cpu, "no GPU: " + gpus().why_none};
    throw InputError(
        fmt::format("device is cuda, but there is no usable GPU: {}. Use cpu or auto", gpus().why_none));
  }
  const std::vector<const kernels::Backend*> candidates = own_gpus(resources);
  Choice choice{nullptr, ""};
  std::string first_objection;
  for (const kernels::Backend* gpu : candidates) {
    if (choice.backend != nullptr &&
        (1 + std::ssize(choice.others) >= most_gpus || gpu->description() != choice.backend->description()))
      continue;
    // The first GPU, when it was asked for, reports its own faults.
    const bool is_asked_for = wanted == Device::kCuda && gpu == candidates.front();
    const std::string objection = is_asked_for ? "" : objection_to(*gpu, check_fit);
    if (first_objection.empty()) first_objection = objection;
    if (!objection.empty()) continue;
    if (choice.backend != nullptr) choice.others.push_back(gpu);
    if (choice.backend == nullptr) choice.backend = gpu;
  }
  if (choice.backend == nullptr) return {cpu, first_objection};
  if (wanted == Device::kAuto) choice.reason = "a GPU is present, and the job is large";
  return choice;
}

std::optional<double> free_bytes_on(const kernels::Backend& backend, const Resources& resources) {
  const std::optional<double> free = backend.free_bytes();
  if (!free || resources.memory_limit || resources.processes == 1) return free;
  const Index sharing = resources.gpu ? resources.processes
                                      : kernels::divide_up(resources.processes, std::ssize(gpus().backends));
  return *free / static_cast<double>(sharing);
}

int thread_count(const Resources& resources) {
  return resources.threads > 0 ? resources.threads
                               : std::min(omp_get_max_threads(), threads_with_room_for_blas());
}

}  // namespace snmf
