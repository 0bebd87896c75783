// An iteration on the blocks path: a pass that solves the codes, and the update of W from its sums.
#pragma once

#include "host/solve/blocks/sample_blocks.hpp"
#include "host/solve/running_restart.hpp"

namespace snmf {

/// The passes over one rung.
class Passes {
 public:
  struct Outcome {
    bool is_kept = true;
    /// NaN unless they were measured.
    double error = NAN;
    double misfit = NAN;
  };

  /// The first four must outlive it. The rung has this share of the samples. If the sums cannot tell the
  /// loss, it is measured from the residual, and for the W with which the pass began.
  Passes(const Placement& placement, const kernels::ScaledData& data, SampleBlocks& blocks, Climb& climb,
         double share = 1, bool sums_tell_loss = false);

  Outcome run(bool measures);
  /// The climb's own matrices are not kept up to date.
  void save(kernels::Basis& basis) const { updater_->save(basis); }
  /// On the top rung: the codes, and the W that goes with them.
  kernels::Factors factors(bool is_last = true);

 private:
  const kernels::Problem& problem_;
  const kernels::ScaledData& data_;
  SampleBlocks& blocks_;
  Climb& climb_;
  double share_;
  bool sums_tell_loss_;
  std::unique_ptr<kernels::BasisUpdater> updater_;
  kernels::Held trial_;
};

/// H', from the whole data's codes.
Matrix factor_of(const Codes& codes, const kernels::Problem& problem);

}  // namespace snmf
