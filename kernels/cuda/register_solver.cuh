// One small restart in the registers of a ThreadGroup. It takes the same steps as the lanes of
// fused/solve.hpp.
//
// The members take the entries of every vector in turn, and each holds X's lines for its entries of the
// longer factor. Entries past a vector's end are zero, and stay so. A, B, G and P are as in math/updates.hpp.
#pragma once

#include "kernels/cuda/thread_group.cuh"
#include "kernels/fused/prepared.hpp"
#include "kernels/math/threshold_search.hpp"

namespace snmf::kernels::gpu {

/// The factors by their length. W is the shorter of two that are equally long.
enum Part : int { kShorter, kLonger };

SNMF_HOST_AND_DEVICE int side_of(int part, FactorLayout layout) {
  return layout.rows <= layout.columns ? part : 1 - part;
}

/// Which steps an iteration takes. All the restarts of a launch agree in this, so that a warp stays in step.
struct IterationKind {
  /// By Part.
  int sweeps[2];
  bool is_constrained[2];
  bool has_momentum;
  /// Momentum extrapolates this one.
  int last_part;

  static IterationKind of(const PreparedJob<float>& job) {
    const int shorter = side_of(kShorter, job.layout);
    return {{job.sweeps(shorter), job.sweeps(1 - shorter)},
            {job.unit_l1(shorter) != nullptr, job.unit_l1(1 - shorter) != nullptr},
            job.has_momentum(),
            last_updated_side(job.extrapolated) == shorter ? kShorter : kLonger};
  }
  friend bool operator==(const IterationKind&, const IterationKind&) = default;
};

/// The fewest threads whose registers hold X, both factors, G and the shorter P, with room left to compute.
constexpr int threads_for(RegisterTile tile, int rank) {
  constexpr int kMostHeld = 150;
  for (int threads = 1;; threads *= 2) {
    const int shorter = (tile.shorter + threads - 1) / threads;
    const int longer = (tile.longer + threads - 1) / threads;
    if ((tile.shorter + rank) * longer + 2 * rank * shorter + rank * (rank + 1) / 2 <= kMostHeld)
      return threads;
  }
}

/// Rescales each of B's vectors that is out of range, and redraws a dead one. `revivals` has B's counts.
/// One copy serves every kernel.
inline __device__ __attribute__((noinline)) void normalize_in_memory(Piece<PreparedJob<float>> slot,
                                                                     int updated_side, float* factors,
                                                                     float* revivals) {
  const FactorLayout layout = slot.job->layout;
  const int other = 1 - updated_side;
  for (int k = 0; k < layout.rank; ++k) {
    const DrawKey key =
        key_of_vector(slot.job->key_of(slot.index), other, k, static_cast<int>(revivals[k]) + 1);
    if (normalize_partner(SoloTeam{}, factors + layout.vector(updated_side, k), layout.length(updated_side),
                          factors + layout.vector(other, k), layout.length(other), kNormSlack, key))
      ++revivals[k];
  }
}

template <int Rank, int Threads, int MostShorter, int MostLonger>
class RegisterSolver {
 public:
  using Group = ThreadGroup<Threads>;
  static constexpr int kThreads = Threads;
  template <int P>
  static constexpr int kOwn = ((P == kShorter ? MostShorter : MostLonger) + Threads - 1) / Threads;
  static constexpr int kEntries = Rank * (kOwn<kShorter> + kOwn<kLonger>);

  // A thread's numbers in shared memory: by Part and component, the last threshold and the target 1-norm.
  // With momentum, the rule's state and both factors before the iteration follow.
  static constexpr int kThresholds = 0;
  static constexpr int kUnitL1 = 2 * Rank;
  static constexpr int kLoss = 4 * Rank;
  static constexpr int kStreak = kLoss + 1;
  static constexpr int kBefore = kStreak + 1;
  static constexpr int kSharedWithMomentum = kBefore + kEntries;

