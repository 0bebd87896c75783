// Limits on a verdict's work and memory, shared by the planner and the uniqueness analysis.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// How many restarts are kept as they ended, to measure stability on.
inline constexpr Index kStabilitySample = 16;
inline constexpr double kOperationsPerPolish = 4e9;

/// Whether a fit with this many restarts gets a verdict.
inline bool gives_verdict(const Options& options, Index restarts) {
  const bool is_needed = restarts > 1 || options.bands.are_wanted || options.bootstrap > 0;
  return options.verdict == Judge::kAlways || (options.verdict == Judge::kAuto && is_needed);
}

/// The problem as a polish solves it.
kernels::Problem for_polishing(kernels::Problem problem);

/// Whether a problem is small enough to polish each restart as soon as it finishes.
bool polishes_as_they_come(const kernels::Problem& problem);

/// Costs are counted in operations, not seconds, so that results do not depend on the machine's load.
double iteration_operations(const kernels::Problem& problem);

/// Whether a polish with this budget has the time and the memory for a finish by Newton's method.
bool affords_newton_steps(const kernels::Problem& problem, double operations);

/// How many unpolished restarts near the best error a tally keeps, besides the stability sample. See Group.
Index most_contenders(Shape shape, Index rank);

/// The most groups that a tally of this problem holds.
Index most_groups(const kernels::Problem& problem, Index restarts, Index polish);

/// How many threads can each work on their own copies of the factors, in this much memory.
int threads_with_own_factors(const kernels::Problem& problem, double spare_bytes);

/// The memory that one polish needs.
double polish_bytes(const kernels::Problem& problem);

/// The memory that polishing and the search for a witness need.
double judge_bytes(const kernels::Problem& problem);

}  // namespace snmf
