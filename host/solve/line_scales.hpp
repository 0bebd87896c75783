// How large each feature and each sample is. A line is a row or a column.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// By Side: a number for each row, and one for each column.
using LineValues = std::array<std::vector<double>, 2>;

/// In the solvers' units, and of the entries that are known.
struct LineScales {
  LineValues sums;
  /// By Side: whether a few lines dwarf the usual one.
  std::array<bool, 2> is_uneven{};
  /// The worse of those sides.
  std::optional<kernels::Side> uneven_side;
  /// What would be left of |X|, as a share of it, with its mean taken off or with all lines of the usual
  /// size; whichever is least.
  double finest_detail = 1;

  /// Up to this, a fit is exact as far as float32 can tell.
  [[nodiscard]] double exact_misfit() const { return 1e-5 * finest_detail; }
};

LineScales line_scales(const kernels::ScaledData& data);

}  // namespace snmf
