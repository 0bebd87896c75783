// The state of an unfinished restart. It runs in stages: the solve from its start, and then refinement.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// In the order in which refinement tries them. Checkpoints hold these values.
enum class Stage {
  kFirst,
  /// Starts from a fit to the data with its rows or columns scaled to equal norms.
  kRescaled,
  /// Raises the entries that multiplicative updates have almost locked at zero, or for the coordinate solver
  /// polishes a close fit or widens its cone.
  kSmallEntriesRaised,
  /// Replaces a component of little use. This stage can repeat.
  kReplacement,
  /// Continues the best fit, because it was cut off, needs float64, or has gained by second-order steps.
  kContinued,
  kLast
};

/// A trial is a stage from a modified start. Its result is kept only if its misfit is clearly lower.
inline bool is_trial(Stage stage) { return stage != Stage::kFirst && stage != Stage::kContinued; }

struct Refinement {
  /// The stage that is running, or that ended last.
  Stage stage = Stage::kFirst;
  bool is_between_stages = false;
  /// Whether the last stage to end found a better fit.
  bool has_gained = false;
  /// Replacements tried since the last improvement.
  Index replacements = 0;
  /// Whether only one is worth trying.
  bool has_one_replacement = false;
  /// Once set, every later stage is in float64.
  bool needs_float64 = false;
  /// The best factors of the stages that have ended.
  kernels::Factors kept;
  bool kept_is_float64 = false;
  /// StopRule::steady at the running stage's last check, and that of the kept factors.
  double steady = 0;
  double kept_steady = 0;
};

/// A restart on the blocks path, once it has left the first rung of its ladder.
struct Climb {
  Index rung = 0;
  /// Whether the lower rungs have converged, so that the ladder's own stopping rule holds.
  bool is_from_ladder = false;
  kernels::Basis basis = {};
  /// On this rung: the passes so far, their misfits and, only in a checkpoint, the codes.
  Index passes = 0;
  std::vector<TracePoint> history = {};
  std::vector<std::uint8_t> codes = {};
};

struct RunningRestart {
  /// Before a stage's first iteration the factors are its start, or empty for a random one.
  kernels::SlotImage image;
  /// Counted from the start of the current stage.
  Index iteration = 0;
  kernels::Convergence convergence;
  bool has_ended = false;
  /// The record of the best finished stage, but with the iterations of all finished stages.
  RestartRecord record;
  /// The lowest misfit by each check.
  std::vector<TracePoint> trace;
  Refinement refinement;
  Climb climb;
};

struct BatchProgress {
  Index ended = 0;
  Index iteration = 0;
  double lowest_error = HUGE_VAL;
  /// Iterations, summed over the batch's restarts: done since it began or was resumed, and a guess at the
  /// rest.
  double work_done = 0;
  std::optional<double> work_left;
  Index size = 0;
};

}  // namespace snmf
