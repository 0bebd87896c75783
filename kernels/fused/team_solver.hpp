// One small restart for one team (see math/portable.hpp), with X and both factors in the team's fast memory.
// It takes the same steps as the lanes of solve.hpp. A, B, G and P are as in math/updates.hpp.
#pragma once

#include "kernels/fused/job.hpp"
#include "kernels/math/components.hpp"
#include "kernels/math/momentum.hpp"

namespace snmf::kernels {

/// The shared memory that any card gives a block without being asked.
inline constexpr std::size_t kMostTeamBytes = std::size_t{48} * 1024;

/// In place of an alignment: odd strides put neighbouring vectors into different banks of shared memory.
inline constexpr int kOddStrides = 0;

/// Where each thing starts in a team's memory. The factors come first.
struct TeamLayout {
  FactorLayout sizes;
  /// By side: the distance between vectors of that length.
  int stride[2]{};
  /// By side: X with the vectors of that length contiguous.
  int x[2]{};
  int product = 0;
  /// For `hoyer`.
  int trial = 0;
  int move = 0;
  int gram = 0;
  /// For momentum: both factors before the iteration.
  int before = 0;
  int end = 0;

  /// Strides are multiples of `alignment`.
  SNMF_HOST_AND_DEVICE TeamLayout(FactorLayout factors, Solver solver, int alignment,
                                  bool has_momentum = false)
      : sizes(factors) {
    for (int side = kW; side <= kH; ++side) {
      const int length = sizes.length(side);
      stride[side] = alignment == kOddStrides ? length | 1 : (length + alignment - 1) / alignment * alignment;
    }
    const int widest = sizes.rank * larger(stride[kW], stride[kH]);
    const int searching = solver == Solver::kHoyer ? widest : 0;
    x[kW] = factor_entries();
    x[kH] = x[kW] + stride[kW] * sizes.columns;
    product = x[kH] + stride[kH] * sizes.rows;
    trial = product + widest;
    move = trial + searching;
    gram = move + searching;
    before = gram + sizes.rank * sizes.rank;
    end = before + (has_momentum ? factor_entries() : 0);
  }

  [[nodiscard]] SNMF_HOST_AND_DEVICE int factor_entries() const {
    return sizes.rank * (stride[kW] + stride[kH]);
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE int stride_of(int side) const {
    return side == kW ? stride[kW] : stride[kH];
  }
  [[nodiscard]] SNMF_HOST_AND_DEVICE int x_of(int side) const { return side == kW ? x[kW] : x[kH]; }
  [[nodiscard]] SNMF_HOST_AND_DEVICE int vector(int side, int k) const {
    return side == kW ? k * stride[kW] : sizes.rank * stride[kW] + k * stride[kH];
  }
};

/// As a GPU's warp holds one of the job's restarts.
template <class T>
SNMF_HOST_AND_DEVICE TeamLayout team_layout_of(const FusedJob<T>& job) {
  return {job.layout, job.solver, kOddStrides, job.has_momentum()};
}

/// Every member of the team has its own copy of this, with the same values.
template <class Team, class T>
class TeamSolver {
  using V = typename Team::template Pack<T>;

 public:
  struct Task {
    Solver solver;
    /// By component, or null for a free factor.
    const double* w_l1;
    const double* h_l1;
    /// Column-major.
    const double* x;
    /// Its `vector` and `attempt` are filled in for each draw.
    DrawKey key;
    /// See FusedJob.
    int extrapolated = kNoMomentum;
  };

