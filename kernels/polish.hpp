// Polishing: the coordinate solver in float64, accelerated, until the factors stand still.
//
// Equal errors prove nothing, since a slow restart has almost its final error long before it has its final
// factors. A solution is settled only when an iteration moves it by next to nothing. One that is still 1e-3
// from its limit could pass only where the loss is flat to 1e-10.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/math/solo_team.hpp"

namespace snmf::kernels {

inline constexpr Index kIterationsPerPolishStep = 4;
/// How many earlier steps a polish keeps, to extrapolate from.
inline constexpr Index kPolishHistory = 16;
/// The rounding of a relative error in float64.
inline constexpr double kErrorRounding = 1e-14;
/// A step, relative to the factors, or a relative error, below which nothing is left to gain.
inline constexpr double kStill = 1e-13;
/// Near an exact fit, a settled polish continues while its step exceeds this fraction of the error, so that
/// WH is accurate to kSameProduct.
inline constexpr double kStepOverError = 1e-6;

struct PolishLimits {
  Index most_steps = 0;
  /// Whether it may settle only at an error of 0.
  bool needs_exact_fit = false;
  /// Whether it stops once its rate shows that it cannot settle in those steps.
  bool gives_up = false;
};
struct PolishOutcome {
  /// The relative error.
  double error = HUGE_VAL;
  bool is_settled = false;
  Index steps = 0;
};
struct PolishedFactors {
  Factors factors;
  PolishOutcome outcome;
};

/// Whether `polish_small` takes it.
bool is_small_polish(const ScaledData& data, Index rank);
/// On the calling thread, with the fused path's solver. On a GPU, all would wait for the slowest polish.
PolishedFactors polish_small(const Problem& problem, const ScaledData& data, const Factors& start,
                             PolishLimits limits);

/// Whether one relative error is at most another, but for rounding.
SNMF_HOST_AND_DEVICE constexpr bool is_no_worse(double error, double other) {
  return error <= other * (1 + kErrorRounding) + DBL_EPSILON;
}

/// For factors of `size` entries.
SNMF_HOST_AND_DEVICE constexpr Index polish_scratch_entries(Index size) {
  return (2 * kPolishHistory + 3) * size + (2 * kPolishHistory + 1) * kPolishHistory;
}

/// Anderson's acceleration of a fixed-point iteration z <- g(z) (type II; Walker and Ni 2011). The team is
/// one of the host's, whose `each_index` may hand whole passes to other threads.
template <class Team>
class Anderson {
  using V = typename Team::template Pack<double>;
  static constexpr Index kDepth = kPolishHistory;

 public:
  SNMF_MATH Anderson(const Team& team, Index size, double* scratch)
      : team_(team), size_(size), scratch_(scratch) {}

  /// The latest g(z).
  [[nodiscard]] SNMF_MATH double* image() const { return scratch_; }
  /// Where the caller keeps z while it computes g(z).
  [[nodiscard]] SNMF_MATH double* point() const { return scratch_ + size_; }

  SNMF_MATH void forget() { changes_ = 0, has_last_ = false; }

  /// Takes g(z), and returns |g(z) - z| / |g(z)|.
  SNMF_MATH double add(const double* next_image) {
    const Index newest = changes_ % kDepth;
    V step_squares{};
    V image_squares{};
    V change_squares{};
    team_.template each<double>(size_, [&](auto at) {
      const V value = at.load(next_image);
      const V next_step = value - at.load(point());
      const V change = has_last_ ? next_step - at.load(step()) : V{};
      at.store(step_change(newest), change);
      at.store(image_change(newest), value - at.load(image()));
      at.store(image(), value);
      at.store(step(), next_step);
      step_squares += next_step * next_step, image_squares += value * value,
          change_squares += change * change;
    });
    has_last_ = true;
    change_norm_ = sqrt(team_.sum(change_squares));
    return sqrt(team_.sum(step_squares) / team_.sum(image_squares));
  }

  /// After `add`: writes the mixture of the recent images whose step would be least, clipped at zero.
  SNMF_MATH void write_mixture(double* out) {
    const Index newest = changes_ % kDepth;
    changes_ = change_norm_ > 0 ? changes_ + 1 : 0;
    Index held = smaller(changes_, Index{kDepth});
    if (held > 0 && !find_weights(newest, held)) held = 0;
    constexpr Index kStretch = 4096;
    team_.each_index(divide_up(size_, kStretch), [&](Index stretch) {
      const Index first = stretch * kStretch;
      team_.template each<double>(smaller(kStretch, size_ - first), [&](auto at) {
        V mixture = at.load(image() + first);
        for (Index j = 0; j < held; ++j) mixture -= at.load(image_change(j) + first) * weights()[j];
        at.store(out + first, positive_part(mixture));
      });
    });
  }

 private:
  [[nodiscard]] SNMF_MATH double* step() const { return scratch_ + 2 * size_; }
  /// Differences between consecutive images and between their steps, scaled so that the latter are unit.
  [[nodiscard]] SNMF_MATH double* image_change(Index j) const { return scratch_ + (3 + j) * size_; }
  [[nodiscard]] SNMF_MATH double* step_change(Index j) const { return image_change(kDepth + j); }
  /// Of the step changes, and its Cholesky factor.
  [[nodiscard]] SNMF_MATH double* gram(Index row) const { return step_change(kDepth) + row * kDepth; }
  [[nodiscard]] SNMF_MATH double* factored(Index row) const { return gram(kDepth + row); }
  [[nodiscard]] SNMF_MATH double* weights() const { return factored(kDepth); }

