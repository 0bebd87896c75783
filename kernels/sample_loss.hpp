// One sample's loss as a function of its code h, with W fixed. It runs on the CPU, in float64.
#pragma once

#include "kernels/losses/losses.hpp"

namespace snmf::kernels {

struct SampleLoss {
  /// W lies in bands of this many rows, each column-major. Its rows are padded with zeros to whole bands.
  static constexpr Index kBandRows = 32;
  /// Sums for a component come in this many parts.
  static constexpr Index kParts = 8;

  const double* w;
  /// NaN where an entry does not count, as in the padding.
  const double* x;
  Index length;
  Index rank;
  FitScale loss;
};

/// What `evaluate` writes.
struct SampleSlopes {
  /// By entry: W h, Slope::rise over that, and the loss's relative_curvature.
  double* fitted;
  double* weights;
  double* curvatures;
  /// The gradient's two parts, which it adds to. Each has SampleLoss::kParts numbers for each component.
  Slope<double*> parts;
};

/// Returns the loss, if it is to be measured.
double evaluate(const SampleLoss& sample, const double* h, const SampleSlopes& out, bool measures);

/// The Hessian where that was last called, with no entry's relative curvature below `least`.
void form_hessian(const SampleLoss& sample, const SampleSlopes& at, double least, double* hessian);

}  // namespace snmf::kernels
