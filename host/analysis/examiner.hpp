// Sorts finished restarts into a census, polishing those that may be new solutions.
#pragma once

#include <functional>

#include "host/analysis/census.hpp"
#include "host/analysis/polish.hpp"

namespace snmf {

inline constexpr Index kStabilitySample = 16;

/// The most groups that a census of this problem holds.
Index most_groups(const kernels::Problem& problem, Index restarts, Index polish);

class Examiner {
 public:
  struct Settings {
    /// Without this, only the counts and the best restart are kept.
    bool compares = true;
    /// See Options::polish.
    Index polish = 0;
    /// See RivalThresholds::loss.
    double rival_loss = 0;
    /// If not null, restarts within `recovery_tolerance` of it are counted.
    const Factors* planted = nullptr;
    double recovery_tolerance = 0;
    /// Of the same matrix, in the censuses that come before this one.
    Index earlier_restarts = 0;
  };

  /// Whether a problem is small enough to polish restarts as they come.
  static bool polishes(const kernels::Problem& problem);

  Examiner(const kernels::ScaledData& data, const kernels::Problem& problem, Settings settings);

  /// Enters the planted factors in a new census: as they are if they are exact, or else polished.
  void add_planted(Census& census);
  void add(Census& census, const kernels::Endings& endings, Index first_slot, Index count);

 private:
  struct Nearest {
    Group* group = nullptr;
    double distance = HUGE_VAL;
  };
  [[nodiscard]] bool may_be_rival(const RestartRecord& record, double lowest_error) const;
  void place(Census& census, const RestartRecord& record, Nearest nearest,
             const std::function<Factors()>& factors);

  const kernels::ScaledData& data_;
  kernels::Problem problem_;
  Settings settings_;
  Polisher polisher_;
};

}  // namespace snmf
