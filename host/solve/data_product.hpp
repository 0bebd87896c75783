#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// X B for the side of W, and X'B for that of H, in float64 and in the solvers' units.
/// A missing entry counts as the mean.
Matrix data_product(const kernels::ScaledData& data, kernels::Side side, const Matrix& b, int threads);

}  // namespace snmf
