#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// The NNDSVD start (Boutsidis and Gallopoulos 2008): from each leading singular pair, the heavier of its
/// positive and negative parts. Components beyond the smaller side of X are zero.
kernels::Factors nndsvd(const kernels::ScaledData& data, Index rank, int threads);

double nndsvd_bytes(Shape shape, Index rank);

}  // namespace snmf
