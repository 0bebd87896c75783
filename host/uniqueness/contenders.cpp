#include "host/uniqueness/contenders.hpp"

#include <algorithm>

#include "host/solve/recheck.hpp"

namespace snmf {
namespace {

Group take(RestartTally& tally, std::vector<Group>::iterator place) {
  Group group = std::move(*place);
  tally.groups.erase(place);
  return group;
}

/// Takes the best restart's group out of the tally. If it has none, returns a new group with a count of 0,
/// since the restart is already counted elsewhere.
Group take_best_restart(RestartTally& tally) {
  const auto held = std::ranges::find_if(tally.groups, [&](const Group& group) {
    return group.state != Group::kSettled && group.best_restart.restart == tally.best.restart;
  });
  if (held != tally.groups.end()) return take(tally, held);
  Group group;
  group.state = Group::kUnconverged;
  group.factors = tally.best_factors;
  group.error = tally.best.misfit;
  group.best_restart = tally.best;
  return group;
}

/// Polishes an unsettled group and returns it to the tally. Returns whether the polish settled.
bool settle(RestartTally& tally, Group lone, Polisher& polisher, double& operations) {
  Polished polished = polisher.polish(lone.factors, operations);
  if (!polished.is_settled) {
    tally.groups.push_back(std::move(lone));
    return false;
  }
  if (!tally.enter(std::move(polished.factors), polished.error, lone))
    tally.groups.push_back(std::move(lone));
  return true;
}

}  // namespace

AcceptanceLimits standard_for(const RestartTally& tally, const kernels::ScaledData& data,
                              const kernels::Problem& problem, Unfinished unfinished) {
  if (tally.best.status == Status::kFailed) return {HUGE_VAL, unfinished};
  return {measure_fit(tally.best_factors, data, problem.threads, problem.loss).misfit() +
              std::max(kSameFit, cost_of_feasibility(tally.best_factors, problem)),
          unfinished};
}

const Group* settled_best(const RestartTally& tally, AcceptanceLimits limits) {
  double lowest = HUGE_VAL;
  for (const Group& group : tally.groups) {
    if (group.state == Group::kSettled) lowest = std::min(lowest, group.error);
  }
  if (lowest > limits.highest_error) return nullptr;
  // A flat valley can leave a settled product a little off X, and no other solution would then share it.
  const auto merit = [](const Group& group) {
    return std::pair(group.error <= kSameProduct, group.restarts);
  };
  const Group* best = nullptr;
  for (const Group& group : tally.groups) {
    if (group.state != Group::kSettled || group.error > lowest + kSameFit / 2) continue;
    if (group.is_known) return &group;
    if (best == nullptr || merit(group) > merit(*best)) best = &group;
  }
  const bool is_cut_short = best != nullptr && best->restarts == 0 &&
                            tally.best.status != Status::kConverged &&
                            match(best->factors, tally.best_factors).distance > kSameSolution;
  return is_cut_short && limits.unfinished == Unfinished::kKeep ? nullptr : best;
}

void polish_contenders(RestartTally& tally, Polisher& polisher, double operations, AcceptanceLimits limits) {
  if (settled_best(tally, limits) == nullptr && tally.best.status != Status::kFailed) {
    settle(tally, take_best_restart(tally), polisher, operations);
  }
  const Group* const best = settled_best(tally, limits);
  if (best == nullptr) return;
  const double best_error = best->error;
  for (bool goes_on = true; goes_on;) {
    const auto next = std::ranges::min_element(tally.groups, {}, [](const Group& group) {
      return group.state == Group::kUnpolished ? group.error : HUGE_VAL;
    });
    if (next->state != Group::kUnpolished || is_clearly_worse(next->error, best_error)) return;
    goes_on = settle(tally, take(tally, next), polisher, operations);
  }
}

std::optional<Polished> finished_best_restart(const RestartTally& tally, const kernels::ScaledData& data,
                                              const kernels::Problem& problem) {
  if (tally.best.status == Status::kFailed || !polishes_as_they_come(problem)) return std::nullopt;
  for (const Group& group : tally.groups) {
    if (group.state != Group::kSettled) continue;
    if (distance_between(group.factors, tally.best_factors, kSameSolution) <= kSameSolution)
      return Polished{tally.best_factors, group.error, true};
    if (!group.is_known && group.best_restart.restart == tally.best.restart)
      return Polished{group.factors, group.error, true};
  }
  double operations = kOperationsPerPolish;
  Polished polished = Polisher(data, problem).polish(tally.best_factors, operations);
  return polished.is_settled ? std::optional(std::move(polished)) : std::nullopt;
}

}  // namespace snmf
