#include "host/uniqueness/restart_classifier.hpp"

#include <algorithm>
#include <utility>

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
  if (std::isfinite(tally.planted_error) && !kernels::is_least_squares(problem_.loss))
    tally.planted_error = measure_fit(planted, data_, problem_.threads, problem_.loss).misfit();
  if (polishes_as_they_come(problem_))
    pending_ = Pending{polisher_.request(planted, kOperationsPerPolish), std::nullopt};
}

void RestartClassifier::add(RestartTally& tally, const kernels::FinishedRestarts& finished, Index first_slot,
                            Index count) {
  begin(tally, finished, first_slot, count);
  while (const kernels::PolishRequest* const request = advance()) take(polisher_.run(*request));
  polisher_.release();
}

void RestartClassifier::begin(RestartTally& tally, const kernels::FinishedRestarts& finished,
                              Index first_slot, Index count) {
  tally_ = &tally;
  finished_ = &finished;
  first_slot_ = next_slot_ = first_slot;
  end_slot_ = first_slot + count;
  best_slot_.reset();
  distances_.clear();
}

const kernels::PolishRequest* RestartClassifier::advance() {
  while (!pending_ && next_slot_ < end_slot_) {
    const Index slot = next_slot_++;
    const RestartRecord& record = finished_->records()[slot];
    ++tally_->restarts;
    tally_->iterations += static_cast<double>(record.iterations);
    if (record.status == Status::kFailed) {
      ++tally_->ungrouped.failed;
      continue;
    }
    tally_->errors += record.relative_error;
    if (is_better(record, tally_->best)) tally_->best = record, best_slot_ = slot;
    if (settings_.compares) place(slot);
  }
  if (pending_) return &pending_->request;
  if (finished_ != nullptr) end_batch();
  return nullptr;
}

void RestartClassifier::take(kernels::PolishedFactors result) {
  // A polish that does not settle costs as much as several that do.
  constexpr Index kUnsettledCost = 4;
  if (!pending_) return;
  Pending pending = std::move(*pending_);
  pending_.reset();
  Polished polished = polisher_.result_of(pending.request.start, std::move(result));
  if (!pending.restart) {
    if (polished.is_settled) tally_->add_known(std::move(polished.factors), polished.error);
    return;
  }
  Group& alone = *pending.restart;
  alone.factors = std::move(pending.request.start);
  alone.state = Group::kUnconverged;
  tally_->polishes_used[pending.budget] += polished.is_settled ? 1 : kUnsettledCost;
  if (!polished.is_settled || !tally_->enter(std::move(polished.factors), polished.error, alone))
    keep_unsettled(std::move(alone), next_slot_ - 1);
}

void RestartClassifier::end_batch() {
  const kernels::FinishedRestarts& finished = *std::exchange(finished_, nullptr);
  if (best_slot_) {
    tally_->best_factors = finished.factors(*best_slot_);
    tally_->best_trace = finished.trace(*best_slot_);
  }
  if (settings_.planted == nullptr) return;
  const double tolerance = settings_.recovery_tolerance;
  tally_->recovered += std::ranges::count_if(
      finished.distances(*settings_.planted, first_slot_, end_slot_ - first_slot_, tolerance),
      [&](double distance) { return distance <= tolerance; });
}

RestartClassifier::Nearest RestartClassifier::nearest_to(Index slot) {
  distances_.resize(tally_->groups.size());
  Nearest nearest;
  for (std::size_t i = 0; i < distances_.size() && nearest.distance > kSameSolution; ++i) {
    Group& group = tally_->groups[i];
    if (group.state != Group::kSettled) continue;
    if (distances_[i].empty())
      distances_[i] = finished_->distances(group.factors, slot, end_slot_ - slot, kLargestBasin);
    const double distance = *(distances_[i].end() - (end_slot_ - slot));
    if (distance < nearest.distance) nearest = {&group, distance};
  }
  return nearest;
}

/// False if the best fit is exact, since only a polish could then show a rival.
bool RestartClassifier::may_be_rival(const RestartRecord& record) const {
  const double lowest_error = tally_->lowest_error();
  return record.status == Status::kConverged && lowest_error > kSameFit &&
         !is_clearly_worse(record.misfit, lowest_error * std::sqrt(1 + settings_.rival_loss));
}

void RestartClassifier::place(Index slot) {
  const RestartRecord& record = finished_->records()[slot];
  const Nearest nearest = nearest_to(slot);
  const bool has_converged = record.status == Status::kConverged;
  Group alone;
  alone.state = has_converged ? Group::kUnpolished : Group::kUnconverged;
  alone.error = record.misfit;
  alone.restarts = 1;
  alone.sampled = settings_.earlier_restarts + tally_->restarts <= kStabilitySample ? 1 : 0;
  alone.best_restart = record;
  if (nearest.group != nullptr && nearest.distance <= kSameSolution) return nearest.group->take_in(alone);

  const bool is_in_basin =
      has_converged && nearest.group != nullptr && nearest.distance <= nearest.group->basin_radius;
  const bool is_worse = is_clearly_worse(record.misfit, tally_->lowest_error());
  const PolishBudget budget = is_in_basin ? kInBasin : (is_worse ? kWorse : kNovel);
  const bool can_settle =
      kernels::is_least_squares(problem_.loss) || record.relative_error <= kWorthAnExactPolish;
  if (can_settle && (has_converged || !is_worse) &&
      tally_->polishes_used[budget] < size_of(budget, settings_.polish)) {
    pending_ =
        Pending{polisher_.request(finished_->factors(slot), kOperationsPerPolish), std::move(alone), budget};
  } else if (is_in_basin) {
    nearest.group->take_in(alone);
  } else {
    keep_unsettled(std::move(alone), slot);
  }
}

/// Keeps a restart's factors if it is in the sample for stability or may be a rival, and otherwise only
/// counts it.
void RestartClassifier::keep_unsettled(Group alone, Index slot) {
  if (alone.sampled == 0 && !may_be_rival(alone.best_restart)) return tally_->dissolve(alone);
  alone.factors = finished_->factors(slot);
  if (alone.sampled == 0) return tally_->add_contender(std::move(alone));
  tally_->groups.push_back(std::move(alone));
}

}  // namespace snmf
