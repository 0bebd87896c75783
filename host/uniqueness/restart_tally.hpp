// What the restarts on one matrix have shown, in a size that does not grow with their number.
//
// Restarts are added one by one in their own order, so a tally does not depend on how they were batched.
#pragma once

#include <array>
#include <vector>

#include "host/solve/solution.hpp"
#include "host/solve/verdict_budget.hpp"
#include "kernels/sieve.hpp"

namespace snmf {

/// A solution and the restarts that led to it. A group that is not settled (see polish.hpp) holds a restart's
/// unpolished factors. That restart is either among the first few, kept to measure stability, or a
/// "contender": converged and about as good as the best. A contender also counts the restarts that ended near
/// it.
struct Group {
  enum State { kSettled, kUnconverged, kUnpolished };
  State state = kSettled;
  Factors factors;
  /// The misfit, as is every error in a tally.
  double error = 0;
  /// Whether the solution comes from given or planted factors rather than from a restart.
  bool is_known = false;
  /// The greatest distance from which a polish has converged to this solution.
  double basin_radius = 0;
  Index restarts = 0;
  /// How many of the group's restarts are in the stability sample.
  Index sampled = 0;
  /// The restart with the lowest error. If `restarts` is 0, the unconverged one whose polish led here.
  RestartRecord best_restart;

  void take_in(const Group& other);
  [[nodiscard]] bool is_contender() const {
    return state != kSettled && best_restart.status == Status::kConverged;
  }
};

using kernels::kLargestBasin;

/// By how much a device's figure for an error may be off.
inline constexpr double kDeviceRounding = 1e-6;

struct RestartTally {
  std::vector<Group> groups;
  /// The restarts that are in no group.
  RestartCounts ungrouped;
  double lowest_unexamined = HUGE_VAL;
  Index restarts = 0;
  double iterations = 0;
  /// The sum of their relative errors, and for a timed study their seconds. NaN if a store did not record
  /// them.
  double errors = 0;
  double seconds = 0;
  /// How many ended near the planted factors.
  Index recovered = 0;
  /// How much of each polishing budget is used.
  std::array<Index, kernels::kPolishBudgets> polishes_used{};
  /// The best restart. Its status is kFailed until one has succeeded.
  RestartRecord best;
  Factors best_factors;
  std::vector<TracePoint> best_trace;
  /// The misfit of the planted factors, if they are feasible. A worse fit gets an inconclusive verdict.
  double planted_error = HUGE_VAL;

  [[nodiscard]] double lowest_error() const;

  /// The settled group that these factors belong to, or null.
  Group* group_at(const Factors& factors);
  void add_known(Factors factors, double error = 0);
  /// Adds the settled solution that polishing `lone` gave. Its restarts count toward that solution only if it
  /// had converged or was already there. Returns whether they count.
  bool enter(Factors solution, double error, Group& lone);
  /// Merges the contender into a nearby one, or stores it. If there are too many, the worst is dissolved.
  void add_contender(Group contender);
  /// The same for a restart after the fused path's first few. It only adds to a nearby contender's count, and
  /// displaces one only if it is clearly better. So the contenders seldom change, and a device can count
  /// toward them.
  void add_late_contender(Group contender);
  /// Below this misfit, a late contender that is near no other is stored.
  [[nodiscard]] double late_contenders_limit() const;
  /// Late restarts' errors are summed exactly. See kernels::kErrorUnit.
  void add_error_units(double units);
  /// Adds a discarded group's restarts to `ungrouped`.
  void dissolve(const Group& group);
  /// Takes the best restart's end after it has gone on. If that is no better, its factors stay.
  void continue_best(const kernels::FinishedRestarts& finished);
  /// Adds the tally of later restarts.
  void merge(RestartTally later);
};

/// How restarts are sorted into a tally.
struct SortingRules {
  /// Without this, only the counts and the best restart are kept.
  bool compares = true;
  /// See Options::polish.
  Index polish = 0;
  /// See RivalThresholds::loss.
  double rival_loss = 0;
  /// On the fused path, a tally's restarts after kernels::kFirstRestarts are "late", and can be sifted.
  bool is_fused = false;
  /// If not null, restarts within `recovery_tolerance` of these factors are counted as recovered.
  const Factors* planted = nullptr;
  double recovery_tolerance = 0;
  /// How many restarts of the same matrix are in earlier tallies.
  Index earlier_restarts = 0;

  [[nodiscard]] bool may_polish(const RestartTally& tally, kernels::PolishBudget budget) const;
  /// The highest misfit of a possible rival. Negative if the best fit is exact, since only a polish could
  /// then show one.
  [[nodiscard]] double rivals_up_to(double lowest_error) const;
};

/// By misfit, then by number. A failed restart never beats one that succeeded.
bool is_better(const RestartRecord& a, const RestartRecord& b);

/// Whether `error` is too far above `best` for polishing to close the difference.
bool is_clearly_worse(double error, double best);
/// The same as a limit on either error.
double clearly_worse_above(double best);
double clearly_better_below(double error);

}  // namespace snmf
