// Sorts finished restarts into a tally, polishing those that may be new solutions.
#pragma once

#include "host/uniqueness/polish.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {

class RestartClassifier {
 public:
  RestartClassifier(const kernels::ScaledData& data, const kernels::Problem& problem, SortingRules rules);

  /// Enters the planted factors in a new tally: as they are if they are exact, or else polished.
  void add_planted(RestartTally& tally);
  /// Late restarts that lie on a device are sifted there. The tally is the same as if each were sorted here.
  void add(RestartTally& tally, const kernels::FinishedRestarts& finished, Index first_slot, Index count);

 private:
  /// Whether the next restart comes after the fused path's first few.
  [[nodiscard]] bool is_next_late(const RestartTally& tally) const;
  void add_sifted(RestartTally& tally, const kernels::Sifter& sifter, Index first_slot, Index end_slot);
  /// Returns whether it is the best so far.
  bool add_one(RestartTally& tally, const RestartRecord& record, Factors factors);
  void place(RestartTally& tally, Group alone, bool is_late);
  /// Returns whether the restart now counts toward a settled solution.
  bool settle(RestartTally& tally, Group& alone, kernels::PolishBudget budget);
  void keep_unsettled(RestartTally& tally, Group alone, bool is_late) const;
  Polished polished(const Factors& start);

  const kernels::ScaledData& data_;
  kernels::Problem problem_;
  SortingRules rules_;
  Polisher polisher_;
};

}  // namespace snmf
