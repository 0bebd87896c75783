// The code that minimises one sample's loss, under any loss but least squares: a few multiplicative updates,
// and then Newton's method with h >= 0.
#pragma once

#include <span>

#include "host/solve/code_penalty.hpp"
#include "kernels/sample_loss.hpp"

namespace snmf {

/// These rows of W, as kernels::SampleLoss has them. `all` is W transposed.
std::vector<double> in_bands(const Matrix& all, std::span<const Index> rows);

/// `x` has an entry for each of those rows, or NaN. `start` is any non-negative code.
std::vector<double> newton_code(std::span<const double> bands, std::vector<double> x,
                                const kernels::FitScale& loss, const CodePenalty& penalty,
                                std::vector<double> start);

}  // namespace snmf
