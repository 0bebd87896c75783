// The part of a loss that no fit can lower. Left in, it would hide the progress on the rest, and a restart
// would stop far too soon.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// Whether the loss lets a fit give up on some entries, which then keep a large term: outliers under Huber's
/// loss, and entries near zero under a beta below 1.
bool leaves_outliers(const kernels::FitScale& loss);

/// StopRule::steady for such a loss: what the misfit's square has beyond that of its typical entries.
double steady_part(const kernels::Factors& factors, double misfit, const kernels::ScaledData& data,
                   Loss loss);

/// The share of these factors' loss that is noise, and not far outliers. A verdict measures differences
/// against it.
double share_in_noise(const kernels::Factors& factors, const kernels::ScaledData& data,
                      const kernels::Problem& problem);

}  // namespace snmf
