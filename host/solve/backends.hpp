// Finds the back ends, and picks one for a job.
#pragma once

#include <functional>
#include <string>

#include "kernels/backend.hpp"

namespace snmf {

/// Best first, and never empty.
const kernels::Backends& cpus();

struct Gpus {
  kernels::Backends backends;
  std::string why_none;
};

/// Loads the CUDA module on first use: the one that SNMF_CUDA_MODULE names, or else the program's own.
const Gpus& gpus();

struct Choice {
  const kernels::Backend* backend;
  /// Empty unless Device::kAuto chose.
  std::string reason;
  /// More GPUs of the same kind, for a job that can use them.
  std::vector<const kernels::Backend*> others = {};
};

/// `check_fit` throws InputError if the job does not suit a GPU. Such a GPU, or one that fails a small test,
/// is passed over by Device::kAuto, and is never one of the `others`.
Choice choose_backend(const Resources& resources, bool worth_a_gpu,
                      const std::function<void(const kernels::Backend&)>& check_fit, Index most_gpus = 1);

/// This process's share of a GPU's free memory. Absent for a CPU.
std::optional<double> free_bytes_on(const kernels::Backend& backend, const Resources& resources);

int thread_count(const Resources& resources);

}  // namespace snmf
