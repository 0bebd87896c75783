// One restart for one team (see math/portable.hpp), with both factors in the team's fast memory. It takes the
// same steps as the lanes of solve.hpp. A, B, G and P are as in math/updates.hpp.
#pragma once

#include "kernels/fused/prepared.hpp"
#include "kernels/fused/team_products.hpp"
#include "kernels/math/momentum.hpp"
#include "kernels/math/threshold_search.hpp"

namespace snmf::kernels {

/// Every member of the team has its own copy of this, with the same values.
template <class Team, class T>
class TeamSolver {
  using V = typename Team::template Pack<T>;
  using Products = TeamProducts<Team, T>;
  using Rows = typename Products::Rows;

 public:
  /// Call `load`, unless `memory` comes from an earlier solver of the same restart.
  SNMF_MATH TeamSolver(const Team& team, Piece<PreparedJob<T>> slot, T* memory)
      : team_(team),
        job_(*slot.job),
        slot_(slot.index),
        products_(team, memory + job_.team.parts),
        x_(job_.x_of(slot_)),
        memory_(memory),
        rank_(job_.layout.rank) {}

  /// Both, with zeros between their vectors.
  [[nodiscard]] SNMF_MATH T* factors() const { return memory_; }
  [[nodiscard]] SNMF_MATH Index factor_entries() const { return job_.team.factor_entries(); }

  /// Begins the restart from its slot's factors.
  SNMF_MATH void load() const {
    const T* const packed = job_.factors_of(slot_);
    team_.sync();
    team_.each_index(job_.team.end, [&](Index i) {
      memory_[i] = i >= job_.team.thresholds && i < job_.team.revivals ? static_cast<T>(-kInfinity) : 0;
    });
    team_.sync();
    keep(job_.team.steps + kW, static_cast<T>(safe_step(rank_)));
    keep(job_.team.steps + kH, static_cast<T>(safe_step(rank_)));
    keep(job_.team.streak, static_cast<T>(kStreakBeforeAnyStep));
    each_packed_entry([&](T& own, int place) { own = packed[place]; });
  }
  SNMF_MATH void store() const {
    T* const packed = job_.factors_of(slot_);
    each_packed_entry([&](const T& own, int place) { packed[place] = own; });
  }

  /// Returns twice the objective after these iterations.
  [[nodiscard]] SNMF_MATH double advance(Index iterations) const {
    // One loop, so that each part is inlined only once.
    for (Index done = 0;; ++done) {
      const bool is_unjudged = job_.has_momentum() && done > 0;
      double squares = is_unjudged || done == iterations ? residual_squares() + 2 * balanced_penalties() : 0;
      if (is_unjudged) squares = accept_or_undo(static_cast<T>(squares));
      if (done == iterations) return squares;
      if (job_.has_momentum()) extrapolate();
      const int last_side = last_updated_side(job_.extrapolated);
      SNMF_ROLLED
      for (int half = 0; half < 2; ++half) half_step(half == 0 ? 1 - last_side : last_side);
    }
  }

  /// Gives each component's two vectors the same norm.
  SNMF_MATH void balance() const {
    for (int k = 0; k < rank_; ++k) {
      const double shift = balancing_shift(norm_of(team_, vector(kW, k), length(kW)),
                                           norm_of(team_, vector(kH, k), length(kH)));
      scale_vector(team_, vector(kW, k), length(kW), shift);
      scale_vector(team_, vector(kH, k), length(kH), 1 / shift);
    }
    team_.sync();
  }

 private:
  [[nodiscard]] SNMF_MATH T* vector(int side, int k) const { return memory_ + job_.team.vector(side, k); }
  [[nodiscard]] SNMF_MATH int length(int side) const { return job_.layout.length(side); }
  [[nodiscard]] SNMF_MATH T* gram(int k) const { return memory_ + job_.team.gram + k * rank_; }

  /// Writes a number that all members hold. They must sync between this and any reading of it.
  SNMF_MATH void keep(int place, T value) const {
    if (team_.leader()) memory_[place] = value;
  }

