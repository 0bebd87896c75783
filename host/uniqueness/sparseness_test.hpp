// Whether the data has the sparseness that a fit was held at. An overstated sparseness makes zeros, and so a
// valid proof about the wrong product. A free fit, started from the solution, shows that by its lower loss.
#pragma once

#include "host/solve/restarts.hpp"
#include "host/uniqueness/judge.hpp"

namespace snmf {

/// By what share the true factors' loss may exceed the best fit's, which has taken up some of the noise.
/// Absent if the fit leaves no degrees of freedom from which to tell.
std::optional<double> loss_share_of_noise(const kernels::ScaledData& data, Index rank);

/// The most iterations of the free fit: about what one of these restarts took, and at most a tenth of what
/// many did.
Index free_fit_iterations(const RestartTally& tally);

/// Runs the free fit as `placement` ran the restarts, on the same `data`, into whose terms `map` takes the
/// solution. Absent if no sparseness is held, if the solution has not converged, or if the data is too small
/// to tell the noise from.
std::optional<SparsenessTest> test_sparseness(
    const Placement& placement, const kernels::ScaledData& data, const Judgement& judgement,
    Index most_iterations, const Restarts::Tick& tick = [](const BatchProgress&) {},
    const FactorMap& map = {});

}  // namespace snmf
