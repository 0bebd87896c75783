// A cross-validation fold: a copy of the data with some known entries held out. They follow the pattern of
// the missing entries, because a hole in an image is much harder to fill than as many scattered pixels.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

class Fold {
 public:
  static double bytes(const kernels::Problem& problem);

  /// Takes only some of the samples if the data is large. All values are in solver units (see ScaledData).
  Fold(const kernels::ScaledData& data, const Options& options, std::uint64_t seed);
  Fold(const Fold&) = delete;
  Fold& operator=(const Fold&) = delete;

  /// The training data, with the same model, and with typical values at its missing and held-out entries.
  [[nodiscard]] const kernels::ScaledData& seen() const { return seen_; }
  [[nodiscard]] std::span<const SparseMatrix::Entry> held_out() const { return held_out_; }

 private:
  Shape shape_;
  std::vector<float> entries_;
  std::vector<SparseMatrix::Entry> held_out_;
  kernels::ScaledData seen_;
};

}  // namespace snmf
