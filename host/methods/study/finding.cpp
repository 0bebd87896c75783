#include "host/methods/study/finding.hpp"

#include <algorithm>

#include "host/ambiguity/components.hpp"
#include "host/checker/second_solution.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/mixing.hpp"
#include "host/uniqueness/sparseness_test.hpp"
#include "kernels/measure.hpp"

namespace snmf {
namespace {

double distance_to_planted(const Factors& planted, const Factors& fitted) {
  if (planted[kW].columns() == fitted[kW].columns()) return match(planted, fitted).distance;
  const Factors ours = kernels::with_unit_vectors(planted);
  const Factors theirs = kernels::with_unit_vectors(fitted);
  const Factors cosines{cosines_between(theirs[kW], ours[kW]), cosines_between(theirs[kH], ours[kH])};
  double worst = 1;
  for (Index k = 0; k < cosines[kW].columns(); ++k) {
    double best = 0;
    for (Index j = 0; j < cosines[kW].rows(); ++j)
      best = std::max(best, std::min(cosines[kW](j, k), cosines[kH](j, k)));
    worst = std::min(worst, best);
  }
  return std::sqrt(kernels::squared_distance(worst));
}

/// The mixing that gives the witness again, as `snmf verify` would accept it.
std::optional<Matrix> mixing_for(const Factors& planted, const Witness& witness,
                                 const kernels::UnitL1& unit_l1) {
  const std::optional<Matrix> mixing = nearest_mixing(planted, {witness.w, witness.h.transposed()});
  const std::optional<Factors> again = mixing ? witness_by_mixing(planted, *mixing) : std::nullopt;
  const bool holds = again && is_feasible(*again, unit_l1, 1e-11) &&
                     match(planted, *again).distance > kSameSolution &&
                     checker::have_one_product(planted, *again, kSameProduct / 2);
  return holds ? mixing : std::nullopt;
}

}  // namespace

StudyInstance instance_of(const Study& study, Index cell, Index number, kernels::Instance planted) {
  const Cell& own = study.cells[cell];
  return {cell, number, std::move(planted), own.recipe && own.recipe->rank == own.options.rank,
          own.options.polish > 0};
}

std::vector<StudyInstance> plant_instances(const Study& study, Index cell, Index first, Index count) {
  const std::optional<kernels::Recipe>& recipe = study.cells[cell].recipe;
  const auto matrices = recipe ? cpus().front()->plant(*recipe, first, count, 1) : nullptr;
  std::vector<StudyInstance> instances;
  for (Index i = 0; i < count; ++i)
    instances.push_back(
        instance_of(study, cell, first + i, matrices ? matrices->instance(i) : kernels::Instance{}));
  return instances;
}

RestartTally tally_of_planted(const StudyInstance& instance) {
  RestartTally tally;
  tally.add_known(instance.planted.planted);
  return tally;
}

Judgement judge_instance(const StudyInstance& instance, const kernels::ScaledData& data,
                         const Placement& placement, RestartTally tally) {
  // Other losses have no polish, and so only a probe can find other factors with the same product.
  std::optional<ComponentAnalysis> probe;
  if (!kernels::is_least_squares(placement.problem.loss))
    probe.emplace(data, placement.problem, placement.rival.cosine, BandOptions{}, placement.spare_bytes);
  const Index free_iterations = free_fit_iterations(tally);
  Judgement judgement = judge(
      data, placement.problem, std::move(tally), placement.spare_bytes, Unfinished::kFinish, placement.rival,
      instance.has_truth ? &instance.planted.planted : nullptr, probe ? &*probe : nullptr);
  judgement.verdict.sparseness = test_sparseness(placement, data, judgement, free_iterations);
  // The second solutions were not followed as far as they go, so a component that they share may yet move.
  judgement.verdict.components.clear();
  return judgement;
}

std::optional<Factors> witness_by_mixing(const Factors& planted, const Matrix& mixing) {
  std::optional<Factors> other = mixed(planted, mixing);
  return other ? std::optional(without_negatives(std::move(*other))) : std::nullopt;
}

Finding finding_of(const StudyInstance& instance, const kernels::ScaledData& data, const Placement& placement,
                   RestartTally tally) {
  const Factors& planted = instance.planted.planted;
  const bool is_planted = instance.planted.x.rows() > 0;
  const auto restarts = static_cast<double>(tally.restarts);
  const auto share_of_zeros = [](const Matrix& factor) {
    return static_cast<double>(std::ranges::count(factor.values(), 0)) / factor.shape().cells();
  };
  Finding finding;
  finding.cell = instance.cell;
  finding.instance = instance.number;
  finding.restarts = tally.restarts;
  finding.mean_iterations = tally.iterations / restarts;
  if (is_planted)
    finding.zeros_w = share_of_zeros(planted[kW]), finding.zeros_h = share_of_zeros(planted[kH]);
  if (instance.has_truth && restarts > 0) finding.recovered = tally.recovered;
  if (tally.seconds > 0) finding.restart_seconds = tally.seconds / restarts;
  if (tally.best.status != Status::kFailed) {
    finding.best_restart_error = tally.best.relative_error;
    finding.best_restart_misfit = tally.best.misfit;
    finding.mean_restart_error = tally.errors / static_cast<double>(tally.restarts - tally.ungrouped.failed);
    const std::optional<Polished> finished = is_planted && instance.is_polished
                                                 ? finished_best_restart(tally, data, placement.problem)
                                                 : std::nullopt;
    if (finished) finding.polished_restart_error = finished->error;
    if (is_planted)
      finding.distance_to_planted =
          distance_to_planted(planted, finished ? finished->factors : tally.best_factors);
  }

  const Judgement judgement = judge_instance(instance, data, placement, std::move(tally));
  const Verdict& verdict = judgement.verdict;
  finding.uniqueness = verdict.uniqueness;
  finding.scope = verdict.scope;
  finding.relative_error =
      kernels::is_least_squares(placement.problem.loss) && !data.terms.is_penalised() && data.shrinkage == 0
          ? judgement.error
          : measure_fit(judgement.solution, data, 1).error();
  finding.numerical_rank = verdict.numerical_rank;
  finding.local_test = verdict.local_test;
  finding.classes = std::ssize(verdict.classes);
  if (!verdict.stability.empty()) finding.lowest_stability = std::ranges::min(verdict.stability);
  finding.counts = verdict.restarts;
  if (verdict.sparseness) {
    finding.sparseness_cost = verdict.sparseness->cost;
    finding.sparseness_fits_data = verdict.sparseness->fits_data;
  }
  finding.reason = verdict.reason;
  for (const std::string& what : verdict.skipped) finding.reason += "; skipped " + what;
  if (!verdict.witness) return finding;

  finding.witness_distance = verdict.witness->distance;
  if (const auto mixing =
          restarts == 0 ? mixing_for(planted, *verdict.witness, placement.problem.unit_l1) : std::nullopt) {
    finding.evidence["mixing"] = *mixing;
    return finding;
  }
  const Factors solution = in_data_units(judgement.solution, data);
  finding.evidence = {{"W", solution[kW]},
                      {"H", solution[kH].transposed()},
                      {"witness_W", verdict.witness->w},
                      {"witness_H", verdict.witness->h}};
  if (is_planted) finding.evidence["X"] = instance.planted.x;
  return finding;
}

}  // namespace snmf
