// Finds the corners of the polytope of mixtures, with as few of its walls as keep them inside the sphere.
#pragma once

#include "host/uniqueness/mixtures.hpp"

namespace snmf {

inline constexpr Index kMostBases = 200'000;

struct FanRequest {
  const Walls& walls;
  const Matrix& sphere;
  /// Further walls. They are numbered as lines from `first_cut_line`.
  std::vector<Point> cuts = {};
  int first_cut_line = 0;
  /// The one axis that may be a corner. If absent, all may.
  std::optional<Index> only_axis = std::nullopt;
  /// It stops at this many corners that are not inside. If it ends with fewer, it also gives the crossings.
  Index most_outside = 1;
};

struct Fan {
  enum Outcome { kInside, kPokes, kPastTheLimit, kTooThin };
  Outcome outcome = kTooThin;
  /// For kInside: each corner's lines, in rising order, end to end.
  std::vector<int> bases = {};
  /// For kPokes: the corners on or outside the sphere, furthest first, and where their edges first meet it.
  std::vector<Point> outside = {};
  std::vector<Point> crossings = {};
  /// A point well within the polytope.
  Point inner_point = {};
};

/// For a rank of 3 or more. Subtracts its cost from `operations`, and stops before that runs out.
Fan find_fan(const FanRequest& request, double& operations);

}  // namespace snmf
