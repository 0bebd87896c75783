#include "host/uniqueness/restart_classifier.hpp"

#include <algorithm>

#include "host/core/method.hpp"
#include "host/solve/recheck.hpp"

namespace snmf {
namespace {

/// Polishing budgets: for possibly new solutions, for restarts near a known one, and for clearly worse fits.
/// They are separate so that the common kinds cannot use up the budget for a rare new solution.
enum PolishBudget { kNovel, kInBasin, kWorse };

Index size_of(PolishBudget budget, Index polish) { return budget == kNovel ? polish : (polish + 1) / 2; }

}  // namespace

RestartClassifier::RestartClassifier(const kernels::ScaledData& data, const kernels::Problem& problem,
                                     Settings settings)
    : data_(data), problem_(problem), settings_(settings), polisher_(data, problem) {
  if (!polishes_as_they_come(problem)) settings_.polish = 0;
}

void RestartClassifier::add_planted(RestartTally& tally) {
  const Factors& planted = *settings_.planted;
  if (is_feasible(planted, problem_.unit_l1))
    tally.planted_error = measure_fit(planted, data_, problem_.threads).misfit();
  if (tally.planted_error <= kSameProduct) return tally.add_known(planted);
  if (!polishes_as_they_come(problem_)) return;
  double operations = kOperationsPerPolish;
  Polished polished = polisher_.polish(planted, operations);
  if (polished.is_settled) tally.add_known(std::move(polished.factors), polished.error);
}

void RestartClassifier::add(RestartTally& tally, const kernels::FinishedRestarts& finished, Index first_slot,
                            Index count) {
  const Index end = first_slot + count;
  // For each settled group, its distance from each slot, from the first slot that needed it to `end`.
  std::vector<std::vector<double>> distances;
  const auto nearest_to = [&](Index slot) {
    distances.resize(tally.groups.size());
    Nearest nearest;
    for (std::size_t i = 0; i < distances.size() && nearest.distance > kSameSolution; ++i) {
      Group& group = tally.groups[i];
      if (group.state != Group::kSettled) continue;
      if (distances[i].empty())
        distances[i] = finished.distances(group.factors, slot, end - slot, kLargestBasin);
      const double distance = *(distances[i].end() - (end - slot));
      if (distance < nearest.distance) nearest = {&group, distance};
    }
    return nearest;
  };

  std::optional<Index> best_slot;
  for (Index slot = first_slot; slot < end; ++slot) {
    const RestartRecord& record = finished.records()[slot];
    ++tally.restarts;
    tally.iterations += static_cast<double>(record.iterations);
    if (record.status == Status::kFailed) {
      ++tally.ungrouped.failed;
      continue;
    }
    if (is_better(record, tally.best)) tally.best = record, best_slot = slot;
    if (settings_.compares) place(tally, record, nearest_to(slot), [&] { return finished.factors(slot); });
  }
  if (best_slot) {
    tally.best_factors = finished.factors(*best_slot);
    tally.best_trace = finished.trace(*best_slot);
  }
  if (settings_.planted == nullptr) return;
  const double tolerance = settings_.recovery_tolerance;
  tally.recovered +=
      std::ranges::count_if(finished.distances(*settings_.planted, first_slot, count, tolerance),
                            [&](double distance) { return distance <= tolerance; });
}

/// False if the best fit is exact, since only a polish could then show a rival.
bool RestartClassifier::may_be_rival(const RestartRecord& record, double lowest_error) const {
  return record.status == Status::kConverged && lowest_error > kSameFit &&
         !is_clearly_worse(record.misfit, lowest_error * std::sqrt(1 + settings_.rival_loss));
}

void RestartClassifier::place(RestartTally& tally, const RestartRecord& record, Nearest nearest,
                              const std::function<Factors()>& factors) {
  const bool has_converged = record.status == Status::kConverged;
  Group alone;
  alone.state = has_converged ? Group::kUnpolished : Group::kUnconverged;
  alone.error = record.misfit;
  alone.restarts = 1;
  alone.sampled = settings_.earlier_restarts + tally.restarts <= kStabilitySample ? 1 : 0;
  alone.best_restart = record;
  if (nearest.distance <= kSameSolution) return nearest.group->take_in(alone);

  const bool is_in_basin =
      has_converged && nearest.group != nullptr && nearest.distance <= nearest.group->basin_radius;
  const bool is_worse = is_clearly_worse(record.misfit, tally.lowest_error());
  const PolishBudget budget = is_in_basin ? kInBasin : (is_worse ? kWorse : kNovel);
  const bool can_settle =
      kernels::is_least_squares(problem_.loss) || record.relative_error <= kWorthAnExactPolish;
  if (can_settle && (has_converged || !is_worse) &&
      tally.polishes_used[budget] < size_of(budget, settings_.polish)) {
    // A polish that fails to settle costs as much as several that succeed.
    constexpr Index kUnsettledCost = 4;
    alone.factors = factors();
    double operations = kOperationsPerPolish;
    Polished polished = polisher_.polish(alone.factors, operations);
    tally.polishes_used[budget] += polished.is_settled ? 1 : kUnsettledCost;
    alone.state = Group::kUnconverged;
    if (polished.is_settled && tally.enter(std::move(polished.factors), polished.error, alone)) return;
  } else if (is_in_basin) {
    return nearest.group->take_in(alone);
  }
  if (alone.sampled == 0 && !may_be_rival(record, tally.lowest_error())) return tally.dissolve(alone);
  alone.factors = factors();
  if (alone.sampled == 0) return tally.add_contender(std::move(alone));
  tally.groups.push_back(std::move(alone));
}

}  // namespace snmf
