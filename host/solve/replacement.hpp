// Escapes a local minimum in which two components fit one part of the data and none fits another.
#pragma once

#include <functional>

#include "host/solve/line_scales.hpp"
#include "kernels/backend.hpp"

namespace snmf {

/// As data_product in solution.hpp, on some device.
using DataProduct = std::function<Matrix(kernels::Side side, const Matrix& b)>;

/// What the residual of a fit promises to trials.
enum class Promise {
  /// Every component has earned its place, as on faces, and a trial would only cost time.
  kNone,
  /// It has a piece that might repay the loss of the least useful component.
  kSome,
  /// Much of it is one piece, or the problem is so small that trials take milliseconds.
  kMuch
};
Promise promise_of(const kernels::Factors& factors, const kernels::ScaledData& data,
                   const kernels::Problem& problem, const LineScales& scales, const RestartRecord& record,
                   const DataProduct& product);

/// With much promise: how many replacements may fail in a row before refinement stops trying them.
Index replacements_to_try(const kernels::Problem& problem);

/// Merges one component into the others, and replaces it by a non-negative rank-one fit to the residual.
/// Attempt 0 takes the least useful component and the best such fit; later attempts vary them. `record` is
/// the restart's, and seeds the search.
kernels::Factors with_replacement(kernels::Factors factors, Index attempt, const kernels::ScaledData& data,
                                  const kernels::Problem& problem, const LineScales& scales,
                                  const RestartRecord& record, const DataProduct& product);

/// For learning in batches, under least squares. `factors` fit a batch, and `all_gram` is H H' over all the
/// samples. If a piece of the batch's residual gains more than the least useful component does over all of
/// them, this puts it in that component's column of W, and returns the column.
std::optional<Index> replace_for_batch(kernels::Factors& factors, const Matrix& all_gram,
                                       const kernels::ScaledData& batch, int threads);

double replacement_bytes(const kernels::Problem& problem);

}  // namespace snmf
