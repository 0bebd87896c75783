// The code that minimises one sample's loss, for a loss that needs every entry: Newton's method with h >= 0.
#pragma once

#include "host/solve/code_penalty.hpp"
#include "host/solve/sample_features.hpp"
#include "kernels/losses/losses.hpp"

namespace snmf {

/// `known` has a 1 at each known entry, and `x` lies as its values do. `start` is any non-negative code.
std::vector<double> reweighted_code(const SampleFeatures& known, const std::vector<double>& x,
                                    const kernels::FitScale& loss, const CodePenalty& penalty,
                                    std::vector<double> start);

}  // namespace snmf
