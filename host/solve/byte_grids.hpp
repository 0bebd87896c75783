// Decides how X is rounded to bytes for products by steps, and whether that holds it well enough.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// The data with its `byte_grids`, unless too many entries would be rounded coarsely. That is so where a few
/// rows or columns are far larger than the rest. X must be dense, with no missing entry.
kernels::ScaledData with_byte_grids(kernels::ScaledData data, int threads);

}  // namespace snmf
