#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// The data, with a typical value for each missing entry: the mean, times an effect of its row and one of its
/// column. Each effect is drawn toward 1 as far as its own standard error asks.
kernels::ScaledData with_typical_values(kernels::ScaledData data);

}  // namespace snmf
