#include "host/solve/settler.hpp"

#include <algorithm>

#include "host/core/blas.hpp"
#include "host/core/parallel.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/known_entries.hpp"
#include "host/solve/verdict_budget.hpp"
#include "kernels/polish.hpp"

namespace snmf {
namespace {

using kernels::PolishedFactors;
using kernels::PolishLimits;

/// Shares out Anderson's passes over its history, which would take as long as the iterations on many threads.
struct ThreadsTeam : kernels::SoloTeam {
  int threads;

  template <class F>
  void each_index(Index count, F f) const {
    in_parallel(count, threads, f);
  }
};

/// The general path as a solver for kernels::polish.
class GeneralSolver {
 public:
  GeneralSolver(kernels::Run& run, const Factors& start) : run_(run), image_{0, start, {}, {}} {
    take(start);
  }

  [[nodiscard]] double* factors() { return entries_.data(); }
  [[nodiscard]] Index factor_entries() const { return std::ssize(entries_); }

  const Factors& as_matrices() {
    const auto split = entries_.begin() + std::ssize(image_.factors[kW].values());
    std::copy(entries_.begin(), split, image_.factors[kW].data());
    std::copy(split, entries_.end(), image_.factors[kH].data());
    return image_.factors;
  }

  double iterate(Index iterations) {
    as_matrices();
    run_.restore({&image_, 1});
    run_.advance(iterations);
    const double error = run_.slot_fits().front().misfit;
    image_ = run_.snapshot(0);
    take(image_.factors);
    return error;
  }

  void balance() { take(balanced(as_matrices())); }

 private:
  void take(const Factors& factors) {
    entries_.resize(factors[kW].values().size() + factors[kH].values().size());
    std::ranges::copy(factors[kH].values(), std::ranges::copy(factors[kW].values(), entries_.begin()).out);
  }

  kernels::Run& run_;
  kernels::SlotImage image_;
  std::vector<double> entries_;
};

}  // namespace

/// The Newton steps of one polish.
class Settler::Finish {
 public:
  Finish(Settler& settler, PolishedFactors start, PolishLimits limits)
      : settler_(settler),
        limits_(limits),
        best_(std::move(start)),
        operations_(static_cast<double>(limits.most_steps - best_.outcome.steps) *
                    settler.step_operations()) {}

  PolishedFactors run() && {
    // Steps of the coordinate solver, each time that Newton's method fails. They double, so that it cannot
    // take most of the budget in vain.
    Index fallback_steps = kFirstFallbackSteps;
    while (!is_over() && !take_newton_steps()) {
      PolishedFactors reached = corrected(best_.factors, fallback_steps, limits_.gives_up);
      has_stalled_ = is_stalled(reached, fallback_steps) || !is_no_worse(reached);
      if (is_no_worse(reached)) best_ = std::move(reached);
      fallback_steps *= 2;
    }
    const auto steps_left = static_cast<Index>(std::floor(operations_ / settler_.step_operations()));
    best_.outcome.steps = limits_.most_steps - steps_left;
    return std::move(best_);
  }

 private:
  static constexpr Index kFirstFallbackSteps = 32;
  /// Of the coordinate solver, after each Newton step.
  static constexpr Index kCorrectingSteps = 2;

  /// A settled fit that is nearly exact goes on while it gains, so that WH is accurate to kSameProduct.
  [[nodiscard]] bool is_over() const {
    const double error = best_.outcome.error;
    const bool may_gain =
        is_falling_ && error > kernels::kErrorRounding && kernels::kStepOverError * error < kernels::kStill;
    return has_stalled_ || !(operations_ > 0) || !std::isfinite(error) ||
           (best_.outcome.is_settled && !may_gain);
  }

  [[nodiscard]] bool is_no_worse(const PolishedFactors& trial) const {
    return kernels::is_no_worse(trial.outcome.error, best_.outcome.error);
  }

  /// The coordinate solver stops early without settling only if it cannot settle.
  static bool is_stalled(const PolishedFactors& reached, Index steps) {
    return !reached.outcome.is_settled && reached.outcome.steps < steps;
  }

  /// After the coordinate solver has taken these steps, or as many as are left. There is always one.
  PolishedFactors corrected(Factors start, Index steps = kCorrectingSteps, bool gives_up = false) {
    const Index most_steps = std::clamp<Index>(settler_.steps_within(operations_), 1, steps);
    PolishedFactors reached = settler_.run_coordinates(without_negatives(std::move(start)),
                                                       {most_steps, limits_.needs_exact_fit, gives_up});
    operations_ -= static_cast<double>(reached.outcome.steps) * settler_.step_operations();
    return reached;
  }

