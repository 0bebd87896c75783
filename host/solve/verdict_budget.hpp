// How much work and memory a verdict may take. The plan makes room for it, and the verdict keeps to it.
#pragma once

#include "kernels/backend.hpp"

namespace snmf {

/// How many restarts are kept as they ended, to measure stability on.
inline constexpr Index kStabilitySample = 16;
inline constexpr double kOperationsPerPolish = 4e9;
/// How many earlier steps a polish keeps, to extrapolate from.
inline constexpr Index kPolishHistory = 16;

/// The problem as a polish solves it.
kernels::Problem for_polishing(kernels::Problem problem);

/// Whether a problem is small enough to polish restarts as they come.
bool polishes_as_they_come(const kernels::Problem& problem);

/// Costs are counted in operations, not seconds, so that results do not depend on the machine's load.
double iteration_operations(const kernels::Problem& problem);

/// How many contenders a tally keeps, besides the first few restarts.
Index most_contenders(Shape shape, Index rank);

/// The most groups that a tally of this problem holds.
Index most_groups(const kernels::Problem& problem, Index restarts, Index polish);

/// What the whole analysis would hold.
double judge_bytes(const kernels::Problem& problem);

}  // namespace snmf
