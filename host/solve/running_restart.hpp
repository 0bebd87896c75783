// A restart that is not over. It runs in stages: the first from its start, and then those that refine it.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// In the order in which refinement tries them. Checkpoints hold these values.
enum class Stage {
  kFirst,
  /// From a fit to the data with its lines brought to one size.
  kRescaled,
  /// With the entries raised that multiplicative updates have all but locked at zero.
  kLifted,
  /// With a component of little use replaced. There are several of these.
  kReplacement,
  /// The best fit goes on as it is: it was cut off, or needs float64.
  kContinued,
  kLast
};

struct Refinement {
  /// The one that is running, or that ended last.
  Stage stage = Stage::kFirst;
  bool is_between_stages = false;
  /// Whether that stage found a better fit.
  bool has_gained = false;
  /// How many have been tried since the last gain.
  Index replacements = 0;
  /// Once set, every later stage is in float64.
  bool needs_float64 = false;
  /// The best factors of the stages that have ended.
  kernels::Factors kept;
  bool kept_is_float64 = false;
};

struct RunningRestart {
  /// Before a stage's first iteration the factors are its start, or empty for a random one.
  kernels::SlotImage image;
  /// Of this stage.
  Index iteration = 0;
  kernels::Convergence convergence;
  bool has_ended = false;
  /// Of the best stage that has ended, but with the iterations of all that have.
  RestartRecord record;
  /// The lowest misfit by each check.
  std::vector<TracePoint> trace;
  Refinement refinement;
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