  SNMF_MATH void extrapolate() const {
    T* const before = memory_ + job_.team.before;
    SNMF_ROLLED
    for (int side = kW; side <= kH; ++side) {
      const T weight = side == job_.extrapolated ? momentum_weight(memory_[job_.team.streak]) : 0;
      const int first = job_.team.vector(side, 0);
      team_.template each<T>(rank_ * job_.team.stride(side), [&](auto at) {
        const V current = at.load(memory_ + first);
        at.store(memory_ + first, with_momentum(current, at.load(before + first), weight));
        at.store(before + first, current);
      });
    }
    team_.sync();
  }

  /// Returns the loss that is kept.
  [[nodiscard]] SNMF_MATH T accept_or_undo(T loss) const {
    T kept_loss = memory_[job_.team.loss];
    T streak = memory_[job_.team.streak];
    if (!accepts_momentum_step<T>(loss, kept_loss, streak)) {
      team_.template each<T>(factor_entries(),
                             [&](auto at) { at.store(memory_, at.load(memory_ + job_.team.before)); });
    }
    team_.sync();
    keep(job_.team.loss, kept_loss);
    keep(job_.team.streak, streak);
    team_.sync();
    return kept_loss;
  }

  template <class F>
  SNMF_MATH void each_packed_entry(F f) const {
    team_.sync();
    SNMF_ROLLED
    for (int side = kW; side <= kH; ++side) {
      for (int k = 0; k < rank_; ++k)
        team_.each_index(length(side), [&](Index i) {
          f(vector(side, k)[i], job_.layout.vector(side, k) + static_cast<int>(i));
        });
    }
    team_.sync();
  }

  SNMF_MATH void half_step(int side) const {
    prepare_gram(side);
    products_.multiply(job_.team.matrix(x_, side), length(side),
                       {vector(1 - side, 0), 1, job_.team.stride(1 - side)}, rank_,
                       memory_ + job_.team.product, job_.team.stride(side));
    if (job_.is_penalised()) add_penalty(side);
    job_.solver == Solver::kHoyer ? hoyer_step(side) : coordinate_sweeps(side);
    team_.sync();
  }

  /// Computes G, first rescaling B if its norms are out of range, or for `hoyer` always.
  SNMF_MATH void prepare_gram(int side) const {
    const int other = 1 - side;
    const bool to_unit = job_.solver == Solver::kHoyer;
    for (bool rescales = to_unit;; rescales = true) {
      for (int k = 0; rescales && k < rank_; ++k) {
        T& revivals = memory_[job_.team.revivals + other * rank_ + k];
        const DrawKey key = key_of_vector(job_.key_of(slot_), other, k, static_cast<int>(revivals) + 1);
        const bool was_redrawn = normalize_partner(team_, vector(side, k), length(side), vector(other, k),
                                                   length(other), to_unit ? 1 : kNormSlack, key);
        team_.sync();
        if (was_redrawn && team_.leader()) ++revivals;
      }
      products_.form_gram(vector(other, 0), job_.team.stride(other), length(other), rank_, gram(0));
      bool are_in_range = true;
      for (int k = 0; k < rank_; ++k) are_in_range = are_in_range && is_in_norm_range<T>(gram(k)[k]);
      if (rescales || are_in_range || job_.is_penalised()) return;
    }
  }

  SNMF_OWN_REGISTERS void add_penalty(int side) const {
    const Penalty penalty = job_.penalties[side];
    T* const product = memory_ + job_.team.product;
    team_.sync();
    team_.each_index(rank_, [&](Index k) { gram(static_cast<int>(k))[k] += ridge_of<T>(penalty); });
    each_entry(side, [&](auto at, int offset, int) {
      at.store(product + offset,
               penalised_product<T>(at.load(product + offset), at.load(vector(side, 0) + offset),
                                    static_cast<T>(penalty.l1)));
    });
    team_.sync();
  }

  /// Returns the penalties, once any on both factors are balanced.
  [[nodiscard]] SNMF_OWN_REGISTERS double balanced_penalties() const {
    if (!job_.is_penalised()) return 0;
    double total = 0;
    for (int k = 0; k < rank_; ++k) {
      const PenalisedVector<T> w = job_.penalised(vector(kW, k), kW);
      const PenalisedVector<T> h = job_.penalised(vector(kH, k), kH);
      if (job_.scale == Scale::kPenalised) balance_penalties(team_, w, h);
      total += w.terms(team_).total();
      total += h.terms(team_).total();
    }
    team_.sync();
    return total;
  }

