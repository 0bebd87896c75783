// Consensus clustering (Brunet, Tamayo, Golub and Mesirov 2004): how often restarts put two samples together.
#pragma once

#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// The tree is built from at most this many samples, drawn at random, because its memory is quadratic in
/// them.
inline constexpr Index kMostSamplesInTree = 2000;
inline constexpr Index kConsensusPictureSide = 200;

struct Consensus {
  /// For each sample. The largest cluster is 0.
  std::vector<int> clusters;
  /// For each sample, its mean consensus with its cluster.
  std::vector<double> agreement;
  /// The correlation between the distances (1 - consensus) and those in their average-linkage tree. NaN if
  /// all are equal.
  double cophenetic = 0;
  /// The consensus between samples from across the tree, in its order.
  Matrix picture;
};

/// assignments[restart][sample] is a component number below `rank`. Returns at most `rank` clusters.
Consensus consensus_of(const std::vector<std::vector<int>>& assignments, Index rank, std::uint64_t seed);

}  // namespace snmf
