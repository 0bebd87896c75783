#pragma once

#include "host/methods/study/study.hpp"

namespace snmf {

struct Estimate {
  /// For the whole study, on this process's workers.
  double seconds = 0;
  /// A trial timed out, so the study will take longer than `seconds`.
  bool is_lower_bound = false;
  Index cells_timed = 0;
};

/// Times a little of the real work, for a few seconds, in cells spread over the grid.
Estimate estimate_study(const Study& study, const StudyPlan& plan);

}  // namespace snmf