  /// Returns true once the polish is over, or false if a step fails before that.
  bool take_newton_steps() {
    // The start is near a minimum, where even this much would slow the steps along the flattest valleys.
    constexpr double kFirstDamping = 1e-8;
    constexpr double kDampingFactor = 10;
    // Fletcher and Xu's rule: an error that falls below this share is taken to be heading for 0.
    constexpr double kFallingShare = 0.8;
    DampedSteps steps(settler_.problem_, kFirstDamping);
    const auto keeps_if_no_worse = [&](Factors moved) {
      PolishedFactors trial = corrected(std::move(moved));
      if (!is_no_worse(trial)) return false;
      best_ = std::move(trial);
      return true;
    };
    while (!is_over()) {
      const double before = best_.outcome.error;
      const LocalModel model(best_.factors, settler_.data_, settler_.problem_,
                             is_falling_ ? Hessian::kGaussNewton : Hessian::kExact);
      const bool has_moved = steps.take(model, kDampingFactor, operations_, keeps_if_no_worse);
      has_stalled_ = has_moved && is_stalled(best_, kCorrectingSteps);
      if (has_moved && steps.is_near_saddle()) extend_move_from(model.factors);
      is_falling_ = best_.outcome.error < kFallingShare * before;
      if (!has_moved) return is_over();
      steps.lower_damping(kDampingFactor);
    }
    return true;
  }

  /// Doubles the move while that gains.
  void extend_move_from(const Factors& origin) {
    while (!best_.outcome.is_settled && operations_ > 0) {
      Factors further = best_.factors;
      add_to(further, 1, best_.factors);
      add_to(further, -1, origin);
      PolishedFactors trial = corrected(std::move(further));
      if (kernels::is_no_worse(best_.outcome.error, trial.outcome.error) || !is_no_worse(trial)) return;
      best_ = std::move(trial);
    }
  }

  /// Below this error, a fit is at first taken to be heading for an exact one.
  static constexpr double kLikelyExact = 1e-3;

  Settler& settler_;
  PolishLimits limits_;
  PolishedFactors best_;
  double operations_;
  bool is_falling_ = best_.outcome.error < kLikelyExact;
  bool has_stalled_ = false;
};

Settler::Settler(const kernels::ScaledData& data, const kernels::Problem& problem)
    : data_(data), problem_(for_polishing(problem)) {}

double Settler::step_operations() const {
  return (kernels::kIterationsPerPolishStep + 1) * iteration_operations(problem_);
}

Index Settler::steps_within(double operations) const {
  constexpr double kMostSteps = 5000;
  return static_cast<Index>(std::clamp(operations / step_operations(), 0.0, kMostSteps));
}

PolishedFactors Settler::settle(const Factors& start, PolishLimits limits) {
  // The coordinate solver goes first, for the price of the Newton steps that would finish a usual polish. It
  // always gets enough steps to find most of the zeros.
  constexpr double kUsualNewtonSteps = 3;
  constexpr Index kLeastFirstSteps = 4;
  if (!affords_newton_steps(problem_, static_cast<double>(limits.most_steps) * step_operations()))
    return run_coordinates(start, limits);
  const Index first_steps =
      std::max(kLeastFirstSteps, steps_within(kUsualNewtonSteps * newton_operations(problem_)));
  PolishedFactors begun =
      run_coordinates(start, {std::min(first_steps, limits.most_steps), limits.needs_exact_fit, true});
  const SerialBlas serial;
  return Finish(*this, std::move(begun), limits).run();
}

PolishedFactors Settler::run_coordinates(const Factors& start, PolishLimits limits) {
  if (kernels::is_small_polish(data_, problem_.rank))
    return kernels::polish_small(problem_, data_, start, limits);
  if (!run_) run_ = cpus().front()->open(problem_, with_known_entries(data_, problem_), 1);
  GeneralSolver solver(*run_, start);
  std::vector<double> scratch(kernels::polish_scratch_entries(solver.factor_entries()));
  const kernels::PolishOutcome outcome =
      kernels::polish(ThreadsTeam{{}, problem_.threads}, solver, scratch.data(), limits);
  return {solver.as_matrices(), outcome};
}

bool suits_polished_start(const kernels::Problem& problem) {
  return problem.solver == Solver::kCoordinate && problem.nonzeros == 0 && polishes_as_they_come(problem) &&
         affords_newton_steps(problem, kOperationsPerPolish);
}

std::optional<Factors> polished_start(const Factors& factors, const kernels::ScaledData& data,
                                      kernels::Problem problem, double to_beat) {
  // Other threads are making other restarts' starts.
  problem.threads = 1;
  Settler settler(data, problem);
  PolishedFactors polished =
      settler.settle(factors, {.most_steps = settler.steps_within(kOperationsPerPolish)});
  return polished.outcome.error < to_beat ? std::optional(std::move(polished.factors)) : std::nullopt;
}

}  // namespace snmf
