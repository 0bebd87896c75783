// Decides how a model is solved. It is the only place that refuses a combination of settings and data.
#pragma once

#include "kernels/problem.hpp"

namespace snmf {

struct Resolved {
  kernels::Problem problem;
  /// Never kAuto, and kBlocks only if the options say so.
  Path path;
  /// Whether Path::kAuto takes blocks in place of that. A card may do without them, and so may a close fit.
  bool prefers_blocks;
  /// How many of a job's restarts may be refined.
  Index refined_restarts;

  [[nodiscard]] Path usual_path() const { return prefers_blocks ? Path::kBlocks : path; }
};

/// Throws InputError, with the reason, if the model cannot run. check_options has the settings' own ranges.
Resolved resolve(const DataSize& size, const Options& options);

/// A study's cell fuses larger matrices than a fit does, since only that path runs many instances in a batch.
Path path_of_study(const DataSize& size, const Options& options);

/// Resolved::problem, with nothing refused.
kernels::Problem problem_of(Shape shape, const Options& options, Index nonzeros = 0, Index missing = 0);

/// Names what takes a model beyond least squares and free KL, if anything does.
std::optional<std::string> extension_in(const Options& options);

/// Only this many restarts of a small matrix are refined, since that costs many times as much as the restart.
/// A larger job relies on its number of restarts to find the best fit.
inline constexpr Index kRefinedSmallRestarts = 256;

}  // namespace snmf
