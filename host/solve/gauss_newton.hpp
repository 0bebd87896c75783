// Second-order steps for a small fit. Multiplicative updates crawl where weights are very uneven, where an
// entry has sunk to zero, and along the valleys that a penalty makes, and a crawl can pass for convergence.
#pragma once

#include <optional>

#include "kernels/backend.hpp"

namespace snmf {

/// Whether the problem has multiplicative updates for its loss or weights, and is so small that a step costs
/// a few hundred iterations.
bool suits_gauss_newton(const kernels::Problem& problem);
double gauss_newton_bytes(const kernels::Problem& problem);

/// Feasible factors with a misfit below `to_beat`, if damped Gauss-Newton steps from these reach any.
std::optional<kernels::Factors> gauss_newton(kernels::Factors factors, const kernels::ScaledData& data,
                                             const kernels::Problem& problem, double to_beat);

}  // namespace snmf
