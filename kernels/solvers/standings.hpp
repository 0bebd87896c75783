// Turns each slot's residual sums into its error and misfit (a Standing), and ranks the slots by misfit.
#pragma once

#include "kernels/losses/losses.hpp"
#include "kernels/solvers/batch.hpp"

namespace snmf::kernels {

/// `step.scores` holds the flags of FlagDead.
template <class T>
SNMF_HOST_AND_DEVICE Standing standing_of(const HalfStep<T>& step, Index slot, const FitSums& sums,
                                          const FitScale& scale) {
  double dead = 0;
  for (Index k = 0; k < step.rank; ++k) dead += step.scores[slot * step.rank + k];
  // NaN becomes infinity, so that it ranks last.
  return {slot, step.slot_states[slot].restart, smaller(scale.relative_error(sums), double{kInfinity}),
          static_cast<Index>(dead), smaller(scale.misfit(sums), double{kInfinity})};
}

/// A thread for each slot adds its partial sums, in a fixed order.
template <class T>
struct JudgeSlot {
  HalfStep<T> step;
  const FitSums* partials;
  Index parts;
  FitScale scale;
  Standing* standings;

  SNMF_MATH void operator()(Index slot) const {
    FitSums sums;
    for (Index i = 0; i < parts; ++i) sums = sums + partials[slot * parts + i];
    standings[slot] = standing_of(step, slot, sums, scale);
  }
};

struct RanksHigher {
  SNMF_HOST_AND_DEVICE bool operator()(const Standing& a, const Standing& b) const {
    return a.misfit != b.misfit ? a.misfit < b.misfit : a.restart < b.restart;
  }
};

}  // namespace snmf::kernels
