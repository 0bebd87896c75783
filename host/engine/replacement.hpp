// A way out of a poor fit, in which two components do the work of one while a part of the data has none.
#pragma once

#include "host/engine/line_scales.hpp"

namespace snmf {

/// Hands one component's work to the others, and puts the best non-negative rank-one piece of the residual in
/// its place. With `place` 0 that is the least useful component, with 1 the next.
/// `record` is the restart's, and seeds the search.
kernels::Factors with_replacement(kernels::Factors factors, Index place, const kernels::ScaledData& data,
                                  const kernels::Problem& problem, const LineScales& scales,
                                  const RestartRecord& record);

double replacement_bytes(const kernels::Problem& problem);

}  // namespace snmf
