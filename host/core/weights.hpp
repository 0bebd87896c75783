// What a weight of zero means for the data.
#pragma once

#include "snmf/matrix.hpp"

namespace snmf {

bool has_weightless_entry(const Matrix& weights);

/// Whether some feature has no weight in any sample, so that no sparseness can be held in W.
bool has_weightless_row(const Matrix& weights);

/// A copy of X in which each entry of no weight is missing, whatever it held. `weights` is as in Options.
Matrix without_weightless(const MatrixView& x, const Matrix& weights);

}  // namespace snmf
