// Some of a matrix's samples, with their part of its model: a block, a subsample or a fold.
#pragma once

#include <span>

#include "kernels/blocks_path.hpp"

namespace snmf {

/// The problem that this many of the samples pose. Its counts of entries are those to be expected.
kernels::Problem for_samples(kernels::Problem problem, Index samples);

/// W's penalty, set against the loss of this share of the samples.
Penalty penalty_for_share(Penalty on_w, kernels::Scale scale, double share);

/// The columns' entries, times 2^exponent and times any scales.
SparseMatrix columns_of(const SparseMatrix& matrix, std::span<const Index> columns, int exponent = 0,
                        std::span<const double> scales = {});
/// Null stays null.
std::shared_ptr<const Matrix> columns_of(const std::shared_ptr<const Matrix>& matrix,
                                         std::span<const Index> columns);

class SomeSamples {
 public:
  /// These columns, in rising order, each times its scale. Without scales they must be neighbours, and a
  /// dense X is not copied. Nor is it if it lies `on_card` already, as in ScaledData::held_x.
  SomeSamples(const kernels::ScaledData& whole, std::span<const Index> columns,
              std::span<const double> scales, Precision precision, std::vector<kernels::Held> on_card = {});
  SomeSamples(const SomeSamples&) = delete;
  SomeSamples& operator=(const SomeSamples&) = delete;

  /// It keeps the whole's sums as its scale, so that the parts' squared errors add up.
  [[nodiscard]] const kernels::ScaledData& part() const { return part_; }
  /// The same as data on its own, with its own sums.
  [[nodiscard]] kernels::ScaledData alone(Loss loss, int threads) const;

 private:
  std::shared_ptr<void> dense_;
  SparseMatrix sparse_;
  kernels::ScaledData part_;
};

}  // namespace snmf