  // A group's numbers in global memory: the revivals by Part and component, and then what `pause` saves.
  // While the restart runs, the latter is scratch.
  static constexpr int kRevivals = 2 * Rank;
  static constexpr int kSavedEntries = kRevivals + Threads * (kEntries + kSharedWithMomentum);

  SNMF_MATH RegisterSolver(const IterationKind& kind, float* saved) : kind_(kind), saved_(saved) {}

  /// Empty while the group has no restart.
  Piece<PreparedJob<float>> slot{};
  /// Set by a tie or a breakdown, which only a team's solver can handle.
  bool has_given_up = false;

  /// Takes up `slot`, and with `is_new` its start. Otherwise `resume` follows.
  SNMF_MATH void seat(bool is_new) {
    const PreparedJob<float>& job = *slot.job;
    const FactorLayout layout = job.layout;
    const int longer_side = side_of(kLonger, layout);
    const Banded<float> x = job.team.matrix(job.x_of(slot.index), longer_side);
    const int shorter_length = layout.length(1 - longer_side);
    own_[kShorter] = (shorter_length - Group::member() + Threads - 1) / Threads;
    own_[kLonger] = (layout.length(longer_side) - Group::member() + Threads - 1) / Threads;
    // On a GPU, X is one band.
    const float* const lines = x.data + Group::member();
    each_of<MostShorter>([&](int row) {
      each_of<kOwn<kLonger>>([&](int i) {
        x_[row][i] = row < shorter_length && i < own_[kLonger] ? lines[row * x.band_rows + i * Threads] : 0;
      });
    });
    has_given_up = false;
    if (!is_new) return;
    load(job.factors_of(slot.index));
    for (int i = 0; i < 2 * Rank; ++i) {
      const double* const unit_l1 = job.unit_l1(side_of(i / Rank, layout));
      shared(kThresholds + i) = -HUGE_VALF;
      shared(kUnitL1 + i) = unit_l1 == nullptr ? 0 : static_cast<float>(unit_l1[i % Rank]);
      if (Group::leader()) saved_[i] = 0;
    }
    if (!kind_.has_momentum) return;
    shared(kStreak) = kStreakBeforeAnyStep;
    each_entry([&](float entry, int place, int /*part*/) { shared(kBefore + place) = entry; });
  }

  /// To and from factors as FactorLayout has them.
  SNMF_MATH void store(float* packed) {
    each_packed_entry(packed, [](float own, float* there) {
      if (there != nullptr) *there = own;
    });
  }
  SNMF_MATH void load(const float* packed) {
    each_packed_entry(packed, [](float& own, const float* there) { own = there == nullptr ? 0 : *there; });
  }

  SNMF_MATH void pause() {
    each_saved([](float own, float& saved) { saved = own; });
  }
  SNMF_MATH void resume() {
    each_saved([](float& own, float saved) { own = saved; });
  }

  SNMF_MATH void iterate() {
    if (kind_.has_momentum) extrapolate();
    SNMF_ROLLED
    for (int half = 0; half < 2; ++half) {
      const int part = half == 0 ? 1 - kind_.last_part : kind_.last_part;
      Gram gram;
      for (bool is_normalized = false;; is_normalized = true) {
        const bool are_in_range = part == kLonger ? form_gram(shorter_, gram) : form_gram(longer_, gram);
        const bool normalizes = !are_in_range && !is_normalized && slot.job != nullptr;
        if (!Group::warp_needs(normalizes)) break;
        normalize(part, normalizes);
      }
      part == kLonger ? update_longer(gram) : update_shorter(gram);
    }
  }

  /// |X - WH|^2.
  [[nodiscard]] SNMF_MATH float residual_squares() const {
    float squares[kOwn<kLonger>]{};
    each_of<MostShorter>([&](int row) {
      float weights[Rank];
      each_of<Rank>([&](int k) { weights[k] = shorter_entry(k, row); });
      each_of<kOwn<kLonger>>([&](int i) {
        float residual = x_[row][i];
        each_of<Rank>([&](int k) { residual -= weights[k] * longer_[k][i]; });
        squares[i] += residual * residual;
      });
    });
    float total = 0;
    each_of<kOwn<kLonger>>([&](int i) { total += squares[i]; });
    return Group::sum(total);
  }

