// Turns each slot's residual sums into its error and misfit (a SlotFit), and ranks the slots by misfit.
#pragma once

#include "kernels/losses/losses.hpp"
#include "kernels/solvers/batch.hpp"

namespace snmf::kernels {

/// `step.scores` holds the flags of FlagDead.
template <class T>
SNMF_HOST_AND_DEVICE SlotFit slot_fit_of(const HalfStep<T>& step, Index slot, const FitSums& sums,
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
  SlotFit* slot_fits;

  SNMF_MATH void operator()(Index slot) const {
    FitSums sums;
    for (Index i = 0; i < parts; ++i) sums = sums + partials[slot * parts + i];
    slot_fits[slot] = slot_fit_of(step, slot, sums, scale);
  }
};

struct RanksHigher {
  SNMF_HOST_AND_DEVICE bool operator()(const SlotFit& a, const SlotFit& b) const {
    return a.misfit != b.misfit ? a.misfit < b.misfit : a.restart < b.restart;
  }
};

}  // namespace snmf::kernels
