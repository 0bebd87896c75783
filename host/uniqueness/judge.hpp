// From a tally to a verdict.
#pragma once

#include "host/uniqueness/contenders.hpp"

namespace snmf {

struct Judgement {
  Verdict verdict;
  /// What the verdict is about, in the solvers' units: the best restart, polished if the verdict says so.
  Factors solution;
  double error = 0;
  /// The restart that led to it. Its status is kFailed if the solution was known and none found it.
  RestartRecord leader;
};

/// The analysis holds no more than `spare_bytes`, and says what it skipped for that.
Judgement judge(const kernels::ScaledData& data, const kernels::Problem& problem, RestartTally tally,
                double spare_bytes, Unfinished unfinished, RivalThresholds rival = {},
                const Factors* planted = nullptr);

}  // namespace snmf
