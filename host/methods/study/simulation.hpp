// The simulation in section 4 of Theis, Stadlthanner and Tanaka 2005.
#pragma once

#include <functional>

#include "kernels/backend.hpp"

namespace snmf {

struct SimulationResult {
  /// The number of draws, up to and including the last accepted one.
  Index draws = 0;
  Index accepted = 0;
  Index below_threshold = 0;
  /// Between delta and rho, over all accepted draws and over those below the threshold. NaN for fewer than
  /// two.
  double correlation = 0;
  double correlation_below_threshold = 0;
  /// The first kMostPoints below the threshold.
  std::vector<kernels::AcceptedDraw> points;

  static constexpr Index kMostPoints = 10'000;
};

/// Draws until `accepted` draws are accepted. `on_progress` gets the count so far, and returns false to stop.
SimulationResult run_draws(const kernels::Backend& backend, const kernels::Simulation& simulation,
                           Index accepted, double threshold, int threads,
                           const std::function<bool(Index)>& on_progress);

}  // namespace snmf
