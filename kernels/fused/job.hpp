// A batch of small restarts in device memory, and the room that one lane needs to solve one.
#pragma once

#include "kernels/fused_form.hpp"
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
  /// For `hoyer`. Otherwise `trial` has room for one vector.
  int trial;
  int move;
  /// For momentum: both factors before the iteration, and the state of its rule.
  int before;
  int loss;
  int streak;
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
    move = trial + larger(searching, widest / factors.rank);
    before = move + searching;
    loss = before + (has_momentum ? factors.entries() : 0);
    streak = loss + 1;
    end = streak + 1;
  }
};

inline constexpr int kNoMomentum = -1;

/// An iteration ends with the factor that momentum extrapolates, or else with W.
SNMF_HOST_AND_DEVICE int last_updated_side(int extrapolated) { return extrapolated == kH ? kH : kW; }

template <class T>
struct FusedJob {
  FactorLayout layout;
  LaneLayout lane;
  Solver solver = Solver::kCoordinate;
  /// The Side that momentum extrapolates, or kNoMomentum.
  int extrapolated = kNoMomentum;
  StopRule stop = {};
  /// Each component's target 1-norm at unit 2-norm, or null for a free factor.
  const double* w_l1;
  const double* h_l1;
  std::uint64_t seed;
  Index first_instance;
  Index first_restart = 0;
  /// The number of restarts for each matrix.
  Index restarts = 1;
  Index slots = 1;
  /// How many of the first slots already hold their starts.
  Index given = 0;
  /// Column-major, one after another.
  const double* matrices = nullptr;

  // The results, by slot. A slot's factors are its start until it ends.
  T* factors;
  /// By side and component: 1 over the vector's norm, or 0.
  double* inverse_norms = nullptr;
  RestartRecord* records = nullptr;

  Scale scale = Scale::kFree;
  /// By side.
  Penalty penalties[2] = {};

  [[nodiscard]] SNMF_HOST_AND_DEVICE bool is_penalised() const { return scale != Scale::kFree; }
  [[nodiscard]] SNMF_HOST_AND_DEVICE const double* unit_l1(int side) const {
    return side == kW ? w_l1 : h_l1;
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE bool has_momentum() const { return extrapolated != kNoMomentum; }
  [[nodiscard]] SNMF_HOST_AND_DEVICE T* factors_of(Index slot) const {
    return factors + slot * layout.entries();
  }
};

template <class T>
FusedForm form_of(const FusedJob<T>& job, Device device) {
  return fused_form({.shape = {job.layout.rows, job.layout.columns},
                     .rank = job.layout.rank,
                     .unit_l1 = {},
                     .solver = job.solver,
                     .precision = sizeof(T) == sizeof(float) ? Precision::kFloat32 : Precision::kFloat64,
                     .stop = {},
                     .scale = job.scale},
                    device);
}

}  // namespace snmf::kernels
