// How large each feature and each sample is. A line is a row or a column.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// By Side: a number for each row, and one for each column.
using LineValues = std::array<std::vector<double>, 2>;

/// Measured over the known entries, in solver units (see ScaledData). Norms are weighted as the loss is.
struct LineScales {
  LineValues sums;
  /// By Side: whether the largest line's norm is far above the median's.
  std::array<bool, 2> is_uneven{};
  /// The more uneven side, if either is uneven.
  std::optional<kernels::Side> uneven_side;
  /// The size of the finest structure worth fitting, relative to |X|: the norm that X would have with its
  /// mean subtracted, or with every row or every column at the median norm, whichever is least.
  double finest_detail = 1;

  /// A fit with at most this misfit is exact as far as float32 can tell.
  [[nodiscard]] double exact_misfit() const { return 1e-5 * finest_detail; }
};

LineScales line_scales(const kernels::ScaledData& data, int threads = 1);

}  // namespace snmf