  SNMF_MATH TeamSolver(const Team& team, const TeamLayout& layout, T* memory, const Task& task)
      : team_(team), layout_(layout), memory_(memory), task_(task), rank_(layout.sizes.rank) {
    team_.each_index(layout_.end, [&](Index i) { memory_[i] = 0; });
    team_.sync();
    const int rows = layout_.sizes.rows;
    team_.each_index(layout_.sizes.cells(), [&](Index cell) {
      const int row = static_cast<int>(cell) % rows;
      const int column = static_cast<int>(cell) / rows;
      memory_[layout_.x[kW] + column * layout_.stride[kW] + row] = static_cast<T>(task.x[cell]);
      memory_[layout_.x[kH] + row * layout_.stride[kH] + column] = static_cast<T>(task.x[cell]);
    });
    team_.sync();
    const Index x_entries = layout_.x[kH] - layout_.x[kW];
    typename Team::template Pack<double> positive{};
    team_.template each<double>(
        x_entries, [&](auto at) { positive += positive_part(at.load(memory_ + layout_.x[kW])); });
    data_sum_ = team_.sum(positive);
    data_squares_ = dot_of(team_, memory_ + layout_.x[kW], memory_ + layout_.x[kW], x_entries);
    for (int i = 0; i < 2 * rank_; ++i) thresholds_[i] = -kInfinity, revivals_[i] = 0;
    steps_[kW] = steps_[kH] = static_cast<T>(safe_step(rank_));
  }

  /// Both, with zeros between their vectors.
  [[nodiscard]] SNMF_MATH T* factors() const { return memory_; }
  [[nodiscard]] SNMF_MATH Index factor_entries() const { return layout_.factor_entries(); }
  [[nodiscard]] SNMF_MATH T* vector(int side, int k) const { return memory_ + layout_.vector(side, k); }
  [[nodiscard]] SNMF_MATH double norm(int side, int k) const {
    return norm_of(team_, vector(side, k), length(side));
  }

  /// From and to factors as FactorLayout has them.
  SNMF_MATH void load(const T* packed) const {
    each_packed_entry([&](T& own, int place) { own = packed[place]; });
  }
  SNMF_MATH void store(T* packed) const {
    each_packed_entry([&](const T& own, int place) { packed[place] = own; });
  }

  /// Draws the factors, or makes feasible those that were loaded.
  SNMF_MATH void start(bool is_drawn) const {
    for (int side = kW; side <= kH; ++side) {
      for (int k = 0; k < rank_; ++k) {
        start_vector(team_, vector(side, k), length(side), unit_l1(side) == nullptr ? 0 : unit_l1(side)[k],
                     is_drawn, key_for(side, k, 0), drawn_sum(data_sum_, rank_));
      }
    }
    team_.sync();
  }

  /// Returns the relative error after these iterations.
  SNMF_MATH double iterate(Index iterations) {
    const int last_side = task_.extrapolated == kH ? kH : kW;
    for (Index half = 0; half < 2 * iterations; ++half) {
      const int side = half % 2 == 0 ? 1 - last_side : last_side;
      if (has_momentum() && side != last_side) extrapolate();
      prepare_gram(side);
      form_product(side);
      task_.solver == Solver::kHoyer ? hoyer_step(side) : coordinate_sweeps(side);
      team_.sync();
      if (has_momentum() && side == last_side &&
          !accepts_momentum_step<T>(residual_squares(), loss_, streak_))
        undo();
    }
    return sqrt(residual_squares() / data_squares_);
  }

  /// Gives each component's two vectors the same norm.
  SNMF_MATH void balance() const {
    for (int k = 0; k < rank_; ++k) {
      const double shift = balancing_shift(norm(kW, k), norm(kH, k));
      scale_vector(team_, vector(kW, k), length(kW), shift);
      scale_vector(team_, vector(kH, k), length(kH), 1 / shift);
    }
    team_.sync();
  }

 private:
  [[nodiscard]] SNMF_MATH int length(int side) const { return layout_.sizes.length(side); }
  [[nodiscard]] SNMF_MATH const double* unit_l1(int side) const {
    return side == kW ? task_.w_l1 : task_.h_l1;
  }
  [[nodiscard]] SNMF_MATH T* gram(int k) const { return memory_ + layout_.gram + k * rank_; }
  [[nodiscard]] SNMF_MATH DrawKey key_for(int side, int k, std::uint64_t attempt) const {
    return {task_.key.seed, task_.key.instance, task_.key.restart, static_cast<std::uint64_t>(2 * k + side),
            attempt};
  }

  [[nodiscard]] SNMF_MATH bool has_momentum() const { return task_.extrapolated != kNoMomentum; }

