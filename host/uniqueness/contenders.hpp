// Which solution a verdict is about.
#pragma once

#include "host/uniqueness/polish.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {

/// Polishing can finish what a restart left undone. A fit's user may have cut the restarts short on purpose,
/// and then wants them as they ended.
enum class Unfinished { kKeep, kFinish };

/// What a settled solution must do to stand for the restarts.
struct Standard {
  /// It fits no worse than the best restart, whose own figure is the device's.
  double highest_error;
  Unfinished unfinished;
};
Standard standard_for(const RestartTally& tally, const kernels::ScaledData& data,
                      const kernels::Problem& problem, Unfinished unfinished);

/// The best settled solution, unless something better has been seen; else null.
const Group* settled_best(const RestartTally& tally, Standard standard);

/// Polishes the best restart if need be, and then what the tally left unpolished that might rival it.
void polish_contenders(RestartTally& tally, Polisher& polisher, double operations, Standard standard);

}  // namespace snmf
