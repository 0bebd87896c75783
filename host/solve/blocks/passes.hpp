// An iteration on the blocks path: a pass that solves the codes, and the update of W from its sums.
#pragma once

#include "host/solve/blocks/sample_blocks.hpp"
#include "host/solve/running_restart.hpp"

namespace snmf {

/// It runs on the CPU, since it does not depend on the number of samples.
class UpdaterOfW {
 public:
  explicit UpdaterOfW(const kernels::Problem& problem);
  Matrix updated(const Matrix& w, kernels::BlockSums& sums);

 private:
  bool is_least_squares_;
  Matrix one_sample_;
  std::unique_ptr<kernels::SampleBlock> block_;
};

class Passes {
 public:
  struct Outcome {
    /// The W that goes with the codes as they now are.
    Matrix w;
    bool is_kept = true;
    /// NaN unless they were measured.
    double error = NAN;
    double misfit = NAN;
  };

  /// All three must outlive it.
  Passes(const kernels::Problem& problem, const kernels::ScaledData& data, SampleBlocks& blocks)
      : problem_(problem), data_(data), blocks_(blocks), updater_(problem) {}

  /// Least squares is always measured, from the sums alone.
  Outcome run(Climb& climb, bool measures);
  /// For the whole data. The blocks let go of their codes.
  kernels::Factors factors_with(Matrix w);

 private:
  const kernels::Problem& problem_;
  const kernels::ScaledData& data_;
  SampleBlocks& blocks_;
  UpdaterOfW updater_;
};

}  // namespace snmf
