// How hard to draw missing entries toward their typical values. Left free, a component that a sample's known
// entries hardly touch can take any size there, and fills the missing ones with absurd numbers.
#pragma once

#include "host/solve/plan.hpp"
#include "kernels/backend.hpp"

namespace snmf {

/// The data, with a typical value for each missing entry: the mean, times an effect of its row and one of its
/// column. Each effect is drawn toward 1 as far as its own standard error asks.
kernels::ScaledData with_typical_values(kernels::ScaledData data);

/// The weight, up to `most`, with which fits best predict entries that are hidden from them. It is the
/// options' own if they have one, and 0 if nothing is missing.
double choose_shrinkage(const kernels::Backend& backend, const kernels::ScaledData& data,
                        const Options& options, const Monitor& monitor, double most = HUGE_VAL);

/// What that holds, besides the device's memory.
double shrinkage_bytes(const kernels::Problem& problem);

/// The data as the solvers fit it at this weight.
kernels::ScaledData with_shrinkage(kernels::ScaledData data, double weight);

}  // namespace snmf
