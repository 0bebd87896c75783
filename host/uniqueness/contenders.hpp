// Which solution a verdict is about.
#pragma once

#include "host/uniqueness/polish.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {

/// Whether a polish may replace the result of restarts that had not converged. A user who cut the restarts
/// short on purpose wants them as they ended (kKeep).
enum class Unfinished { kKeep, kFinish };

/// The conditions under which a settled solution (see polish.hpp) replaces the best restart.
struct AcceptanceLimits {
  /// The best restart's misfit, recomputed in float64, plus a margin for rounding.
  double highest_error;
  Unfinished unfinished;
};
AcceptanceLimits standard_for(const RestartTally& tally, const kernels::ScaledData& data,
                              const kernels::Problem& problem, Unfinished unfinished);

/// The best settled solution, unless something better has been seen; else null.
const Group* settled_best(const RestartTally& tally, AcceptanceLimits limits);

/// Polishes the best restart if need be, and then the unpolished groups that might fit as well.
void polish_contenders(RestartTally& tally, Polisher& polisher, double operations, AcceptanceLimits limits);

/// The best restart once it has reached a settled solution, with that solution's error. Its factors are its
/// own if it had already, and never come from given or planted ones. Absent if a polish cannot take it there.
std::optional<Polished> finished_best_restart(const RestartTally& tally, const kernels::ScaledData& data,
                                              const kernels::Problem& problem);

}  // namespace snmf
