// PCA and k-means, which Lee and Seung compare with NMF. Both take any finite numbers, and run on the CPU in
// float64.
#pragma once

#include <functional>

#include "host/core/scan.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

/// X is about W H, plus `mean` in every column where there is one.
struct Baseline {
  Matrix w;
  Matrix h;
  Matrix mean;
  /// The best run, with its relative error.
  RestartRecord best;
  double loss = 0;
  /// The loss at a relative error of 1.
  double unit_loss = 0;
  /// For k-means: a record of every run, and the best run's convergence trace.
  std::vector<RestartRecord> restarts;
  std::vector<TracePoint> trace;
  /// Of PCA: each component's share of the variance.
  std::vector<double> variance_shares;

  /// Sets the error and the loss from sums over X times 2^exponent.
  void set_error(double residual_squares, double data_squares, int exponent);
};

/// The memory that each method needs besides its input.
double pca_bytes(const DataSize& size, Index rank);
double k_means_bytes(Shape shape, Index rank);

/// W has orthonormal columns, each with its largest entry positive. `tick` is called during long work, and
/// may throw.
Baseline principal_components(const DataView& x, Index rank, const Resources& resources,
                              const std::function<void()>& tick, const std::optional<EntryScan>& known = {});

struct KMeansOptions {
  Index clusters = 0;
  Index restarts = 1;
  Index max_iter = 0;
  std::uint64_t seed = 0;
  int threads = 1;
};
/// Lloyd's algorithm from k-means++ starts. W holds the centres, and each column of H a single 1.
Baseline k_means(const MatrixView& x, const KMeansOptions& options,
                 const std::function<void(const Progress&)>& on_progress);

/// X with its largest magnitude in [1, 2). Throws InputError for an entry that is not finite, or all zeros.
struct ScaledCopy {
  Matrix x;
  int exponent;
  double squares;

  explicit ScaledCopy(const MatrixView& data);
};

}  // namespace snmf
