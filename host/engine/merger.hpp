// Frees a component by handing its work to the others.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// With `place` 0 it frees the component that costs the least loss, with 1 the next. Returns its number; its
/// vectors are then to be overwritten. `grams` are the factors', in the weights that are close to the loss.
Index merge_away(kernels::Factors& factors, Index place, const std::array<Matrix, 2>& grams, Loss loss);

}  // namespace snmf
