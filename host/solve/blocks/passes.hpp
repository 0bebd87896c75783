// An iteration on the blocks path: a pass that solves the codes, and the update of W from its sums.
#pragma once

#include "host/solve/blocks/sample_blocks.hpp"
#include "host/solve/running_restart.hpp"

namespace snmf {

/// It runs on the CPU, since it does not depend on the number of samples.
class UpdaterOfW {
 public:
  UpdaterOfW(const kernels::Problem& problem, const kernels::ModelTerms& terms);
  Matrix updated(const Matrix& w, kernels::BlockSums& sums);
  Matrix feasible(const Matrix& w) { return block_->feasible_w(w); }

 private:
  bool is_least_squares_;
  Matrix one_sample_;
  std::unique_ptr<kernels::SampleBlock> block_;
};

/// The passes over one rung.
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

  /// The first three must outlive it. The rung has this share of the samples. If the sums cannot tell the
  /// loss, it is measured from the residual, and for the W with which the pass began.
  Passes(const kernels::Problem& problem, const kernels::ScaledData& data, SampleBlocks& blocks,
         double share = 1, bool sums_tell_loss = false);

  Outcome run(Climb& climb, bool measures);
  /// For the whole data. With `is_last`, the blocks let go of their codes.
  kernels::Factors factors_with(Matrix w, bool is_last = true);

 private:
  [[nodiscard]] double penalties(const Matrix& w, const kernels::BlockSums& sums) const;

  const kernels::Problem& problem_;
  const kernels::ScaledData& data_;
  SampleBlocks& blocks_;
  double share_;
  bool sums_tell_loss_;
  kernels::ModelTerms terms_;
  UpdaterOfW updater_;
};

}  // namespace snmf
