#pragma once

#include "host/methods/study/simulation.hpp"

namespace snmf {

/// The paper's figure 2 for one rank: rho against delta, for the draws below the threshold.
std::string figure_two_svg(const SimulationResult& result, Index rank, double threshold);

}  // namespace snmf
