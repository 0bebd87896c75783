// A matrix or a subsample of it, cut into blocks of samples that threads, cards and processes share.
#pragma once

#include "host/solve/blocks/pairwise_sum.hpp"
#include "host/solve/blocks/sampling.hpp"
#include "host/solve/plan.hpp"

namespace snmf {

/// Sample by sample, as SampleBlock::save_codes writes them.
using Codes = std::vector<std::uint8_t>;

/// The blocks of this many samples. They depend on nothing but the problem and the kind of device. Samples
/// that a sparseness or a norm ties together are one block.
class BlockLayout {
 public:
  BlockLayout(const kernels::Problem& problem, Index samples, Device device);

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] Index first_sample(Index block) const { return block * samples_ / count_; }
  [[nodiscard]] Index most_samples() const { return kernels::divide_up(samples_, count_); }
  /// Each process has neighbouring blocks, from this one to the next process's first.
  [[nodiscard]] Index first_block(int process, int processes) const { return process * count_ / processes; }

 private:
  Index samples_;
  Index count_;
};

/// Whether the blocks of this many samples stay on the device between passes, and are not read again.
bool holds_blocks(const kernels::Problem& problem, Device device, Index samples);
/// The problem that one block poses.
kernels::Problem block_problem(const kernels::Problem& whole, Device device, Index samples, bool is_held);

/// Whether the whole data's blocks stay on the card from the first rung to the last restart.
bool keeps_whole_data(const kernels::Problem& problem, Device device);

/// The problem of Backend::open_basis.
kernels::Problem basis_problem(const kernels::Problem& whole, Device device);

class SampleBlocks {
 public:
  virtual ~SampleBlocks() = default;
  /// Goes on to a subsample, or to the whole data if that is empty. `codes` are empty before the first pass.
  virtual void begin(Subsample subsample, Codes codes) = 0;
  /// See SampleBlock::pass.
  virtual PairwiseSum pass(const kernels::HeldMatrix& w, Index number, bool measures) = 0;
  /// For each sample: the part of its squared norm that is not along the directions.
  virtual std::vector<double> unexplained(const Matrix& directions) = 0;
  /// With `is_last`, they are not kept.
  virtual Codes codes(bool is_last) = 0;
};

/// One process's share, on all the placement's devices. The placement and the data must outlive it.
std::unique_ptr<SampleBlocks> sample_blocks(const Placement& placement, const kernels::ScaledData& data,
                                            int process = 0, int processes = 1);

}  // namespace snmf
