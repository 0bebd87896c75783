// What a study keeps of one instance.
#pragma once

#include <map>

#include "host/core/json.hpp"
#include "host/engine/engine.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {

/// One instance while a unit works on it.
struct StudyInstance {
  Index cell = 0;
  Index number = 0;
  /// Empty for a user's matrix.
  kernels::Instance planted;
  /// Whether restarts can be compared with the planted factors.
  bool has_truth = false;
};

// NOLINTNEXTLINE(bugprone-exception-escape): Json's own moves, which are noexcept
struct Finding {
  /// Its row of instances.csv.
  Json row;
  /// For `not_unique`: the .npy files, by name, that show it.
  std::map<std::string, std::string> evidence;
};

/// As a row of instances.csv and summary.json have them.
Json counts_json(const RestartCounts& counts);

/// Judges the instance.
Finding finding_of(const StudyInstance& subject, const kernels::ScaledData& data, const Placement& placement,
                   RestartTally tally);

}  // namespace snmf