  /// Returns the loss that is kept.
  SNMF_MATH float accept_or_undo(float loss) {
    if (!accepts_momentum_step<float>(loss, shared(kLoss), shared(kStreak)))
      each_entry([&](float& entry, int place, int /*part*/) { entry = shared(kBefore + place); });
    return shared(kLoss);
  }

 private:
  /// Only the lower triangle is used.
  struct Gram {
    float cells[Rank][Rank];

    SNMF_MATH float operator()(int k, int j) const { return j <= k ? cells[k][j] : cells[j][k]; }
  };

  /// A warp's numbers are interleaved, so that its threads use different banks.
  [[nodiscard]] SNMF_MATH static float& shared(int place) {
    return reinterpret_cast<float*>(dynamic_shared)[place * kWarpThreads + threadIdx.x];
  }

  [[nodiscard]] SNMF_MATH float shorter_entry(int k, int row) const {
    return Group::from(row % Threads, shorter_[k][row / Threads]);
  }

  /// Calls f(entry, its place among this thread's, Part).
  template <class F>
  SNMF_MATH void each_entry(F f) {
    each_of<Rank>([&](int k) {
      each_of<kOwn<kShorter>>([&](int i) { f(shorter_[k][i], k * kOwn<kShorter> + i, kShorter); });
      each_of<kOwn<kLonger>>(
          [&](int i) { f(longer_[k][i], Rank * kOwn<kShorter> + k * kOwn<kLonger> + i, kLonger); });
    });
  }

  /// Calls f(entry, its place in `packed`, or null past the vector's end).
  template <class Number, class F>
  SNMF_MATH void each_packed_entry(Number* packed, F f) {
    const FactorLayout layout = slot.job->layout;
    const auto visit = [&]<int Own>(int part, float(&vectors)[Rank][Own]) {
      const int side = side_of(part, layout);
      Number* vector = packed + layout.vector(side, 0) + Group::member();
      each_of<Rank>([&](int k) {
        each_of<Own>(
            [&](int i) { f(vectors[k][i], i < own_[part] ? vector + Index{i} * Threads : nullptr); });
        vector += layout.length(side);
      });
    };
    visit(kShorter, shorter_);
    visit(kLonger, longer_);
  }

  template <class F>
  SNMF_MATH void each_saved(F f) {
    float* const own = saved_ + kRevivals + Group::member();
    each_entry([&](float& entry, int place, int /*part*/) { f(entry, own[Index{place} * Threads]); });
    const int shared_entries = kind_.has_momentum ? kSharedWithMomentum : kLoss;
    SNMF_ROLLED
    for (int i = 0; i < shared_entries; ++i) f(shared(i), own[Index{kEntries + i} * Threads]);
  }

  SNMF_MATH void extrapolate() {
    const float weight = momentum_weight(shared(kStreak));
    each_entry([&](float& entry, int place, int part) {
      const float current = entry;
      if (part == kind_.last_part) entry = with_momentum(current, shared(kBefore + place), weight);
      shared(kBefore + place) = current;
    });
  }

  /// Returns whether B's norms are in range.
  template <int Own>
  SNMF_MATH static bool form_gram(const float (&b)[Rank][Own], Gram& gram) {
    bool are_in_range = true;
    each_of<Rank>([&](int k) {
      each_of<Rank>([&](int j) {
        if (j > k) return;
        float part = 0;
        each_of<Own>([&](int i) { part += b[k][i] * b[j][i]; });
        gram.cells[k][j] = Group::sum(part);
      });
      are_in_range &= is_in_norm_range<float>(gram.cells[k][k]);
    });
    return are_in_range;
  }

