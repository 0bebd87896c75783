// Hands out a study's units as workers fall free, here and on other ranks. Only rank 0 has the store.
#pragma once

#include "host/methods/study/network.hpp"
#include "host/methods/study/work_queue.hpp"

namespace snmf {

struct StudyProgress {
  Index restarts = 0;
  /// Of those, how many the store held at the start.
  Index resumed = 0;
  std::optional<double> seconds_left;
};

/// On rank 0; `network` may be null. `workers` is each rank's count. `on_progress` is called several times a
/// second, and first before any work. If it returns false, what has finished is saved and Interrupted is
/// thrown.
void coordinate_study(const Study& study, const StudyPlan& plan, StudyLog& store, Network* network,
                      const std::vector<int>& workers,
                      const std::function<bool(const StudyProgress&)>& on_progress);

/// On every other rank.
void serve_study(const Study& study, const StudyPlan& plan, Network& network);

}  // namespace snmf
