// What the restarts on one matrix have shown, in a size that does not grow with their number.
//
// Restarts are added one by one in their own order, so a tally does not depend on how they were batched.
#pragma once

#include <array>
#include <vector>

#include "host/solve/solution.hpp"
#include "host/solve/verdict_budget.hpp"

namespace snmf {

/// A solution and the restarts that led to it. Unless it is settled, it is a restart as it ended: one of the
/// first few, or a contender, which is a converged one about as good as the best, with those that ended near
/// it.
struct Group {
  enum State { kSettled, kUnconverged, kUnpolished };
  State state = kSettled;
  Factors factors;
  /// The misfit, as is every error in a tally.
  double error = 0;
  /// It comes from given or planted factors, not from a restart.
  bool is_known = false;
  /// The furthest from which polishing has led here.
  double reach = 0;
  Index restarts = 0;
  /// How many of those are in the sample for stability.
  Index sampled = 0;
  /// The one with the lowest error; or, with none, the unconverged restart that was polished into it.
  RestartRecord leader;

  void take_in(const Group& other);
  [[nodiscard]] bool is_contender() const { return state != kSettled && leader.status == Status::kConverged; }
};

/// No restart further than this from a solution is counted toward it without a polish of its own.
inline constexpr double kWidestReach = 0.1;

/// By how much a device's figure for an error may be off.
inline constexpr double kDeviceRounding = 1e-6;

struct RestartTally {
  std::vector<Group> groups;
  /// The restarts that are in no group.
  RestartCounts ungrouped;
  double lowest_unexamined = HUGE_VAL;
  Index restarts = 0;
  double iterations = 0;
  /// How many ended near the planted factors.
  Index recovered = 0;
  /// Of each allowance for polishing.
  std::array<Index, 3> spent{};
  /// Its status is kFailed until there is one.
  RestartRecord best;
  Factors best_factors;
  std::vector<TracePoint> best_trace;
  /// Of planted factors that are feasible. No worse fit deserves a verdict.
  double planted_error = HUGE_VAL;

  [[nodiscard]] double lowest_error() const;

  /// The settled group that these factors belong to, or null.
  Group* group_at(const Factors& factors);
  void add_known(Factors factors, double error = 0);
  /// Enters the settled solution that a lone restart was polished into. The restart counts toward it if it
  /// had converged or was there already; returns whether so.
  bool enter(Factors solution, double error, Group& lone);
  /// Joins it to a contender nearby, or keeps it. When there are too many, the worst goes.
  void add_contender(Group contender);
  /// Counts a group's restarts, and lets the group go.
  void dissolve(const Group& group);
  /// Adds the tally of later restarts.
  void merge(RestartTally later);
};

/// By error, then by number. A failed restart is never better.
bool is_better(const RestartRecord& a, const RestartRecord& b);

/// Whether polishing could hardly bring `error` down to `best`.
bool is_clearly_worse(double error, double best);

}  // namespace snmf
