#include "host/solve/backends.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <omp.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <future>
#include <mutex>
#include <set>
#include <string_view>

#include "host/core/blas.hpp"
#include "host/core/trace.hpp"
#include "snmf/version.hpp"

namespace snmf {
namespace {

std::atomic<bool> are_gpus_loaded = false;
std::atomic<Index> gpu_uses = 0;

/// Never destroyed, since a process may end while its thread is at work.
struct GpuStart {
  std::mutex mutex;
  std::future<void> future;
};
GpuStart& gpu_start = *new GpuStart;
std::atomic<bool> is_start_under_way = false;

kernels::Backends load_cuda_backends() {
  if (!has_gpu_driver()) throw std::runtime_error("no NVIDIA driver is installed");
  const char* const named = std::getenv("SNMF_CUDA_MODULE");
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

double general_error(const kernels::Backend& gpu, const kernels::Problem& problem,
                     const kernels::ScaledData& data) {
  const auto run = gpu.open(problem, data, 1);
  run->start(std::array<Index, 1>{0}, {});
  run->advance(problem.stop.max_iter);
  return run->slot_fits().front().relative_error;
}

double fused_error(const kernels::Backend& gpu, const kernels::Problem& problem,
                   const kernels::ScaledData& data) {
  return gpu.hold(data, 1)->solve(problem, 0, 1, {})->records().front().relative_error;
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
      Gpus loaded{load_cuda_backends(), ""};
      are_gpus_loaded = true;
      return loaded;
    } catch (const std::runtime_error& error) {
      return {{}, error.what()};
    }
  }();
  return found;
}

bool has_loaded_gpus() { return are_gpus_loaded; }

bool has_gpu_driver() {
  return std::getenv("SNMF_CUDA_MODULE") != nullptr || dlopen("libcuda.so.1", RTLD_LAZY) != nullptr;
}

void prove(const kernels::Backend& gpu, Path path) {
  static std::mutex mutex;
  static std::set<std::pair<const kernels::Backend*, Path>> proved;
  const std::lock_guard lock(mutex);
  if (proved.contains({&gpu, path})) return;
  const Phase phase("test_gpu");
  constexpr std::array kEntries{1.0, 0.5, 0.5, 0.25};
  const kernels::ScaledData data{MatrixView::column_major(kEntries.data(), {2, 2}), 0, 2.25, 1.5625};
  const kernels::Problem problem{.shape = {2, 2}, .rank = 1, .unit_l1 = {}, .stop = {.max_iter = 3}};
  const double error = (path == Path::kFused ? fused_error : general_error)(gpu, problem, data);
  if (!(error < 1e-5))
    throw std::runtime_error(fmt::format("an exact factorization ended at error {}", error));
  proved.emplace(&gpu, path);
}

void begin_gpu_start(std::function<void()> start) {
  const std::lock_guard lock(gpu_start.mutex);
  if (is_start_under_way) return;
  gpu_start.future = std::async(std::launch::async, std::move(start));
  is_start_under_way = true;
}

void await_gpu_start() {
  if (!is_start_under_way) return;
  const std::lock_guard lock(gpu_start.mutex);
  gpu_start.future.wait();
  is_start_under_way = false;
}

bool is_gpu_starting() {
  const std::lock_guard lock(gpu_start.mutex);
  return is_start_under_way &&
         gpu_start.future.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

GpuUse::GpuUse() { ++gpu_uses; }

GpuUse::GpuUse(const GpuUse& /*other*/) noexcept { ++gpu_uses; }

GpuUse::~GpuUse() {
  if (--gpu_uses > 0) return;
  await_gpu_start();
  if (!are_gpus_loaded) return;
  for (const auto& gpu : gpus().backends) as_gpu(*gpu).give_back_memory();
}

Index processes_on_a_card(const Resources& resources) {
  if (resources.gpu || resources.processes == 1) return resources.processes;
  return kernels::divide_up(resources.processes, std::ssize(gpus().backends));
}

std::optional<double> free_bytes_on(const kernels::Backend& backend, const Resources& resources) {
  const std::optional<double> free = backend.free_bytes();
  if (!free || resources.memory_limit) return free;
  return *free / static_cast<double>(processes_on_a_card(resources));
}

int thread_count(const Resources& resources) {
  return resources.threads > 0 ? resources.threads
                               : std::min(omp_get_max_threads(), threads_with_room_for_blas());
}

}  // namespace snmf
