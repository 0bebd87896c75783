// Measures the constants of the cost model, for `snmf bench`.
#pragma once

#include <functional>

#include "host/solve/rates.hpp"

namespace snmf {

/// Units of work a second, where seconds_for(count) does `count` of them, from timings of about `seconds`.
/// The time of the first `least` is taken off, and with it whatever a run spends on starting and ending.
double rate_by_difference(const std::function<double(Index)>& seconds_for, double seconds, Index least = 1);

// In both, each timing lasts about `seconds`.
Rates measure_cpu_rates(double seconds);
/// The card must not have started yet. `module_seconds` is what loading the CUDA module took.
Rates measure_card_rates(const kernels::GpuBackend& gpu, double module_seconds, double seconds);

/// Seeded, from 0 to 1.
std::vector<float> uniform_entries(Shape shape);

}  // namespace snmf