  SNMF_MATH void extrapolate() const {
    const auto weight = static_cast<T>(momentum_weight(streak_));
    const int first = layout_.vector(task_.extrapolated, 0);
    const int end = layout_.vector(task_.extrapolated, rank_);
    T* const before = memory_ + layout_.before;
    team_.each_index(factor_entries(), [&](Index i) {
      const T current = memory_[i];
      if (weight > 0 && i >= first && i < end)
        memory_[i] = larger(T{0}, current + (current - before[i]) * weight);
      before[i] = current;
    });
    team_.sync();
  }

  SNMF_MATH void undo() const {
    team_.each_index(factor_entries(), [&](Index i) { memory_[i] = memory_[layout_.before + i]; });
    team_.sync();
  }

  template <class F>
  SNMF_MATH void each_packed_entry(F f) const {
    team_.sync();
    for (int side = kW; side <= kH; ++side) {
      for (int k = 0; k < rank_; ++k)
        team_.each_index(length(side), [&](Index i) {
          f(vector(side, k)[i], layout_.sizes.vector(side, k) + static_cast<int>(i));
        });
    }
    team_.sync();
  }

  /// This member's entries of the sum of weights[Index{j} * weight_step] times vector j.
  template <class Place>
  [[nodiscard]] SNMF_MATH V mixed(Place at, const T* vectors, int stride, const T* weights,
                                  Index weight_step = 1) const {
    V sum{};
    for (int j = 0; j < rank_; ++j) sum += at.load(vectors + j * stride) * weights[j * weight_step];
    return sum;
  }

  /// Computes G, first rescaling B if its norms are out of range, or for `hoyer` always.
  SNMF_MATH void prepare_gram(int side) {
    const int other = 1 - side;
    const bool to_unit = task_.solver == Solver::kHoyer;
    for (bool rescales = to_unit;; rescales = true) {
      for (int k = 0; rescales && k < rank_; ++k) {
        int& revivals = revivals_[other * rank_ + k];
        if (normalize_partner(team_, vector(side, k), length(side), vector(other, k), length(other),
                              to_unit ? 1 : kNormSlack, key_for(other, k, revivals + 1)))
          ++revivals;
      }
      team_.sync();
      team_.each_alone(rank_ * rank_, [&](const auto& alone, Index pair) {
        const int k = static_cast<int>(pair) / rank_;
        const int j = static_cast<int>(pair) % rank_;
        if (j <= k)
          gram(k)[j] = gram(j)[k] =
              static_cast<T>(dot_of(alone, vector(other, k), vector(other, j), length(other)));
      });
      team_.sync();
      bool are_in_range = true;
      for (int k = 0; k < rank_; ++k)
        are_in_range = are_in_range && gram(k)[k] < kNormSlack * kNormSlack &&
                       gram(k)[k] * (kNormSlack * kNormSlack) > 1;
      if (rescales || are_in_range) return;
    }
  }

  SNMF_MATH void form_product(int side) const {
    const int stride = layout_.stride_of(side);
    const int b_stride = layout_.stride_of(1 - side);
    const T* const x = memory_ + layout_.x_of(side);
    const T* const b = vector(1 - side, 0);
    with_constant<kMostFusedRank>(rank_, [&](auto rank) {
      team_.template each<T>(length(side), [&](auto at) {
        V sums[decltype(rank)::kValue]{};
        for (int t = 0; t < length(1 - side); ++t) {
          const V entry = at.load(x + t * stride);
          unrolled(rank, [&](int k) { sums[k] += entry * b[k * b_stride + t]; });
        }
        unrolled(rank, [&](int k) { at.store(memory_ + layout_.product + k * stride, sums[k]); });
      });
    });
  }

  SNMF_MATH void project(int side, int k, T* values) {
    double& threshold = thresholds_[side * rank_ + k];
    threshold = project_onto_cone(team_, values, length(side), unit_l1(side)[k], threshold);
  }

