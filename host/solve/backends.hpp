// Finds the back ends, starts the GPUs, and gives their memory back after a job.
#pragma once

#include <functional>
#include <string>

#include "kernels/gpu_backend.hpp"

namespace snmf {

/// Best first, and never empty.
const kernels::Backends& cpus();

struct Gpus {
  kernels::Backends backends;
  std::string why_none;
};

/// Loads the CUDA module on first use: the one that SNMF_CUDA_MODULE names, or else the program's own.
const Gpus& gpus();
/// Whether `gpus` has been called, and has found one.
bool has_loaded_gpus();
/// Whether it could find one. This starts nothing.
bool has_gpu_driver();

/// For one of `gpus()`.
inline const kernels::GpuBackend& as_gpu(const kernels::Backend& backend) {
  return static_cast<const kernels::GpuBackend&>(backend);
}

/// Throws std::runtime_error unless the GPU fits a tiny matrix on this path. Only the general one needs
/// cuBLAS.
void prove(const kernels::Backend& gpu, Path path);

/// Calls `start` on a thread of its own, unless one is at work already. What it throws is dropped, since the
/// job will meet the same fault.
void begin_gpu_start(std::function<void()> start);
void await_gpu_start();
bool is_gpu_starting();

/// Whatever may use a GPU holds one. When the process's last is destroyed, it waits for a start that is under
/// way, and the GPUs give their memory back.
struct GpuUse {
  GpuUse();
  GpuUse(const GpuUse& /*other*/) noexcept;
  GpuUse& operator=(const GpuUse&) = default;
  ~GpuUse();
};

struct Choice {
  const kernels::Backend* backend;
  /// Empty unless Device::kAuto chose.
  std::string reason;
  /// More GPUs of the same kind, for a job that can use them.
  std::vector<const kernels::Backend*> others = {};
  GpuUse use = {};
};

/// How many of this machine's processes use each of this one's GPUs.
Index processes_on_a_card(const Resources& resources);
/// This process's share of a GPU's free memory. Absent for a CPU.
std::optional<double> free_bytes_on(const kernels::Backend& backend, const Resources& resources);

int thread_count(const Resources& resources);

}  // namespace snmf
