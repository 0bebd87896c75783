// A start for a close fit to many samples. What is left of its error lies in the few samples just outside the
// cone of W, and all the samples inside hold W back, so the solver reaches them only after many thousands of
// iterations. The same goes for H and many features.
#pragma once

#include <functional>
#include <optional>

#include "kernels/backend.hpp"

namespace snmf {

/// The fit with the shorter factor's cone widened to hold every line of X, if that has a misfit below
/// `to_beat`. It is only for least squares with free factors and no missing entry.
std::optional<kernels::Factors> widened_start(const kernels::Factors& factors,
                                              const kernels::ScaledData& data,
                                              const kernels::Problem& problem, double to_beat,
                                              const std::function<void()>& tick);

}  // namespace snmf
