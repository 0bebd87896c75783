// Whether float32, or even float64, can hold a model's numbers.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// Sets ModelTerms::needs_float64 and `least_factor_entry`, once the other terms are set. Throws InputError
/// if float64 cannot hold the model either.
void suit_precision_to(kernels::ScaledData& data, Loss loss);

/// In solver units. A huge penalty makes its factor tiny.
bool is_too_large_for_float32(Penalty penalty);

Options in_float64(Options options);

}  // namespace snmf
