// Runs one matrix's restarts and tallies them, with progress reports and checkpoints.
#pragma once

#include <map>

#include "host/engine/spread.hpp"
#include "host/uniqueness/restart_tally.hpp"
#include "snmf/errors.hpp"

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
  /// Fixed likewise. A job that could take the blocks path does not if its data is nearly exact.
  bool is_in_blocks = false;
  /// Where it must take that path all the same, it does so in float64.
  bool is_close_in_blocks = false;
  /// Whether entries of no weight count as missing, which sets the solver's units. False in older
  /// checkpoints.
  bool leaves_out_weightless = false;
  /// False while the tally has only the best restart, as no verdict has been wanted yet.
  bool is_compared = true;
  /// Set when `max_iter` or `tol` allow more than they did, until the best restart has gone on under them.
  bool continues_best = false;
  bool has_lower_tol = false;
  /// That restart, while it does.
  std::deque<RunningRestart> continued = {};
  /// Fixed when the job begins. The restarts under way are in these terms.
  Recasting recasting = Recasting::kNone;
};

/// A fit in the user's terms, in which restarts are compared. X is dense if it is to be polished.
struct Examined {
  const kernels::ScaledData& data;
  kernels::Problem problem;
  FactorMap map = {};
};

/// Thrown at Options::time_limit.
class TimeIsUp : public Interrupted {};

/// Runs restarts until the tally has `options.restarts`, and any that had begun. Returns the records that
/// the monitor did not take. If it throws Interrupted, `state` has the restarts that were under way.
/// The placement, the data and the options are in the solvers' terms.
std::vector<RestartRecord> run_restarts(const Placement& placement, const kernels::ScaledData& data,
                                        const Examined& examined, const Options& options,
                                        const Monitor& monitor, JobState& state, const Peers& peers = {});

}  // namespace snmf
