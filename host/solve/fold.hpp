// A copy of data that has missing entries, with more of them hidden. They are hidden in the pattern of those
// that are missing: a hole in an image is much harder to fill than as many scattered pixels.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

class Fold {
 public:
  static double bytes(const kernels::Problem& problem);

  /// Of large data it takes only some of the samples. Everything is in the solvers' units.
  Fold(const kernels::ScaledData& data, Index rank, std::uint64_t seed);
  Fold(const Fold&) = delete;
  Fold& operator=(const Fold&) = delete;

  /// With typical values.
  [[nodiscard]] const kernels::ScaledData& seen() const { return seen_; }
  [[nodiscard]] std::span<const SparseMatrix::Entry> held_out() const { return held_out_; }

 private:
  Shape shape_;
  std::vector<float> entries_;
  std::vector<SparseMatrix::Entry> held_out_;
  kernels::ScaledData seen_;
};

}  // namespace snmf
