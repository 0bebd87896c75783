// Picks a job's device. Device::kAuto takes the one that cost_model.hpp expects to finish first.
#pragma once

#include <functional>

#include "host/solve/backends.hpp"
#include "host/solve/cost_model.hpp"
#include "snmf/errors.hpp"

namespace snmf {

using CheckFit = std::function<void(const kernels::Backend&)>;

/// `check_fit` throws InputError if the job does not suit a GPU. Such a GPU, or one that fails a small test,
/// is passed over by Device::kAuto, and is never one of the `others`.
Choice choose_backend(const Resources& resources, const Workload& workload, const CheckFit& check_fit = {});

double cpu_seconds(const Resources& resources, const Workload& workload);
/// On the CPU or on a card, as far as that can be told without looking for one.
double least_seconds(const Resources& resources, const Workload& workload);

/// Whether `choose_backend` would look for a GPU, and might find one. This starts nothing.
bool may_take_gpu(const Resources& resources, const Workload& workload);

/// If the job may take a GPU, starts that on a thread of its own. The caller must hold a GpuUse.
void start_gpus_meanwhile(const Resources& resources, const Workload& workload);

/// Calls plan(resources), which throws InputError if a job cannot run, before the job's input loads. While a
/// GPU is starting, a job that fits the CPU is not kept waiting for it.
template <class F>
auto plan_ahead(const Resources& resources, const Workload& workload, F plan) {
  if (!may_take_gpu(resources, workload)) return plan(resources);
  start_gpus_meanwhile(resources, workload);
  Resources on_cpu = resources;
  on_cpu.device = Device::kCpu;
  try {
    return plan(on_cpu);
  } catch (const InputError&) {
    return plan(resources);
  }
}

struct CardForecast {
  std::string description;
  /// With start-up.
  double seconds = 0;
  Index cards = 1;
  /// False if the machine has no card, and the reference card stands for one.
  bool is_present = true;
};

/// For the best of this process's cards, whatever the job's device. This loads the CUDA module.
CardForecast forecast_on_cards(const Resources& resources, const Workload& workload);

}  // namespace snmf
