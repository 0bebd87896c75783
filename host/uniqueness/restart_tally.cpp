#include "host/uniqueness/restart_tally.hpp"

#include <algorithm>
#include <optional>

namespace snmf {
namespace {

// 2% is twice the error that the stopping criterion may leave. 1e-4 covers float32 near an exact fit.
constexpr double kClearRatio = 1.02;
constexpr double kClearGap = 1e-4;

/// The place of the contender that a further one must displace. Absent while there is room.
std::optional<std::size_t> worst_contender(const std::vector<Group>& groups) {
  const auto may_go = [](const Group& group) { return group.is_contender() && group.sampled == 0; };
  const auto worst = std::ranges::max_element(
      groups, {}, [&](const Group& group) { return may_go(group) ? group.error : -1; });
  if (worst == groups.end()) return std::nullopt;
  const Factors& factors = worst->factors;
  const Index most = most_contenders({factors[kW].rows(), factors[kH].rows()}, factors[kW].columns());
  if (std::ranges::count_if(groups, may_go) < most) return std::nullopt;
  return worst - groups.begin();
}

bool is_contender_near(const Group& group, const Factors& factors) {
  return group.is_contender() && distance_between(group.factors, factors, kLargestBasin) <= kLargestBasin;
}

}  // namespace

bool SortingRules::may_polish(const RestartTally& tally, kernels::PolishBudget budget) const {
  return tally.polishes_used[budget] < (budget == kernels::kNovel ? polish : (polish + 1) / 2);
}

double SortingRules::rivals_up_to(double lowest_error) const {
  return lowest_error > kSameFit ? clearly_worse_above(lowest_error * std::sqrt(1 + rival_loss)) : -1;
}

bool is_better(const RestartRecord& a, const RestartRecord& b) {
  return b.status == Status::kFailed ||
         (a.status != Status::kFailed && std::pair(a.misfit, a.restart) < std::pair(b.misfit, b.restart));
}

double RestartTally::lowest_error() const {
  double lowest = best.status == Status::kFailed ? HUGE_VAL : best.misfit;
  for (const Group& group : groups) lowest = std::min(lowest, group.error);
  return lowest;
}

double clearly_worse_above(double best) { return kClearRatio * best + kClearGap; }
double clearly_better_below(double error) { return (error - kClearGap) / kClearRatio; }
bool is_clearly_worse(double error, double best) { return error > clearly_worse_above(best); }

void Group::take_in(const Group& other) {
  if (other.restarts > 0 && (restarts == 0 || is_better(other.best_restart, best_restart)))
    best_restart = other.best_restart;
  basin_radius = std::max(basin_radius, other.basin_radius);
  restarts += other.restarts;
  sampled += other.sampled;
}

Group* RestartTally::group_at(const Factors& factors) {
  const auto found = std::ranges::find_if(groups, [&](const Group& group) {
    return group.state == Group::kSettled &&
           distance_between(group.factors, factors, kSameSolution) <= kSameSolution;
  });
  return found == groups.end() ? nullptr : &*found;
}

void RestartTally::add_known(Factors factors, double error) {
  Group& group = groups.emplace_back();
  group.factors = balanced(std::move(factors));
  group.error = error;
  group.is_known = true;
}

bool RestartTally::enter(Factors solution, double error, Group& lone) {
  Group* group = group_at(solution);
  if (group == nullptr) {
    group = &groups.emplace_back();
    group->factors = std::move(solution);
    group->error = error;
    group->best_restart = lone.best_restart;
  }
  const double moved = match(group->factors, lone.factors).distance;
  if (lone.best_restart.status != Status::kConverged && moved > kSameSolution) return false;
  lone.basin_radius = moved <= kLargestBasin ? moved : 0;
  group->take_in(lone);
  return true;
}

void RestartTally::add_contender(Group contender) {
  const auto near = std::ranges::find_if(
      groups, [&](const Group& group) { return is_contender_near(group, contender.factors); });
  if (near != groups.end()) {
    if (is_better(contender.best_restart, near->best_restart)) {
      near->factors = std::move(contender.factors);
      near->error = contender.error;
    }
    return near->take_in(contender);
  }
  const std::optional<std::size_t> worst = worst_contender(groups);
  if (!worst) return groups.push_back(std::move(contender));
  if (contender.error < groups[*worst].error) std::swap(contender, groups[*worst]);
  dissolve(contender);
}

void RestartTally::add_late_contender(Group contender) {
  for (Group& group : groups) {
    if (contender.error < clearly_better_below(group.error) || !is_contender_near(group, contender.factors))
      continue;
    group.restarts += contender.restarts;
    return;
  }
  if (contender.error >= late_contenders_limit()) return dissolve(contender);
  const std::optional<std::size_t> worst = worst_contender(groups);
  if (!worst) return groups.push_back(std::move(contender));
  ungrouped.worse += groups[*worst].restarts;
  groups[*worst] = std::move(contender);
}

double RestartTally::late_contenders_limit() const {
  const std::optional<std::size_t> worst = worst_contender(groups);
  return worst ? clearly_better_below(groups[*worst].error) : HUGE_VAL;
}

void RestartTally::add_error_units(double units) {
  errors = (kernels::in_error_units(errors) + units) * kernels::kErrorUnit;
}

void RestartTally::dissolve(const Group& group) {
  // Near an exact fit, a restart that a polish could not settle counts as unconverged.
  if (group.state == Group::kUnconverged && (!group.is_contender() || lowest_error() <= kSameFit)) {
    ungrouped.unconverged += group.restarts;
  } else if (is_clearly_worse(group.error, lowest_error())) {
    ungrouped.worse += group.restarts;
  } else if (group.restarts > 0) {
    ungrouped.unexamined += group.restarts;
    lowest_unexamined = std::min(lowest_unexamined, group.error);
  }
}

void RestartTally::continue_best(const kernels::FinishedRestarts& finished) {
  const RestartRecord& record = finished.records().front();
  if (record.status == Status::kFailed) return;
  iterations += static_cast<double>(record.iterations - best.iterations);
  best.iterations = record.iterations;
  best.status = record.status;
  best_trace = finished.trace(0);
  if (record.misfit < best.misfit) {
    errors += record.relative_error - best.relative_error;
    best = record;
    best_factors = finished.factors(0);
  }
  const auto own = std::ranges::find_if(groups, [&](const Group& group) {
    return group.state != Group::kSettled && group.best_restart.restart == best.restart;
  });
  if (own == groups.end()) return;
  own->state = best.status == Status::kConverged ? Group::kUnpolished : Group::kUnconverged;
  own->factors = best_factors;
  own->error = best.misfit;
  own->best_restart = best;
}

void RestartTally::merge(RestartTally later) {
  constexpr Index kMostGroups = 128;
  restarts += later.restarts;
  iterations += later.iterations;
  errors += later.errors;
  seconds += later.seconds;
  recovered += later.recovered;
  for (const auto count : {&RestartCounts::worse, &RestartCounts::unconverged, &RestartCounts::unexamined,
                           &RestartCounts::failed}) {
    ungrouped.*count += later.ungrouped.*count;
  }
  lowest_unexamined = std::min(lowest_unexamined, later.lowest_unexamined);
  if (is_better(later.best, best)) {
    best = later.best;
    best_factors = std::move(later.best_factors);
    best_trace = std::move(later.best_trace);
  }
  for (Group& group : later.groups) {
    const bool is_settled = group.state == Group::kSettled;
    if (Group* const same = is_settled ? group_at(group.factors) : nullptr) {
      same->take_in(group);
    } else if (group.sampled > 0 ||
               (is_settled && (std::ranges::count(groups, Group::kSettled, &Group::state) < kMostGroups ||
                               group.error < lowest_error() - kSameFit))) {
      groups.push_back(std::move(group));
    } else if (group.is_contender()) {
      add_contender(std::move(group));
    } else {
      dissolve(group);
    }
  }
}

}  // namespace snmf
