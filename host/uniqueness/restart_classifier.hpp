// Sorts finished restarts into a tally, polishing those that may be new solutions.
#pragma once

#include <optional>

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
  /// That polish is the first thing that the next `add` or `advance` does.
  void add_planted(RestartTally& tally);
  /// Polishes on the CPU.
  void add(RestartTally& tally, const kernels::FinishedRestarts& finished, Index first_slot, Index count);

  // `add` in steps, for a caller that has the polishes of many matrices run together.
  /// The tally and the restarts must live until `advance` returns null.
  void begin(RestartTally& tally, const kernels::FinishedRestarts& finished, Index first_slot, Index count);
  /// Sorts restarts until one needs a polish, and returns that. Null once all are sorted.
  const kernels::PolishRequest* advance();
  void take(kernels::PolishedFactors result);

 private:
  struct Nearest {
    Group* group = nullptr;
    double distance = HUGE_VAL;
  };
  /// A polish that has been asked for: of a restart, or else of the planted factors.
  struct Pending {
    kernels::PolishRequest request;
    std::optional<Group> restart;
    int budget = 0;
  };

  [[nodiscard]] bool may_be_rival(const RestartRecord& record) const;
  Nearest nearest_to(Index slot);
  void place(Index slot);
  void keep_unsettled(Group alone, Index slot);
  void end_batch();

  const kernels::ScaledData& data_;
  kernels::Problem problem_;
  Settings settings_;
  Polisher polisher_;

  RestartTally* tally_ = nullptr;
  const kernels::FinishedRestarts* finished_ = nullptr;
  Index first_slot_ = 0;
  Index next_slot_ = 0;
  Index end_slot_ = 0;
  std::optional<Index> best_slot_;
  /// For each settled group, the distances of the slots from the one that first needed them to the last.
  std::vector<std::vector<double>> distances_;
  std::optional<Pending> pending_;
};

}  // namespace snmf
