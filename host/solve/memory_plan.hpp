// Fits a factorization into the memory: how X is held, the size of its waves, and the room for its verdict.
#pragma once

#include "host/solve/plan.hpp"

namespace snmf {

/// Holds X in the quickest way that fits. Throws InputError if not even one restart does.
Placement fit_into_memory(const kernels::Backend& backend, kernels::Problem problem, Path path,
                          const DataSize& size, const Options& options);

/// Gives the verdict on a sparse X the room for a dense copy, if there is any.
void make_room_to_judge_densely(Placement& placement, const Options& options);

}  // namespace snmf
