#include "host/analysis/contenders.hpp"

#include <algorithm>

#include "host/engine/recheck.hpp"

namespace snmf {
namespace {

Group take(Census& census, std::vector<Group>::iterator place) {
  Group group = std::move(*place);
  census.groups.erase(place);
  return group;
}

/// If it has no group of its own, it stays in whichever count holds it.
Group take_best_restart(Census& census) {
  const auto held = std::ranges::find_if(census.groups, [&](const Group& group) {
    return group.state != Group::kSettled && group.leader.restart == census.best.restart;
  });
  if (held != census.groups.end()) return take(census, held);
  Group group;
  group.state = Group::kUnconverged;
  group.factors = census.best_factors;
  group.error = census.best.misfit;
  group.leader = census.best;
  return group;
}

/// Puts a lone restart back into the census, polished if that settles it. Returns whether it did.
bool settle(Census& census, Group lone, Polisher& polisher, double& operations) {
  Polished polished = polisher.polish(lone.factors, operations);
  if (!polished.is_settled) {
    census.groups.push_back(std::move(lone));
    return false;
  }
  if (!census.enter(std::move(polished.factors), polished.error, lone))
    census.groups.push_back(std::move(lone));
  return true;
}

}  // namespace

Standard standard_for(const Census& census, const kernels::ScaledData& data, const kernels::Problem& problem,
                      Unfinished unfinished) {
  if (census.best.status == Status::kFailed) return {HUGE_VAL, unfinished};
  return {measure_fit(census.best_factors, data, problem.threads, problem.loss).misfit() +
              std::max(kSameFit, cost_of_feasibility(census.best_factors, problem)),
          unfinished};
}

const Group* settled_best(const Census& census, Standard standard) {
  double lowest = HUGE_VAL;
  for (const Group& group : census.groups) {
    if (group.state == Group::kSettled) lowest = std::min(lowest, group.error);
  }
  if (lowest > standard.highest_error) return nullptr;
  const Group* best = nullptr;
  for (const Group& group : census.groups) {
    if (group.state != Group::kSettled || group.error > lowest + kSameFit / 2) continue;
    if (group.is_known) return &group;
    if (best == nullptr || group.restarts > best->restarts) best = &group;
  }
  const bool is_cut_short = best != nullptr && best->restarts == 0 &&
                            census.best.status != Status::kConverged &&
                            match(best->factors, census.best_factors).distance > kSameSolution;
  return is_cut_short && standard.unfinished == Unfinished::kKeep ? nullptr : best;
}

void polish_contenders(Census& census, Polisher& polisher, double operations, Standard standard) {
  if (settled_best(census, standard) == nullptr && census.best.status != Status::kFailed) {
    settle(census, take_best_restart(census), polisher, operations);
  }
  const Group* const best = settled_best(census, standard);
  if (best == nullptr) return;
  const double best_error = best->error;
  for (bool goes_on = true; goes_on;) {
    const auto next = std::ranges::min_element(census.groups, {}, [](const Group& group) {
      return group.state == Group::kUnpolished ? group.error : HUGE_VAL;
    });
    if (next->state != Group::kUnpolished || is_clearly_worse(next->error, best_error)) return;
    goes_on = settle(census, take(census, next), polisher, operations);
  }
}

}  // namespace snmf