  SNMF_MATH void coordinate_sweeps(int side) {
    const int stride = layout_.stride_of(side);
    const bool is_free = unit_l1(side) == nullptr;
    for (int sweep = sweeps_for(rank_, length(1 - side), !is_free, has_momentum()); sweep > 0; --sweep) {
      for (int k = 0; k < rank_; ++k) {
        T* const a = vector(side, k);
        const T inverse_curvature = 1 / gram(k)[k];
        team_.template each<T>(length(side), [&](auto at) {
          const V descent =
              at.load(memory_ + layout_.product + k * stride) - mixed(at, vector(side, 0), stride, gram(k));
          const V target = coordinate_target(at.load(a), descent, inverse_curvature);
          at.store(a, is_free ? positive_part(target) : target);
        });
        if (!is_free) project(side, k, a);
      }
    }
  }

  /// Calls f(place, offset of vector k, k) over the entries of all of A's vectors.
  template <class F>
  SNMF_MATH void each_entry(int side, F f) const {
    for (int k = 0; k < rank_; ++k)
      team_.template each<T>(length(side), [&](auto at) { f(at, k * layout_.stride_of(side), k); });
  }

  SNMF_MATH void hoyer_step(int side) {
    const int stride = layout_.stride_of(side);
    T* const a = vector(side, 0);
    T* const product = memory_ + layout_.product;
    T* const trial = memory_ + layout_.trial;
    T* const move = memory_ + layout_.move;
    each_entry(side,
               [&](auto at, int offset, int k) { at.store(move + offset, mixed(at, a, stride, gram(k))); });
    if (unit_l1(side) == nullptr) {
      return each_entry(side, [&](auto at, int offset, int) {
        at.store(a + offset, multiplicative_update<T>(at.load(a + offset), at.load(product + offset),
                                                      at.load(move + offset)));
      });
    }

    // gradient = A G - P
    T* const gradient = product;
    each_entry(side, [&](auto at, int offset, int) {
      at.store(gradient + offset, at.load(move + offset) - at.load(product + offset));
    });
    T& size = steps_[side];
    bool is_accepted = false;
    for (int tried = 0; tried < kTrialsPerIteration && !is_accepted; ++tried) {
      // trial = projection of (A - step * gradient),  move = trial - A
      each_entry(side, [&](auto at, int offset, int) {
        at.store(trial + offset, at.load(a + offset) - at.load(gradient + offset) * size);
      });
      for (int k = 0; k < rank_; ++k) project(side, k, trial + k * stride);
      each_entry(side, [&](auto at, int offset, int) {
        at.store(move + offset, at.load(trial + offset) - at.load(a + offset));
      });
      V change{};
      each_entry(side, [&](auto at, int offset, int k) {
        change +=
            loss_change(at.load(move + offset), at.load(gradient + offset), mixed(at, move, stride, gram(k)));
      });
      is_accepted = team_.sum(change) < 0;
      size = next_step<T>(size, is_accepted, rank_);
    }
    if (is_accepted)
      each_entry(side, [&](auto at, int offset, int) { at.store(a + offset, at.load(trial + offset)); });
  }

  [[nodiscard]] SNMF_MATH double residual_squares() const {
    const int side = length(kW) >= length(kH) ? kW : kH;
    const int stride = layout_.stride_of(side);
    V squares{};
    team_.template each<T>(length(side), [&](auto at) {
      for (int t = 0; t < length(1 - side); ++t) {
        const V residual =
            at.load(memory_ + layout_.x_of(side) + t * stride) -
            mixed(at, vector(side, 0), stride, vector(1 - side, 0) + t, layout_.stride_of(1 - side));
        squares += residual * residual;
      }
    });
    const double total = team_.sum(squares);
    // No member may change the factors while another still reads them.
    team_.sync();
    return total;
  }

  Team team_;
  TeamLayout layout_;
  T* memory_;
  Task task_;
  int rank_;
  double data_sum_ = 0;
  double data_squares_ = 0;
  /// By side and component.
  double thresholds_[2 * kMostFusedRank];
  int revivals_[2 * kMostFusedRank];
  /// By side, for `hoyer`.
  T steps_[2];
  /// For momentum.
  double loss_ = kLossBeforeAnyStep;
  double streak_ = kStreakBeforeAnyStep;
};

}  // namespace snmf::kernels
