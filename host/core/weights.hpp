// What a weight of zero means for the data.
#pragma once

#include <optional>

#include "snmf/matrix.hpp"

namespace snmf {

bool has_weightless_entry(const Matrix& weights);

/// No sparseness can be held across such a line.
std::optional<Index> first_weightless_column(const MatrixView& weights);

/// A copy of X in which each entry of no weight is missing, whatever it held. `weights` is as in Options.
Matrix without_weightless(const MatrixView& x, const Matrix& weights);

}  // namespace snmf
