// The leading singular vectors by randomised subspace iteration (Halko, Martinsson and Tropp 2011), whose
// cost is that of a few iterations of the solver.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

struct Svd {
  /// By Side.
  kernels::Factors vectors;
  std::vector<double> values;
};

/// The same span. There must be at least as many rows as columns.
Matrix orthonormalized(Matrix basis);

/// A few more than `rank` of them, if X has so many.
Svd leading_svd(const kernels::ScaledData& data, Index rank, int power_iterations, int threads);
double leading_svd_bytes(Shape shape, Index rank);

}  // namespace snmf
