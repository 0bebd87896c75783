// How one process runs a study: its device, its workers, and each cell's share of memory.
#pragma once

#include "host/engine/engine.hpp"
#include "host/methods/study/study.hpp"

namespace snmf {

struct StudyPlan {
  /// Each runs one unit at a time.
  int workers = 1;
  /// By cell, for one worker.
  std::vector<Placement> placements;
  /// The most that all workers hold, and `threads` of them all.
  Plan total;
};

/// `sharers` is how many processes share this machine's memory.
StudyPlan plan_study(const Study& study, const Resources& resources, int sharers);

/// An instance's restarts are cut into blocks of this many, each with a tally of its own. It depends on the
/// cell alone, so that results do not depend on who runs what.
Index restarts_per_block(const Cell& cell);

/// How many instances, with this many restarts each, run as one batch.
Index instances_per_unit(const Placement& placement, Index restarts);

/// What one restart costs, relative to other cells'.
double restart_weight(const Cell& cell);

}  // namespace snmf
