// A start for data in which a few features or samples are far larger than the rest. From a random start every
// component fits those few, and the solvers stall with the rest unfitted.
#pragma once

#include <functional>

#include "host/solve/line_scales.hpp"

namespace snmf {

/// Fits a subset of the data with its rows or columns scaled to equal norms, and returns factors in the
/// data's scale.
kernels::Factors rescaled_start(const kernels::ScaledData& data, const kernels::Problem& problem,
                                const LineScales& scales, Index restart, const std::function<void()>& tick);

double rescaled_start_bytes(const kernels::Problem& problem);

}  // namespace snmf
