// How far a vector can turn among the fits whose error is no larger than the noise would leave the truth
// with.
#pragma once

#include <functional>

#include "host/solve/solution.hpp"

namespace snmf {

/// Pushes each vector away while the others follow, in two opposite ways if `both_ways`, and reports the
/// furthest fit of each push whose loss is within `loss_share` of the solution's. Returns false, having done
/// nothing, if that would cost more than `operations`. The `threads` report one at a time, in no fixed order.
bool push_within_noise(const Factors& solution, const kernels::ScaledData& data,
                       const kernels::Problem& problem, double loss_share, bool both_ways, double operations,
                       int threads, const std::function<void(const Factors&)>& on_fit);

}  // namespace snmf
