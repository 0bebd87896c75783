// Hands out a study's units as workers fall free, here and on other ranks. Only rank 0 has the store.
#pragma once

#include "host/core/network.hpp"
#include "host/methods/study/unit_source.hpp"

namespace snmf {

struct StudyProgress {
  Index restarts = 0;
  /// How many of these restarts were already in the store at the start.
  Index resumed = 0;
  std::optional<double> seconds_left;
};

/// By MPI rank. See StudyPlan.
struct Capacities {
  std::vector<int> workers;
  std::vector<int> units_at_once;
};

/// Runs on rank 0; `network` may be null. `on_progress` is
/// called before any work, then several times a second. If it returns false, finished work is saved and
/// Interrupted is thrown.
void coordinate_study(const Study& study, const StudyPlan& plan, StudyLog& store, Network* network,
                      const Capacities& capacities,
                      const std::function<bool(const StudyProgress&)>& on_progress);

/// Runs on every other rank, doing the units that rank 0 sends.
void serve_study(const Study& study, const StudyPlan& plan, Network& network);

}  // namespace snmf
