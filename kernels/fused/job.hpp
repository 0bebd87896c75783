// A batch of small restarts in device memory, and the room that one lane needs to solve one.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/measure.hpp"

namespace snmf::kernels {

/// Both factors of one restart, unpadded: W's vectors, then H's.
struct FactorLayout {
  int rows;
  int columns;
  int rank;

  [[nodiscard]] SNMF_HOST_AND_DEVICE int length(int side) const { return side == kW ? rows : columns; }
  [[nodiscard]] SNMF_HOST_AND_DEVICE int vector(int side, int k) const {
    return side == kW ? k * rows : rank * rows + k * columns;
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE int entries() const { return rank * (rows + columns); }
  [[nodiscard]] SNMF_HOST_AND_DEVICE int cells() const { return rows * columns; }
};

inline FactorLayout layout_of(const Problem& problem) {
  return {static_cast<int>(problem.shape.rows), static_cast<int>(problem.shape.columns),
          static_cast<int>(problem.rank)};
}

/// The offset of each array in a lane's memory. The factors come first.
struct LaneLayout {
  int x;
  int gram;
  /// By side and component.
  int thresholds;
  int revivals;
  /// The line search's step size, by side.
  int steps;
  int product;
  /// For `hoyer`.
  int trial;
  int move;
  /// For momentum: both factors before the iteration, and the weight.
  int before;
  int weight;
  int end;

  LaneLayout(FactorLayout factors, Solver solver, bool has_momentum) {
    const int widest = factors.rank * larger(factors.rows, factors.columns);
    const int searching = solver == Solver::kHoyer ? widest : 0;
    x = factors.entries();
    gram = x + factors.cells();
    thresholds = gram + factors.rank * factors.rank;
    revivals = thresholds + 2 * factors.rank;
    steps = revivals + 2 * factors.rank;
    product = steps + 2;
    trial = product + widest;
    move = trial + searching;
    before = move + searching;
    weight = before + (has_momentum ? factors.entries() : 0);
    end = weight + (has_momentum ? 1 : 0);
  }
};

inline constexpr int kNoMomentum = -1;

template <class T>
struct FusedJob {
  FactorLayout layout;
  LaneLayout lane;
  Solver solver;
  /// The Side that momentum extrapolates, or kNoMomentum.
  int extrapolated;
  StopRule stop;
  /// Each component's target 1-norm at unit 2-norm, or null for a free factor.
  const double* w_l1;
  const double* h_l1;
  std::uint64_t seed;
  Index first_instance;
  Index first_restart;
  /// The number of restarts for each matrix.
  Index restarts;
  Index slots;
  /// How many of the first slots already hold their starts.
  Index given;
  /// Column-major, one after another.
  const double* matrices;

  // The results, by slot. A slot's factors are also its scratch while it runs.
  T* factors;
  /// By side and component: 1 over the vector's norm, or 0.
  double* inverse_norms;
  RestartRecord* records;

  [[nodiscard]] SNMF_HOST_AND_DEVICE const double* unit_l1(int side) const {
    return side == kW ? w_l1 : h_l1;
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE bool has_momentum() const { return extrapolated != kNoMomentum; }
  [[nodiscard]] SNMF_HOST_AND_DEVICE T* factors_of(Index slot) const {
    return factors + slot * layout.entries();
  }

  /// Writes a slot's record and its inverse norms, if `writes`. A whole team may call it, for norm(side, k).
  template <class Norm>
  SNMF_MATH void finish(Index slot, Index restart, Index iterations, const Convergence& convergence,
                        bool writes, Norm norm) const {
    Index dead = 0;
    for (int k = 0; k < layout.rank; ++k) {
      double weight = 1;
      for (int side = kW; side <= kH; ++side) {
        const double length = norm(side, k);
        if (writes) inverse_norms[(2 * slot + side) * layout.rank + k] = length > 0 ? 1 / length : 0;
        weight *= length;
      }
      dead += is_dead<T>(weight) ? 1 : 0;
    }
    if (writes) records[slot] = convergence.record(restart, iterations, dead, stop);
  }
};

}  // namespace snmf::kernels
