// A start for data in which a few features, or samples, dwarf the rest. From a random start every component
// is drawn to those few, and the solvers stall with the rest unfitted.
#pragma once

#include <functional>

#include "host/solve/line_scales.hpp"

namespace snmf {

/// Fits a sample of the data with all lines brought to one size, and returns that fit in the data's scale.
kernels::Factors rescaled_start(const kernels::ScaledData& data, const kernels::Problem& problem,
                                const LineScales& scales, Index restart, const std::function<void()>& tick);

double rescaled_start_bytes(const kernels::Problem& problem);

}  // namespace snmf
