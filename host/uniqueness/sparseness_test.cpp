#include "host/uniqueness/sparseness_test.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/blas.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/trace.hpp"
#include "host/solve/line_scales.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/starts.hpp"
#include "host/solve/steady_loss.hpp"
#include "host/uniqueness/structure.hpp"
#include "snmf/project.hpp"

namespace snmf {
namespace {

/// The entries that have a part in the loss.
double counted_entries(const kernels::ScaledData& data) {
  if (!data.terms.weights) return data.x.shape().cells() - static_cast<double>(data.missing());
  const Matrix& weights = *data.terms.weights;
  auto count = std::ranges::count_if(weights.values(), [](double weight) { return weight > 0; }) *
               (data.x.shape().rows / weights.rows());
  if (data.missing_entries)
    data.missing_entries->for_each(
        [&](Index row, Index column, double) { count -= data.terms.weight(row, column) > 0; });
  return static_cast<double>(count);
}

/// The misfit of the known entries alone, without penalties or shrinkage.
double misfit_to_data(const Factors& factors, const kernels::ScaledData& data,
                      const kernels::Problem& problem) {
  const Fit fit = measure_fit(factors, data, problem.threads, problem.loss);
  return fit.scale.misfit(fit.sums);
}

/// For one restart of the same model with no sparseness, by the default solver, and without refinement.
Placement without_sparseness(Placement placement, Index most_iterations, double misfit) {
  placement.backend = &placement.general_backend();
  placement.refines = false;
  placement.init_of_all = Init::kRandom;
  kernels::Problem& problem = placement.problem;
  const Method method = method_for(problem.loss, Solver::kAuto, problem.fixed_w < problem.rank);
  problem.unit_l1 = {};
  problem.solver = method.update;
  problem.momentum = method.has_momentum;
  problem.stop.max_iter = most_iterations;
  problem.stop.tol = Options().tol;
  if (misfit < kFloat32Limit) problem = in_float64(problem);
  return placement;
}

/// The sparseness has made zeros, which multiplicative updates cannot leave.
Factors free_start(Factors solution, const kernels::Problem& problem, double misfit) {
  if (problem.depends_only_on_product() || problem.solver == Solver::kCoordinate)
    return suited_to(problem.solver, std::move(solution), misfit);
  for (Matrix& factor : solution) kernels::lift_small_entries(factor, std::min(kernels::kMostLift, misfit));
  return solution;
}

/// Of the vectors from `first` on that are not zero.
std::optional<SparsenessRange> range_of_sparseness(const Matrix& vectors, Index first) {
  std::vector<double> values;
  for (Index k = first; k < vectors.columns(); ++k) {
    if (norm_of(column_of(vectors, k)) > 0) values.push_back(sparseness(column_of(vectors, k)));
  }
  if (values.empty()) return std::nullopt;
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  return SparsenessRange{std::ranges::min(values), mean, std::ranges::max(values)};
}

std::string in_words(const SparsenessTest& test) {
  std::string text = "a free fit is exact, and this one is not";
  if (test.cost) {
    const int decimals = test.allowed_cost < 0.01 ? 3 : 1;
    text = fmt::format("the loss is {0:.{2}f}% above a free fit's, and noise would explain up to {1:.{2}f}%",
                       100 * *test.cost, 100 * test.allowed_cost, decimals);
  }
  for (const auto& [range, vectors] :
       {std::pair(test.free_w, "W's columns"), std::pair(test.free_h, "H's rows")}) {
    if (!range) continue;
    text += fmt::format("; the free fit has a sparseness of {:.2f} in {}", range->mean, vectors);
    if (range->most - range->least >= 0.01)
      text += fmt::format(" ({:.2f} to {:.2f})", range->least, range->most);
  }
  return text;
}

}  // namespace

std::optional<double> loss_share_of_noise(const kernels::ScaledData& data, Index rank) {
  // The ratio of the degrees of freedom is the expected share. This leaves room for its spread.
  constexpr double kAllowance = 1.25;
  const Shape shape = data.x.shape();
  const double fitted = Shape{rank, shape.rows + shape.columns - rank}.cells();
  const double left = counted_entries(data) - fitted;
  return rank < std::min(shape.rows, shape.columns) && left > 0 ? std::optional(kAllowance * fitted / left)
                                                                : std::nullopt;
}

Index free_fit_iterations(const RestartTally& tally) {
  // Short restarts say little of what the free fit needs.
  constexpr double kWanted = 128;
  constexpr Index kManyRestarts = 10;
  // On the CBCL faces an iteration takes 2.5 times as long as one in a wave, so this share costs under a
  // tenth.
  constexpr double kMostShare = 1.0 / 32;
  const double average = tally.iterations / static_cast<double>(std::max<Index>(1, tally.restarts));
  if (tally.restarts < kManyRestarts) return static_cast<Index>(std::max(kWanted, average));
  const double least = std::min(kWanted, tally.iterations / 10);
  return static_cast<Index>(std::max(least, std::min(average, kMostShare * tally.iterations)));
}

std::optional<SparsenessTest> test_sparseness(const Placement& placement, const kernels::ScaledData& data,
                                              const Judgement& judgement, Index most_iterations,
                                              const Restarts::Tick& tick, const FactorMap& map) {
  const kernels::Problem& problem = placement.problem;
  // An unconverged fit would gain from more iterations, with or without its sparseness.
  const bool has_converged =
      judgement.verdict.is_polished || judgement.best_restart.status == Status::kConverged;
  if (!problem.has_sparseness() || !has_converged) return std::nullopt;
  const SparsenessTest exact{.fits_data = true, .finding = "the fit is exact"};
  // Most of a study's instances end here, and need no pass over X.
  if (judgement.error <= kSameFit) return exact;
  const Phase phase("free_fit");
  const SerialBlas serial;
  const Factors solution = map.into(judgement.solution);
  const double held_misfit = misfit_to_data(solution, data, problem);
  const double exact_misfit = std::max(kSameFit, line_scales(data, problem.threads).exact_misfit());
  if (held_misfit <= exact_misfit) return exact;
  // A fit that is this close, and does not settle, may yet become exact.
  constexpr double kUnsettledMisfit = 1e-4;
  if (held_misfit <= kUnsettledMisfit && !judgement.verdict.is_polished) return std::nullopt;
  // Otherwise a free fit would be exact whatever the noise, and so prove nothing.
  const std::optional<double> allowed = loss_share_of_noise(data, problem.rank);
  if (!allowed) return std::nullopt;

  const Placement free = without_sparseness(placement, most_iterations, held_misfit);
  const Factors start = free_start(solution, free.problem, held_misfit);
  const auto ended = restarts_on(free, data)->next(0, 1, &start, tick);
  const RestartRecord& record = ended->records().front();
  if (record.status == Status::kFailed) return std::nullopt;
  const Factors fit = ended->factors(0);
  const double free_misfit = misfit_to_data(fit, data, problem);

  SparsenessTest test{.fits_data = false, .iterations = record.iterations};
  const auto range_if_held = [&](kernels::Side side) {
    return problem.unit_l1[side].empty() ? std::nullopt
                                         : range_of_sparseness(fit[side], side == kW ? problem.fixed_w : 0);
  };
  test.free_w = range_if_held(map.into(kW));
  test.free_h = range_if_held(map.into(kH));
  // Where X has no more than this rank, a free fit that is well ahead and still gaining is on its way to 0.
  const bool nears_exact = record.status != Status::kConverged && free_misfit < held_misfit / 2 &&
                           !has_rank(data, problem.rank + 1);
  if (free_misfit > exact_misfit && !nears_exact) {
    const double cost =
        std::max(0.0, std::pow(held_misfit / free_misfit, 2) - 1) / share_in_noise(fit, data, problem);
    test.cost = cost;
    test.allowed_cost = *allowed;
    test.fits_data = cost <= *allowed;
  }
  test.finding = in_words(test);
  return test;
}

}  // namespace snmf
