// How far each finished restart lies from an anchor, up to permutation and scale: a thread for each.
#pragma once

#include "kernels/fused/job.hpp"
#include "kernels/math/matching.hpp"
#include "kernels/measure.hpp"

namespace snmf::kernels {

/// See Endings::distances.
template <class T>
struct MeasureDistance {
  FactorLayout layout;
  /// From the first slot to be measured.
  const T* factors;
  const double* inverse_norms;
  /// With unit vectors.
  const double* anchor;
  double within;
  double* distances;

  SNMF_MATH void operator()(Index slot) const { distances[slot] = distance(slot); }

 private:
  /// Between the anchor's component k and the slot's component j.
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
    // Most solutions are far, and one component without a near partner shows it.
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
