// Decides the uniqueness verdict from a tally of restarts.
#pragma once

#include "host/uniqueness/contenders.hpp"

namespace snmf {

struct Judgement {
  Verdict verdict;
  /// What the verdict is about, in the solvers' units: the best restart, polished if the verdict says so.
  Factors solution;
  double error = 0;
  /// The restart that reached the solution. Its status is kFailed if a given solution was never reached.
  RestartRecord best_restart;
};

/// Uses at most `spare_bytes` of memory. Verdict::skipped lists whatever did not fit.
Judgement judge(const kernels::ScaledData& data, const kernels::Problem& problem, RestartTally tally,
                double spare_bytes, Unfinished unfinished, RivalThresholds rival = {},
                const Factors* planted = nullptr);

}  // namespace snmf
