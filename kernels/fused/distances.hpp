// The distance of each finished restart from a reference solution (the anchor), up to permutation and scale.
// A thread for each restart.
#pragma once

#include "kernels/fused/job.hpp"
#include "kernels/math/matching.hpp"
#include "kernels/measure.hpp"

namespace snmf::kernels {

/// See FinishedRestarts::distances.
template <class T>
struct MeasureDistance {
  FactorLayout layout;
  /// Both point at the first slot to be measured.
  const T* factors;
  const double* inverse_norms;
  /// The reference solution, scaled to unit vectors.
  const double* anchor;
  double within;
  double* distances;

  SNMF_MATH void operator()(Index slot) const { distances[slot] = distance(slot); }

 private:
  /// The squared distance between the anchor's component k and the slot's component j, on one side.
  [[nodiscard]] SNMF_MATH double cost(Index slot, int side, int k, int j) const {
    const T* const ours = factors + slot * layout.entries() + layout.vector(side, j);
    const double* const theirs = anchor + layout.vector(side, k);
    double dot = 0;
    for (int i = 0; i < layout.length(side); ++i) dot += theirs[i] * ours[i];
    return squared_distance(dot * inverse_norms[(2 * slot + side) * layout.rank + j]);
  }

  [[nodiscard]] SNMF_MATH double distance(Index slot) const {
    const int rank = layout.rank;
    double costs[kMostFusedRank * kMostFusedRank];
    // Early exit: most solutions are far away, and one component with no close match proves it.
    const int shorter = layout.rows <= layout.columns ? kW : kH;
    for (int k = 0; k < rank; ++k) {
      double least = kInfinity;
      for (int j = 0; j < rank; ++j) least = smaller(costs[k + j * rank] = cost(slot, shorter, k, j), least);
      if (!(least <= within * within)) return kInfinity;
    }
    for (int i = 0; i < rank * rank; ++i) {
      costs[i] += cost(slot, 1 - shorter, i % rank, i / rank);
      if (!is_finite(costs[i])) return kInfinity;
    }
    MatchNode nodes[kMostFusedRank + 1];
    match_columns(costs, rank, nodes);
    double widest = 0;
    for (int j = 0; j < rank; ++j) {
      widest = larger(widest, larger(cost(slot, kW, nodes[j].row, j), cost(slot, kH, nodes[j].row, j)));
    }
    return sqrt(widest);
  }
};

}  // namespace snmf::kernels
