// Decides how X is rounded to bytes for products by steps, and whether its values allow the solver's
// shortcuts.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// The data with `may_fit_closely` set, and with `byte_grids` if every line's levels are closer together than
/// the noise that a fit of this rank must leave. Coarser bytes would mislead the solver. X must be dense,
/// with no missing entry.
kernels::ScaledData with_byte_grids(kernels::ScaledData data, Index rank, int threads);

}  // namespace snmf