  SNMF_MATH void project(int side, int k, T* values) const {
    const int place = job_.team.thresholds + side * rank_ + k;
    const SoftThreshold map =
        project_target(team_, values, values, length(side), job_.unit_l1(side)[k], memory_[place]);
    team_.sync();
    keep(place, static_cast<T>(map.threshold));
  }

  SNMF_OWN_REGISTERS void coordinate_sweeps(int side) const {
    // Enough sums at once to hide the latency of each.
    constexpr int kPacks = Team::kTilePacks == 1 ? 1 : 8;
    const int stride = job_.team.stride(side);
    const bool is_free = job_.unit_l1(side) == nullptr;
    const bool holds_norms = holds_unit_norms(job_.scale, side);
    T* const before = memory_ + job_.team.trial;
    for (int sweep = job_.sweeps(side); sweep > 0; --sweep) {
      for (int k = 0; k < rank_; ++k) {
        T* const a = vector(side, k);
        const T* const product = memory_ + job_.team.product + k * stride;
        const T inverse_curvature = 1 / gram(k)[k];
        if (holds_norms) copy_vector(team_, a, before, length(side)), team_.sync();
        products_.template each_row_tile<kPacks>(length(side), [&](int first, auto packs) {
          Tile<Rows, decltype(packs)::kValue, 1> fitted{};
          fitted.add_product(vector(side, 0) + first, stride, {gram(k), 1, 0}, rank_);
          fitted.each([&](int /*column*/, int pack, Rows sum) {
            const Rows target =
                coordinate_target(load_pack<Rows>(a + first, pack),
                                  load_pack<Rows>(product + first, pack) - sum, inverse_curvature);
            store_pack(a + first, pack, is_free ? positive_part(target) : target);
          });
        });
        if (is_free && !holds_norms) continue;
        team_.sync();
        if (!is_free) project(side, k, a);
        if (holds_norms) hold_unit_norm(team_, a, before, length(side)), team_.sync();
      }
    }
  }

  /// Calls f(place, offset of vector k, k) over the entries of all of A's vectors.
  template <class F>
  SNMF_MATH void each_entry(int side, F f) const {
    for (int k = 0; k < rank_; ++k)
      team_.template each<T>(length(side), [&](auto at) { f(at, k * job_.team.stride(side), k); });
  }

  /// This member's entries of column k of vectors * G.
  template <class Place>
  [[nodiscard]] SNMF_MATH V times_gram(Place at, const T* vectors, int stride, int k) const {
    V sum{};
    for (int j = 0; j < rank_; ++j) sum += at.load(vectors + j * stride) * gram(k)[j];
    return sum;
  }

  SNMF_OWN_REGISTERS void hoyer_step(int side) const {
    const int stride = job_.team.stride(side);
    T* const a = vector(side, 0);
    T* const product = memory_ + job_.team.product;
    T* const trial = memory_ + job_.team.trial;
    T* const move = memory_ + job_.team.move;
    each_entry(side,
               [&](auto at, int offset, int k) { at.store(move + offset, times_gram(at, a, stride, k)); });
    if (job_.unit_l1(side) == nullptr) {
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
    T size = memory_[job_.team.steps + side];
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
            loss_change(at.load(move + offset), at.load(gradient + offset), times_gram(at, move, stride, k));
      });
      is_accepted = team_.sum(change) < 0;
      size = next_step<T>(size, is_accepted, rank_);
    }
    keep(job_.team.steps + side, size);
    if (is_accepted)
      each_entry(side, [&](auto at, int offset, int) { at.store(a + offset, at.load(trial + offset)); });
  }

  [[nodiscard]] SNMF_MATH double residual_squares() const {
    const int side = length(kW) >= length(kH) ? kW : kH;
    const double total = products_.residual_squares(
        job_.team.matrix(x_, side), {vector(side, 0), job_.team.stride(side), rank_}, length(side),
        {vector(1 - side, 0), job_.team.stride(1 - side), 1});
    // No member may change the factors while another still reads them.
    team_.sync();
    return total;
  }

  Team team_;
  const PreparedJob<T>& job_;
  Index slot_;
  Products products_;
  const T* x_;
  T* memory_;
  int rank_;
};

}  // namespace snmf::kernels
