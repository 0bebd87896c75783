// Sorts finished restarts into a tally, polishing those that may be new solutions.
#pragma once

#include <functional>

#include "host/uniqueness/polish.hpp"
#include "host/uniqueness/restart_tally.hpp"

namespace snmf {

class RestartClassifier {
 public:
  struct Settings {
    /// Without this, only the counts and the best restart are kept.
    bool compares = true;
    /// See Options::polish.
    Index polish = 0;
    /// See RivalThresholds::loss.
    double rival_loss = 0;
    /// If not null, restarts within `recovery_tolerance` of these factors are counted as recovered.
    const Factors* planted = nullptr;
    double recovery_tolerance = 0;
    /// How many restarts of the same matrix are in earlier tallies.
    Index earlier_restarts = 0;
  };

  RestartClassifier(const kernels::ScaledData& data, const kernels::Problem& problem, Settings settings);

  /// Enters the planted factors in a new tally: as they are if they are exact, or else polished.
  void add_planted(RestartTally& tally);
  void add(RestartTally& tally, const kernels::FinishedRestarts& finished, Index first_slot, Index count);

 private:
  struct Nearest {
    Group* group = nullptr;
    double distance = HUGE_VAL;
  };
  [[nodiscard]] bool may_be_rival(const RestartRecord& record, double lowest_error) const;
  void place(RestartTally& tally, const RestartRecord& record, Nearest nearest,
             const std::function<Factors()>& factors);

  const kernels::ScaledData& data_;
  kernels::Problem problem_;
  Settings settings_;
  Polisher polisher_;
};

}  // namespace snmf
