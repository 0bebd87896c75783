// Takes the tally of one matrix's restarts, with progress and checkpoints.
#pragma once

#include <map>

#include "host/solve/restarts.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {

/// Values as text, by name.
using JobIdentity = std::map<std::string, std::string>;

/// All that a job needs in order to go on.
struct JobState {
  RestartTally tally;
  std::deque<RunningRestart> in_progress;
  double solve_seconds = 0;
  double analysis_seconds = 0;
  /// What the job began with, and keeps to. Checkpoints of 0.1.0 have neither.
  bool refines = false;
  double shrinkage = 0;
  JobIdentity job;
};

/// Runs restarts until the tally has `options.restarts`, and any that had begun. Returns the records that
/// the monitor did not take.
/// `examined` is the same data, but dense if it is to be polished.
std::vector<RestartRecord> run_restarts(const Placement& placement, const kernels::ScaledData& data,
                                        const kernels::ScaledData& examined, const Options& options,
                                        const Monitor& monitor, JobState& state);

}  // namespace snmf
