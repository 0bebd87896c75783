// The code that minimises one sample's KL divergence: a few multiplicative updates, then Newton steps with h
// >= 0.
#pragma once

#include "host/solve/code_penalty.hpp"
#include "host/solve/sample_features.hpp"

namespace snmf {

/// `sums` are those of W's columns over the known entries. `start` is any non-negative code.
std::vector<double> least_divergence_code(const SampleFeatures& features, const std::vector<double>& sums,
                                          const CodePenalty& penalty, std::vector<double> start);

}  // namespace snmf
