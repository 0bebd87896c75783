// Decides how X is rounded to bytes for products by steps, and whether its values allow the solver's
// shortcuts.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// The data with `may_fit_closely` set, and with `byte_grids` if bytes hold every line exactly and the fit
/// will not be close. The solver would find any rounding of X and climb it, since its loss could not show
/// that. X must be dense. A missing entry counts as zero.
kernels::ScaledData with_byte_grids(kernels::ScaledData data, Index rank, int threads);

}  // namespace snmf
