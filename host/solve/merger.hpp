// Frees a component by handing its work to the others.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// The factors' Gram matrices, in weights that make squared errors close to the loss.
using Grams = std::array<Matrix, 2>;

// With `place` 0 these free the component that costs the least loss, with 1 the next. They return its number,
// and its vectors are then to be overwritten.

/// One of its vectors is replaced by a mixture of the others on its side.
Index merge_into_mixture(kernels::Factors& factors, Index place, const Grams& grams);

/// For KL, under which no count may go unexplained: two components become one with the row and column sums of
/// both. The rank is 2 or more.
Index merge_into_partner(kernels::Factors& factors, Index place, const Grams& grams);

}  // namespace snmf
