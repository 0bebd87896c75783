#include "host/solve/refiner.hpp"

#include <utility>

#include "host/core/blas.hpp"
#include "host/core/parallel.hpp"
#include "host/core/trace.hpp"
#include "host/solve/gauss_newton.hpp"
#include "host/solve/rescaled_start.hpp"
#include "host/solve/settler.hpp"
#include "host/solve/solution.hpp"
#include "host/solve/starts.hpp"
#include "host/solve/steady_loss.hpp"
#include "host/solve/verdict_budget.hpp"
#include "host/solve/widened_start.hpp"

namespace snmf {
namespace {

using kernels::Factors;

/// If a few rows or columns dominate X, fitting them alone brings the relative error below this. Text and
/// count data with uneven rows stay above it.
constexpr double kDominatedError = 0.25;
/// A stage is cut off after this many iterations, or after as many as all earlier stages if that is more, so
/// that a slowly converging restart is also refined.
constexpr Index kLongStage = 1024;
/// A first stage with a misfit below kFloat32Limit is cut off sooner: from kShortStage on, once doubling the
/// iterations gains less than kCrawlingGain.
constexpr Index kShortStage = 128;
constexpr double kCrawlingGain = 0.5;

void finish(RunningRestart& restart) {
  restart.has_ended = true;
  restart.refinement.is_between_stages = false;
  restart.image.factors = std::exchange(restart.refinement.kept, {});
}

Stage after(Stage stage) { return static_cast<Stage>(static_cast<int>(stage) + 1); }

/// For any start but the rescaled one.
double start_bytes(const kernels::Problem& problem) {
  return std::max({replacement_bytes(problem), suits_gauss_newton(problem) ? newton_bytes(problem) : 0,
                   suits_polished_start(problem) ? polish_bytes(problem) : 0});
}

}  // namespace

double Refiner::bytes(const kernels::Problem& problem) {
  return std::max(start_bytes(problem), rescaled_start_bytes(problem));
}

double Refiner::slot_bytes(const kernels::Problem& problem) {
  return problem.threads > 1 ? start_bytes(problem) : 0;
}

const LineScales& Refiner::scales() const {
  if (!scales_) scales_ = line_scales(data_, placement_.problem.threads);
  return *scales_;
}

bool Refiner::refines(const RunningRestart& restart) const {
  return placement_.refines &&
         (restart.image.restart < placement_.refined_restarts || restart.refinement.stage != Stage::kFirst);
}

Precision Refiner::precision_of(const RunningRestart& restart) const {
  return restart.refinement.needs_float64 || data_.terms.needs_float64 ? Precision::kFloat64
                                                                       : placement_.problem.precision;
}

kernels::StopRule Refiner::rule_for(const RunningRestart& restart) const {
  kernels::StopRule rule = placement_.problem.stop;
  const Index earlier = restart.record.iterations;
  rule.max_iter -= earlier;
  rule.steady = std::max(data_.terms.steady, restart.refinement.steady);
  // A float32 job that goes on in float64 stops at float32 accuracy, relative to the data's finest detail.
  if (precision_of(restart) != placement_.problem.precision) rule.rounding *= scales().finest_detail;
  if (!refines(restart)) return rule;
  rule.max_iter = std::min(rule.max_iter, std::max(kLongStage, earlier));
  // A continued stage must meet the criterion that an uninterrupted run of the same total length would.
  if (restart.refinement.stage == Stage::kContinued)
    rule.tol *= std::min(1.0, kernels::kPatience / static_cast<double>(earlier));
  return rule;
}

double Refiner::falling_share(double misfit, double steady) const {
  return kernels::StopRule{.steady = std::max(data_.terms.steady, steady)}.falling_share(misfit);
}

double Refiner::falling_misfit(const RunningRestart& restart) const {
  const double misfit = restart.record.misfit;
  return misfit * std::sqrt(falling_share(misfit, restart.refinement.kept_steady));
}

bool Refiner::is_close(const RunningRestart& restart) const {
  return falling_misfit(restart) < kFloat32Limit;
}

/// A start that is made by least squares goes for the outliers. A component that is spent on a few large ones
/// does lower Huber's loss, but it is not what the loss was chosen for.
bool Refiner::is_mostly_outliers(const RunningRestart& restart) const {
  return placement_.problem.loss == Loss::kHuber &&
         falling_share(restart.record.misfit, restart.refinement.kept_steady) < 0.5;
}

double Refiner::misfit_to_beat(const RunningRestart& restart) const {
  const double misfit = restart.record.misfit;
  return misfit * (1 - placement_.problem.stop.tol * falling_share(misfit, restart.refinement.kept_steady));
}

bool Refiner::stage_ends(RunningRestart& restart, double misfit,
                         const std::function<Factors()>& factors) const {
  const Loss loss = placement_.problem.loss;
  const auto ends = [&](kernels::Convergence& convergence) {
    if (convergence.ends(restart.iteration, misfit, rule_for(restart))) return true;
    if (restart.refinement.stage == Stage::kFirst)
      return refines(restart) && misfit < kFloat32Limit && restart.iteration >= kShortStage &&
             convergence.gain < kCrawlingGain;
    // Abandons a trial that cannot win: by stopping.hpp's estimate, it has at most `gain` left to gain.
    return is_trial(restart.refinement.stage) && misfit * (1 - convergence.gain) > misfit_to_beat(restart);
  };
  if (placement_.problem.stop.tol > 0 && leaves_outliers(data_.fit_scale(loss))) {
    // The steady part takes a pass over X, and can only put the end off.
    restart.refinement.steady = 0;
    if (kernels::Convergence without = restart.convergence; ends(without))
      restart.refinement.steady = steady_part(factors(), misfit, data_, loss);
  }
  return ends(restart.convergence);
}

void Refiner::end_stage(RunningRestart& restart, const RestartRecord& record, Factors factors) const {
  Refinement& refinement = restart.refinement;
  const Index iterations = restart.record.iterations + record.iterations;
  refinement.has_gained = record.misfit < misfit_to_beat(restart);
  refinement.replacements += refinement.stage == Stage::kReplacement ? 1 : 0;
  if (refinement.has_gained) refinement.replacements = 0;
  if (refinement.stage == Stage::kFirst || refinement.has_gained ||
      (refinement.stage == Stage::kContinued && record.status != Status::kFailed)) {
    restart.record = record;
    refinement.kept = std::move(factors);
    refinement.kept_steady = refinement.steady;
    refinement.kept_is_float64 = precision_of(restart) == Precision::kFloat64;
  }
  restart.record.iterations = iterations;
  restart.image = {record.restart};
  restart.iteration = 0;
  restart.convergence = {};
  refinement.is_between_stages = true;
  if (!refines(restart) || restart.record.status == Status::kFailed) finish(restart);
}

void Refiner::choose_next_stages(std::span<RunningRestart* const> restarts,
                                 const std::function<void()>& tick) const {
  if (restarts.empty()) return;
  const Phase phase("trial_starts");
  // A rescaled start is a whole fit, which uses every thread itself and must be able to stop. Asking also
  // makes `scales_`, before the threads read it.
  std::vector<RunningRestart*> quick;
  for (RunningRestart* const restart : restarts)
    wants_rescaling(*restart) ? choose_next_stage(*restart, tick) : quick.push_back(restart);
  const SerialBlas serial;
  const int threads = placement_.problem.threads;
  for (Index first = 0; first < std::ssize(quick); first += threads) {
    const Index count = std::min<Index>(threads, std::ssize(quick) - first);
    in_parallel(count, outer_threads(count, threads),
                [&](Index place) { choose_next_stage(*quick[first + place], [] {}); });
    tick();
  }
}

bool Refiner::wants_rescaling(const RunningRestart& restart) const {
  const bool is_dominated = scales().uneven_side && restart.record.relative_error < kDominatedError;
  // Without momentum a close fit converges slowly, and the rescaled start's own solver is faster.
  const bool is_slow = is_close(restart) && !placement_.problem.momentum;
  return placement_.rescales && placement_.problem.fixed_w == 0 && !is_mostly_outliers(restart) &&
         (is_dominated || is_slow);
}

/// Lee and Seung's and Hoyer's own updates lock entries at zero, which the residual does not show. And a
/// close fit's residual is too near rounding to judge by.
Promise Refiner::promise_for(const RunningRestart& restart) const {
  const kernels::Problem& problem = placement_.problem;
  if ((problem.solver != Solver::kCoordinate && problem.solver != Solver::kExtrapolated) || is_close(restart))
    return Promise::kMuch;
  return promise_of(restart.refinement.kept, data_, problem, scales(), restart.record, product_);
}

void Refiner::choose_next_stage(RunningRestart& restart, const std::function<void()>& tick) const {
  Refinement& refinement = restart.refinement;
  const bool has_converged = restart.record.status == Status::kConverged;
  if (!has_converged && rule_for(restart).max_iter == 0) return finish(restart);
  const bool is_exact = restart.record.misfit <= scales().exact_misfit();
  if (is_exact && has_converged) return finish(restart);
  if (rule_for(restart).max_iter == 0) {
    // A first stage with no iterations left for trials may be at a saddle point, so it is not converged.
    if (refinement.stage == Stage::kFirst) restart.record.status = Status::kMaxIter;
    return finish(restart);
  }
  // After an improvement, every trial but the rescaled start is worth repeating.
  Stage stage = refinement.has_gained ? Stage::kSmallEntriesRaised : refinement.stage;
  if (!refinement.has_gained && stage != Stage::kReplacement) stage = after(stage);
  if (is_exact || (stage == Stage::kLast && !has_converged)) stage = Stage::kContinued;
  for (; stage != Stage::kLast; stage = after(stage)) {
    if (stage == Stage::kSmallEntriesRaised) {
      const Promise promise = promise_for(restart);
      refinement.has_one_replacement = promise == Promise::kSome;
      if (promise != Promise::kMuch)
        stage = promise == Promise::kSome ? Stage::kReplacement : Stage::kContinued;
    }
    std::optional<Factors> start = start_of(stage, restart, tick);
    if (!start) continue;
    if (is_trial(stage))
      start = at_scale_of_fixed(
          suited_to(placement_.problem.solver, std::move(*start), falling_misfit(restart)), data_);
    restart.image.factors = std::move(*start);
    refinement.stage = stage;
    refinement.is_between_stages = false;
    refinement.needs_float64 = refinement.needs_float64 || is_close(restart);
    return tick();
  }
  finish(restart);
}

/// The stage's starting factors, or nothing if the stage does not apply.
std::optional<Factors> Refiner::start_of(Stage stage, const RunningRestart& restart,
                                         const std::function<void()>& tick) const {
  const kernels::Problem& problem = placement_.problem;
  const Factors& kept = restart.refinement.kept;
  switch (stage) {
    case Stage::kRescaled:
      if (!wants_rescaling(restart)) return std::nullopt;
      return rescaled_start(data_, problem, scales(), restart.record.restart, tick);
    case Stage::kSmallEntriesRaised:
      if (problem.solver != Solver::kCoordinate) return kept;
      if (!is_close(restart)) return std::nullopt;
      if (placement_.takes_newton_steps && suits_polished_start(problem)) {
        if (auto better = polished_start(kept, data_, problem, misfit_to_beat(restart))) return better;
      }
      return widened_start(kept, data_, problem, misfit_to_beat(restart), tick);
    case Stage::kContinued:
      if (placement_.takes_newton_steps && suits_gauss_newton(problem)) {
        if (auto better = gauss_newton(kept, data_, problem, misfit_to_beat(restart))) return better;
      }
      if (restart.record.status != Status::kConverged ||
          (is_close(restart) && !restart.refinement.kept_is_float64))
        return kept;
      return std::nullopt;
    default:
      if (is_mostly_outliers(restart) ||
          restart.refinement.replacements >=
              (restart.refinement.has_one_replacement ? 1 : replacements_to_try(problem)))
        return std::nullopt;
      return with_replacement(kept, restart.refinement.replacements, data_, problem, scales(), restart.record,
                              product_);
  }
}

}  // namespace snmf
