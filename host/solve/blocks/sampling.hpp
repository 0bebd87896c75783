// Weighted subsamples of a matrix whose loss stands for that of the whole, rare kinds of sample included.
#pragma once

#include <vector>

#include "kernels/backend.hpp"

namespace snmf {

/// Columns of X in rising order, each with the factor that gives it its weight in the loss.
struct Subsample {
  std::vector<Index> columns;
  std::vector<double> scales;
};

/// Whether scaling a sample is the same as weighting it, so that a subsample can favour the rare kinds.
bool draws_by_leverage(const kernels::Problem& problem);

/// Draws one sample from each of `count` equal slices of the total importance. A sample that is drawn twice
/// counts twice. Without `importance`, all are alike, and none is scaled.
Subsample draw_subsample(const kernels::Problem& problem, const std::vector<double>& importance, Index count,
                         Index restart);

/// What the principal components of a small subsample tell about the whole.
struct Pilot {
  /// Those components, each shortened in so far as it is weak. The part of a sample's squared norm that they
  /// leave is proportional to its ridge leverage (Cohen, Musco and Musco 2017), which is high for a rare
  /// kind.
  Matrix directions;
  /// The relative error that they leave in the subsample, or 1 if that cannot tell.
  double error = 0;
};
Pilot pilot_of(const kernels::ScaledData& data, const kernels::Problem& problem, Index samples);

}  // namespace snmf
