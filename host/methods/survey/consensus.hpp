// Consensus clustering (Brunet, Tamayo, Golub and Mesirov 2004): how often restarts put two samples together.
#pragma once

#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// The tree is grown on this many samples at most, drawn at random, so that memory does not go with their
/// square.
inline constexpr Index kMostSamplesInTree = 2000;
inline constexpr Index kConsensusPictureSide = 200;

struct Consensus {
  /// For each sample. The largest cluster is 0.
  std::vector<int> clusters;
  /// For each sample, its mean consensus with its cluster.
  std::vector<double> agreement;
  /// Between the distances, 1 - consensus, and those of their average-linkage tree. NaN if all are equal.
  double cophenetic = 0;
  /// The consensus between samples from across the tree, in its order.
  Matrix picture;
};

/// `assignments` has each restart's component, below `rank`, for each sample. At most `rank` clusters come
/// back.
Consensus consensus_of(const std::vector<std::vector<int>>& assignments, Index rank, std::uint64_t seed);

}  // namespace snmf
