// What a study will cost: from its settings alone, or from trials on the CPU.
#pragma once

#include "host/methods/study/study.hpp"
#include "host/solve/cost_model.hpp"

namespace snmf {

/// One machine's share of the study, with the usual numbers of iterations. It has a Fits for each cell.
Workload workload_of(const Study& study, double machines);

struct Estimate {
  /// With the iterations and the host's work that the trials had.
  Workload workload;
  /// For the whole study, on this process's workers.
  double cpu_seconds = 0;
  /// A trial timed out, so the study will take longer than that.
  bool is_lower_bound = false;
  Index cells_timed = 0;
};

/// The fewest restarts that a trial of a fused cell runs. Any other's may have one.
inline constexpr Index kLeastFusedTrial = 16;

/// Runs a little of the real work on the CPU, for about `seconds`, in cells spread over the grid.
Estimate estimate_study(const Study& study, const Resources& resources, double machines, double seconds);

}  // namespace snmf