  /// Rare, so it goes through memory.
  SNMF_MATH void normalize(int updated, bool is_needed) {
    float* const scratch = saved_ + kRevivals;
    if (is_needed) store(scratch);
    Group::sync();
    if (is_needed && Group::leader())
      normalize_in_memory(slot, side_of(updated, slot.job->layout), scratch,
                          saved_ + Index{1 - updated} * Rank);
    Group::sync();
    if (is_needed) load(scratch);
  }

  /// A column of P is made as it is needed, since there is no room for them all.
  SNMF_MATH void update_longer(const Gram& gram) {
    sweep<kLonger>(longer_, gram, [&](int k, float(&column)[kOwn<kLonger>]) {
      each_of<kOwn<kLonger>>([&](int i) { column[i] = 0; });
      each_of<MostShorter>([&](int row) {
        const float weight = shorter_entry(k, row);
        each_of<kOwn<kLonger>>([&](int i) { column[i] += x_[row][i] * weight; });
      });
    });
  }

  SNMF_MATH void update_shorter(const Gram& gram) {
    float product[Rank][kOwn<kShorter>];
    each_of<Rank>([&](int k) {
      float parts[MostShorter]{};
      each_of<kOwn<kLonger>>(
          [&](int i) { each_of<MostShorter>([&](int row) { parts[row] += x_[row][i] * longer_[k][i]; }); });
      Group::scatter_sums(parts, product[k]);
    });
    sweep<kShorter>(shorter_, gram, [&](int k, float(&column)[kOwn<kShorter>]) {
      each_of<kOwn<kShorter>>([&](int i) { column[i] = product[k][i]; });
    });
  }

  template <int P, class ColumnOfP>
  SNMF_MATH void sweep(float (&a)[Rank][kOwn<P>], const Gram& gram, ColumnOfP column_of_p) {
    SNMF_ROLLED
    for (int left = kind_.sweeps[P]; left > 0; --left) {
      each_of<Rank>([&](int k) {
        float descent[kOwn<P>];
        column_of_p(k, descent);
        const float inverse_curvature = 1 / gram(k, k);
        each_of<kOwn<P>>([&](int i) {
          each_of<Rank>([&](int j) { descent[i] -= a[j][i] * gram(k, j); });
          a[k][i] = coordinate_target(a[k][i], descent[i], inverse_curvature);
        });
        if (kind_.is_constrained[P]) return project(a[k], own_[P], P * Rank + k);
        each_of<kOwn<P>>([&](int i) { a[k][i] = positive_part(a[k][i]); });
      });
    }
  }

  /// As project_onto_cone, for the vector with this number, of which the thread has `count` entries.
  template <int Own>
  SNMF_MATH void project(float (&x)[Own], int count, int vector) {
    each_of<Own>([&](int i) { x[i] = i < count ? x[i] : -HUGE_VALF; });
    ThresholdSearch<float, float> search(shared(kThresholds + vector), shared(kUnitL1 + vector));
    SNMF_ROLLED
    for (int pass = 0; pass < search.kMostPasses; ++pass) {
      Moments<float> part = empty_pass<float, float>();
      each_of<Own>([&](int i) { search.add(part, x[i]); });
      const bool goes_on = search.needs_pass(
          {Group::sum(part.count), Group::sum(part.sum), Group::sum(part.squares), 0, 0}, part.lowest,
          part.highest, [](float value) { return sqrtf(value); },
          [](bool holds) { return Group::all(holds); });
      if (!Group::warp_needs(goes_on && slot.job != nullptr)) break;
    }
    has_given_up |= !search.is_found();
    const float norm = search.nearest_norm();
    each_of<Own>([&](int i) { x[i] = search.projected(x[i], norm); });
    shared(kThresholds + vector) = search.threshold();
  }

  IterationKind kind_;
  float* saved_;
  /// By Part: how many of this thread's entries lie within the vectors.
  int own_[2]{};
  float x_[MostShorter][kOwn<kLonger>]{};
  float shorter_[Rank][kOwn<kShorter>]{};
  float longer_[Rank][kOwn<kLonger>]{};
};

}  // namespace snmf::kernels::gpu
