// Runs one matrix's restarts and tallies them, with progress reports and checkpoints.
#pragma once

#include <map>

#include "host/engine/spread.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {

/// The data's hash and the options that identify a job, as text by name.
using JobIdentity = std::map<std::string, std::string>;

/// Everything needed to resume a job.
struct JobState {
  RestartTally tally;
  std::deque<RunningRestart> in_progress;
  double solve_seconds = 0;
  double analysis_seconds = 0;
  /// Fixed when the job begins, and kept on resuming. Checkpoints of version 0.1.0 have neither.
  bool refines = false;
  double shrinkage = 0;
  JobIdentity job;
};

/// Runs restarts until the tally has `options.restarts`, and any that had begun. Returns the records that
/// the monitor did not take.
/// `examined` is the same data, but dense if it is to be polished.
std::vector<RestartRecord> run_restarts(const Placement& placement, const kernels::ScaledData& data,
                                        const kernels::ScaledData& examined, const Options& options,
                                        const Monitor& monitor, JobState& state, const Peers& peers = {});

}  // namespace snmf
