#include "host/uniqueness/tally_sieve.hpp"

#include <algorithm>
#include <numeric>

namespace snmf {
namespace {

using kernels::SieveBin;

/// Later restarts of one solution beat the best by about the stopping criterion's slack. A sieve allows for
/// that, at the price of the few restarts that lie so near to one of its limits.
double with_room_to_fall(double lowest_error) {
  constexpr double kShare = 2e-4;
  // No restart is a rival of an exact fit, so a sieve must not outlast that change.
  const double least = lowest_error > kSameFit ? std::nextafter(kSameFit, 1.0) : 0;
  return std::max(least, lowest_error * (1 - kShare) - kDeviceRounding);
}

}  // namespace

TallySieve::TallySieve(const RestartTally& tally, const SortingRules& rules)
    : least_error_(with_room_to_fall(tally.lowest_error())) {
  const double lowest_error = tally.lowest_error();
  kernels::SieveRules& limits = sieve_.rules;
  limits.compares = rules.compares;
  limits.best_misfit = tally.best.status == Status::kFailed ? HUGE_VAL : tally.best.misfit;
  limits.lowest_unexamined = tally.lowest_unexamined;
  limits.contends_below = tally.late_contenders_limit();
  limits.worse = {clearly_worse_above(least_error_), clearly_worse_above(lowest_error)};
  limits.rival = {rules.rivals_up_to(least_error_), rules.rivals_up_to(lowest_error)};
  for (const auto budget : {kernels::kNovel, kernels::kInBasin, kernels::kWorse})
    limits.may_polish[budget] = rules.may_polish(tally, budget);

  for (std::size_t place = 0; place < tally.groups.size(); ++place) {
    const Group& group = tally.groups[place];
    if (group.state == Group::kSettled) {
      sieve_.anchors.push_back(
          {true, group.basin_radius, group.restarts > 0 ? group.best_restart.misfit : HUGE_VAL});
    } else if (group.is_contender()) {
      sieve_.anchors.push_back({false, kLargestBasin, clearly_better_below(group.error)});
    } else {
      continue;
    }
    sieve_.solutions.push_back(group.factors);
    origins_.push_back({place, group.best_restart.restart});
  }
  if (rules.planted == nullptr) return;
  limits.recovery_tolerance = rules.recovery_tolerance;
  sieve_.solutions.push_back(*rules.planted);
}

bool TallySieve::is_displaced(std::size_t anchor, const RestartTally& tally) const {
  const Origin& origin = origins_[anchor];
  return !sieve_.anchors[anchor].is_settled &&
         tally.groups[origin.place].best_restart.restart != origin.best_restart;
}

// A spent budget or a further contender does no harm, since the sieve counts no restart that they concern.
bool TallySieve::holds_for(const RestartTally& tally) const {
  if (!sieve_.rules.compares) return true;
  for (std::size_t i = 0; i < origins_.size(); ++i) {
    const kernels::Anchor& anchor = sieve_.anchors[i];
    const bool has_widened =
        anchor.is_settled && tally.groups[origins_[i].place].basin_radius != anchor.radius;
    if (has_widened || is_displaced(i, tally)) return false;
  }
  return tally.lowest_error() >= least_error_ &&
         std::ranges::count(tally.groups, Group::kSettled, &Group::state) ==
             std::ranges::count(sieve_.anchors, true, &kernels::Anchor::is_settled);
}

void TallySieve::add_counts(const kernels::SieveCounts& counts, RestartTally& tally) const {
  const auto count_in = [&](std::size_t bin) { return static_cast<Index>(counts[bin]); };
  tally.restarts += static_cast<Index>(std::reduce(counts.begin() + SieveBin::kFailed, counts.end()));
  tally.recovered += count_in(SieveBin::kRecovered);
  tally.iterations += static_cast<double>(counts[SieveBin::kIterations]);
  tally.add_error_units(static_cast<double>(counts[SieveBin::kErrorUnits]));
  tally.ungrouped.failed += count_in(SieveBin::kFailed);
  tally.ungrouped.worse += count_in(SieveBin::kWorse);
  tally.ungrouped.unconverged += count_in(SieveBin::kUnconverged);
  tally.ungrouped.unexamined += count_in(SieveBin::kUnexamined);
  for (std::size_t i = 0; i < origins_.size(); ++i) {
    Index& restarts =
        is_displaced(i, tally) ? tally.ungrouped.worse : tally.groups[origins_[i].place].restarts;
    restarts += count_in(SieveBin::kFirstAnchor + i);
  }
}

}  // namespace snmf
