// Chooses how strongly the fit at missing entries is drawn toward typical values. Without shrinkage, a
// component that barely overlaps a sample's known entries can take any size, and predicts absurd values.
#pragma once

#include "host/solve/plan.hpp"
#include "kernels/backend.hpp"

namespace snmf {

/// The data, with a typical value for each missing entry: the mean times a row effect and a column effect.
/// Each effect is shrunk toward 1, the more so the larger its standard error.
kernels::ScaledData with_typical_values(kernels::ScaledData data);

/// The weight, up to `most`, that best predicts held-out entries. Returns Options::shrinkage if that is set,
/// and 0 if nothing is missing. `data` has its model's terms.
double choose_shrinkage(const kernels::Backend& backend, const kernels::ScaledData& data,
                        const Options& options, const Monitor& monitor, double most = HUGE_VAL);

/// The memory that choose_shrinkage needs, besides the device's.
double shrinkage_bytes(const kernels::Problem& problem);

/// The data as the solvers fit it at this weight.
kernels::ScaledData with_shrinkage(kernels::ScaledData data, double weight);

}  // namespace snmf
