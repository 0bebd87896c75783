#include "host/uniqueness/restart_classifier.hpp"

#include <algorithm>
#include <utility>

#include "host/core/method.hpp"
#include "host/core/trace.hpp"
#include "host/solve/recheck.hpp"
#include "host/uniqueness/tally_sieve.hpp"

namespace snmf {
namespace {

struct NearestGroup {
  Group* group = nullptr;
  double distance = HUGE_VAL;
};

/// The first settled group that is the same solution, or else the nearest.
NearestGroup nearest_settled(RestartTally& tally, const Factors& factors) {
  NearestGroup nearest;
  for (Group& group : tally.groups) {
    if (group.state != Group::kSettled) continue;
    const double distance = distance_between(group.factors, factors, kLargestBasin);
    if (distance < nearest.distance) nearest = {&group, distance};
    if (distance <= kSameSolution) break;
  }
  return nearest;
}

}  // namespace

RestartClassifier::RestartClassifier(const kernels::ScaledData& data, const kernels::Problem& problem,
                                     SortingRules rules)
    : data_(data), problem_(problem), rules_(rules), polisher_(data, problem) {
  if (!polishes_as_they_come(problem)) rules_.polish = 0;
}

Polished RestartClassifier::polished(const Factors& start) {
  double operations = kOperationsPerPolish;
  return polisher_.polish(start, operations);
}

void RestartClassifier::add_planted(RestartTally& tally) {
  // Under a penalty the planted factors are no solution, nor even of the right scale.
  if (!problem_.depends_only_on_product()) return;
  const Factors& planted = *rules_.planted;
  if (is_feasible(planted, problem_.unit_l1))
    tally.planted_error = measure_fit(planted, data_, problem_.threads).misfit();
  if (tally.planted_error <= kSameProduct) return tally.add_known(planted);
  if (std::isfinite(tally.planted_error) && !kernels::is_least_squares(problem_.loss))
    tally.planted_error = measure_fit(planted, data_, problem_.threads, problem_.loss).misfit();
  if (!polishes_as_they_come(problem_)) return;
  Polished result = polished(planted);
  if (result.is_settled) tally.add_known(std::move(result.factors), result.error);
}

bool RestartClassifier::is_next_late(const RestartTally& tally) const {
  return rules_.is_fused && tally.restarts >= kernels::kFirstRestarts;
}

void RestartClassifier::add(RestartTally& tally, const kernels::FinishedRestarts& finished, Index first_slot,
                            Index count) {
  const Index end_slot = first_slot + count;
  for (Index slot = first_slot; slot < end_slot; ++slot) {
    if (const kernels::Sifter* const sifter = is_next_late(tally) ? finished.sifter_from(slot) : nullptr) {
      add_sifted(tally, *sifter, slot, end_slot);
      break;
    }
    if (add_one(tally, finished.records()[slot], finished.factors(slot)))
      tally.best_trace = finished.trace(slot);
  }
  polisher_.release();
}

void RestartClassifier::add_sifted(RestartTally& tally, const kernels::Sifter& sifter, Index first_slot,
                                   Index end_slot) {
  // A sieve that is made from n restarts leaves about one in n unmatched for each of its anchors, as a new
  // best. So stretches that grow by this factor each return about as few, and a study's block takes two.
  constexpr Index kGrowth = 16;
  Index stretch = (kGrowth - 1) * tally.restarts;
  for (Index first = first_slot; first < end_slot;) {
    const TallySieve sieve(tally, rules_);
    kernels::Sifted sifted = in_phase(
        "sift", [&] { return sifter.sift(sieve.sieve(), first, std::min(stretch, end_slot - first)); });
    Index sorted = sifted.slots;
    for (kernels::UnmatchedRestart& restart : sifted.unmatched) {
      const Phase phase("unmatched");
      if (add_one(tally, restart.record, std::move(restart.factors))) tally.best_trace.clear();
      if (sieve.holds_for(tally)) continue;
      // What the sieve made of the later restarts is void.
      sorted = restart.slot + 1 - first;
      sifted.counts = in_phase("recount", [&] { return sifter.count(sieve.sieve(), first, sorted); });
      break;
    }
    sieve.add_counts(sifted.counts, tally);
    first += sorted;
    stretch = std::min(kGrowth * sifted.slots, kGrowth * tally.restarts);
  }
}

bool RestartClassifier::add_one(RestartTally& tally, const RestartRecord& record, Factors factors) {
  const bool is_late = is_next_late(tally);
  ++tally.restarts;
  tally.iterations += static_cast<double>(record.iterations);
  const bool has_failed = record.status == Status::kFailed;
  const double error = has_failed ? 0 : record.relative_error;
  if (is_late) {
    tally.add_error_units(kernels::in_error_units(error));
  } else {
    tally.errors += error;
  }
  if (has_failed) {
    ++tally.ungrouped.failed;
    return false;
  }
  const double tolerance = rules_.recovery_tolerance;
  if (rules_.planted != nullptr && distance_between(*rules_.planted, factors, tolerance) <= tolerance)
    ++tally.recovered;
  const bool is_best = is_better(record, tally.best);
  if (is_best) {
    tally.best = record;
    tally.best_factors = factors;
  }
  if (!rules_.compares) return is_best;

  Group alone;
  alone.state = record.status == Status::kConverged ? Group::kUnpolished : Group::kUnconverged;
  alone.factors = std::move(factors);
  alone.error = record.misfit;
  alone.restarts = 1;
  alone.sampled = rules_.earlier_restarts + tally.restarts <= kStabilitySample ? 1 : 0;
  alone.best_restart = record;
  place(tally, std::move(alone), is_late);
  return is_best;
}

// A sieve takes the same steps on a device, in kernels/fused/sift.hpp.
void RestartClassifier::place(RestartTally& tally, Group alone, bool is_late) {
  const NearestGroup nearest = nearest_settled(tally, alone.factors);
  if (nearest.group != nullptr && nearest.distance <= kSameSolution) return nearest.group->take_in(alone);

  const RestartRecord& record = alone.best_restart;
  const bool has_converged = record.status == Status::kConverged;
  const bool is_in_basin =
      has_converged && nearest.group != nullptr && nearest.distance <= nearest.group->basin_radius;
  const bool is_worse = is_clearly_worse(record.misfit, tally.lowest_error());
  const kernels::PolishBudget budget = kernels::budget_for(is_in_basin, is_worse);
  const bool can_settle =
      kernels::is_least_squares(problem_.loss) || record.relative_error <= kWorthAnExactPolish;
  if (can_settle && (has_converged || !is_worse) && rules_.may_polish(tally, budget)) {
    if (!settle(tally, alone, budget)) keep_unsettled(tally, std::move(alone), is_late);
  } else if (is_in_basin) {
    nearest.group->take_in(alone);
  } else {
    keep_unsettled(tally, std::move(alone), is_late);
  }
}

bool RestartClassifier::settle(RestartTally& tally, Group& alone, kernels::PolishBudget budget) {
  // A polish that does not settle costs as much as several that do.
  constexpr Index kUnsettledCost = 4;
  Polished result = polished(alone.factors);
  alone.state = Group::kUnconverged;
  tally.polishes_used[budget] += result.is_settled ? 1 : kUnsettledCost;
  return result.is_settled && tally.enter(std::move(result.factors), result.error, alone);
}

/// Keeps a restart's factors if it is in the sample for stability or may be a rival, and otherwise only
/// counts it.
void RestartClassifier::keep_unsettled(RestartTally& tally, Group alone, bool is_late) const {
  if (alone.sampled > 0) return tally.groups.push_back(std::move(alone));
  const bool may_be_rival = alone.is_contender() && alone.error <= rules_.rivals_up_to(tally.lowest_error());
  if (!may_be_rival) return tally.dissolve(alone);
  is_late ? tally.add_late_contender(std::move(alone)) : tally.add_contender(std::move(alone));
}

}  // namespace snmf
