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
};

/// `check_fit` throws InputError if the job is too big for a back end. Device::kAuto then uses the CPU.
Choice choose_backend(const Resources& resources, bool worth_a_gpu,
                      const std::function<void(const kernels::Backend&)>& check_fit);

int thread_count(const Resources& resources);

}  // namespace snmf
