// Learns W from one batch of samples after another, keeping only their two sums.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

struct OnlineModel {
  /// With unit columns.
  Matrix w;
  /// As in BlockSums, in the data's own units. Under KL `product` is times W, entry by entry. Empty at first.
  Matrix product;
  Matrix gram;
  Index samples = 0;
};

/// Solves the batch's codes, adds its sums to the earlier ones, which count for less, and updates W. It reads
/// the options' loss, sparseness_w and threads, and runs on the CPU. Throws InputError unless X is dense and
/// whole.
void learn_batch(OnlineModel& model, const DataView& x, Options options);

}  // namespace snmf