  /// Solves the least-squares problem for the weights. Returns whether it could.
  SNMF_MATH bool find_weights(Index newest, Index held) const {
    // Keeps nearly parallel changes from giving huge weights.
    constexpr double kRidge = 1e-12;
    const double unit = 1 / change_norm_;
    team_.template each<double>(size_, [&](auto at) {
      at.store(step_change(newest), at.load(step_change(newest)) * unit);
      at.store(image_change(newest), at.load(image_change(newest)) * unit);
    });
    team_.each_index(held, [&](Index j) {
      V with_newest{};
      V with_step{};
      team_.template each<double>(size_, [&](auto at) {
        const V change = at.load(step_change(j));
        with_newest += change * at.load(step_change(newest)), with_step += change * at.load(step());
      });
      gram(newest)[j] = gram(j)[newest] = team_.sum(with_newest) + (j == newest ? kRidge : 0);
      weights()[j] = team_.sum(with_step);
    });
    solve_by_cholesky(held);
    return is_finite(weights()[0]);
  }

  /// Replaces the weights w by inv(gram) w. The first is not finite if `gram` is not positive definite.
  SNMF_MATH void solve_by_cholesky(Index held) const {
    double* const w = weights();
    // The diagonal of `factored` holds reciprocals.
    for (Index i = 0; i < held; ++i) {
      double* const row = factored(i);
      for (Index j = 0; j <= i; ++j) {
        double rest = gram(i)[j];
        for (Index k = 0; k < j; ++k) rest -= row[k] * factored(j)[k];
        row[j] = j < i ? rest * factored(j)[j] : 1 / sqrt(rest);
      }
      for (Index k = 0; k < i; ++k) w[i] -= row[k] * w[k];
      w[i] *= row[i];
    }
    for (Index i = held - 1; i >= 0; --i) {
      w[i] *= factored(i)[i];
      for (Index k = 0; k < i; ++k) w[k] -= factored(i)[k] * w[i];
    }
  }

  Team team_;
  Index size_;
  double* scratch_;
  Index changes_ = 0;
  bool has_last_ = false;
  double change_norm_ = 0;
};

/// Watches how fast a polish's steps shrink, over each doubling of their count.
class PolishRate {
 public:
  /// Takes the size of the latest step. A polish often speeds up once it has found its zeros, so it is judged
  /// only after a sixteenth of its steps, and as if it would go on four times as fast.
  SNMF_MATH bool cannot_reach(double goal, double step, Index steps, Index most_steps) {
    constexpr Index kLeastJudged = 8;
    constexpr double kSpeedUp = 4;
    smallest_ = smaller(step, smallest_);
    if (steps < next_count_) return false;
    const double rate = 2 * log(smallest_before_ / smallest_) / static_cast<double>(next_count_);
    smallest_before_ = smallest_;
    next_count_ *= 2;
    return steps >= larger(kLeastJudged, most_steps / 16) &&
           kSpeedUp * rate * static_cast<double>(most_steps - steps) < log(smallest_ / goal);
  }

 private:
  Index next_count_ = 2;
  double smallest_ = kInfinity;
  double smallest_before_ = kInfinity;
};

/// Leaves the best factors in the solver, which offers `factors`, `factor_entries`, `iterate` and `balance`
/// as TeamSolver does.
template <class Team, class AnySolver>
SNMF_MATH PolishOutcome polish(const Team& team, AnySolver& solver, double* scratch, PolishLimits limits) {
  constexpr Index kPatientSteps = 24;
  const auto copy = [&](double* to, const double* from) {
    team.template each<double>(solver.factor_entries(), [&](auto at) { at.store(to, at.load(from)); });
    team.sync();
  };
  Anderson<Team> anderson(team, solver.factor_entries(), scratch);
  solver.balance();
  copy(anderson.image(), solver.factors());
  PolishOutcome best;
  PolishRate rate;
  bool is_mixture = false;
  for (Index settled_steps = 0; best.steps < limits.most_steps;) {
    ++best.steps;
    copy(anderson.point(), solver.factors());
    const double error = solver.iterate(kIterationsPerPolishStep);
    if (is_mixture && !is_no_worse(error, best.error)) {
      anderson.forget();
      copy(solver.factors(), anderson.image());
      is_mixture = false;
      continue;
    }
    if (!is_finite(error)) break;
    solver.balance();
    best.error = error;
    const double step = anderson.add(solver.factors());
    if (limits.needs_exact_fit && step <= kStepOverError * error) break;
    if ((step <= kStill && !limits.needs_exact_fit) || error <= kStill) best.is_settled = true;
    if (best.is_settled &&
        (error <= kErrorRounding || step <= kStepOverError * error || ++settled_steps > kPatientSteps))
      break;
    if (limits.gives_up && !best.is_settled && rate.cannot_reach(kStill, step, best.steps, limits.most_steps))
      break;
    anderson.write_mixture(solver.factors());
    is_mixture = true;
  }
  copy(solver.factors(), anderson.image());
  return best;
}

}  // namespace snmf::kernels
