// A way out of a poor fit, in which two components do the work of one while a part of the data has none.
#pragma once

#include "host/solve/line_scales.hpp"
#include "kernels/backend.hpp"

namespace snmf {

/// How many may fail in a row before a fit is left as it is.
Index replacements_to_try(const kernels::Problem& problem);

/// Hands one component's work to the others, and puts a non-negative rank-one piece of the residual in its
/// place. Attempt 0 takes the least useful component and the best piece, and later ones take others. `record`
/// is the restart's, and seeds the search.
kernels::Factors with_replacement(kernels::Factors factors, Index attempt, const kernels::ScaledData& data,
                                  const kernels::Problem& problem, const LineScales& scales,
                                  const RestartRecord& record);

double replacement_bytes(const kernels::Problem& problem);

}  // namespace snmf
