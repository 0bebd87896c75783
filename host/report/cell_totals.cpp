#include "host/report/cell_totals.hpp"

#include <algorithm>

namespace snmf {
namespace {

bool is_limited_by_solver(const Finding& finding, bool is_recovered) {
  // An exact second solution stands however the restarts ended, and explains why they miss the planted one.
  const bool has_tie = finding.uniqueness == Uniqueness::kNotUnique && finding.scope == Scope::kData;
  // Where the planted factors took part, the best fit does not rest on the restarts alone.
  const bool reaches_best_fit =
      finding.recovered && finding.uniqueness != Uniqueness::kInconclusive &&
      finding.polished_restart_error.value_or(HUGE_VAL) <= finding.relative_error + kSameFit;
  if (finding.restarts == 0 || is_recovered || has_tie || reaches_best_fit) return false;
  const RestartCounts& counts = finding.counts;
  const Index unfinished = counts.unconverged + counts.failed;
  return 2 * unfinished > finding.restarts || unfinished + counts.worse == finding.restarts;
}

}  // namespace

double quantile_of(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const double below = sorted[static_cast<std::size_t>(std::floor(place))];
  const double above = sorted[static_cast<std::size_t>(std::ceil(place))];
  return below == above ? below : std::lerp(below, above, place - std::floor(place));
}

CellTotals::CellTotals(
    const std::function<void(const std::function<void(const Finding&)>&)>& for_each_finding,
    double recovery_tolerance) {
  std::vector<double> all_distances;
  double recovered_shares = 0;
  double squared_shares = 0;
  for_each_finding([&](const Finding& finding) {
    const bool is_rejected = !finding.sparseness_fits_data.value_or(true);
    const bool is_recovered = finding.distance_to_planted.value_or(HUGE_VAL) <= recovery_tolerance;
    const bool has_witness = finding.uniqueness == Uniqueness::kNotUnique;
    if (has_witness || !is_rejected) verdicts.add(finding.uniqueness, finding.scope);
    rejected += is_rejected ? 1 : 0;
    solver_limited += !is_rejected && is_limited_by_solver(finding, is_recovered) ? 1 : 0;
    is_not_unique.push_back(has_witness);
    is_not_unique_or_undecided.push_back(has_witness || is_rejected ||
                                         finding.uniqueness == Uniqueness::kInconclusive);
    pass_local_test += finding.local_test == LocalTest::kPassed ? 1 : 0;
    if (finding.distance_to_planted) all_distances.push_back(*finding.distance_to_planted);
    if (finding.recovered) {
      recovered = recovered.value_or(0) + (is_recovered ? 1 : 0);
      const double share = static_cast<double>(*finding.recovered) / static_cast<double>(finding.restarts);
      recovered_shares += share;
      squared_shares += share * share;
    }
    std::size_t place = 0;
    for_each_count(finding.counts, [&](const char* name, Index count) {
      if (place == restarts.size()) restarts.emplace_back(name, 0);
      restarts[place++].second += count;
    });
    unconverged += finding.counts.unconverged;
    solution_error.add(finding.relative_error);
    best_restart_error.add(finding.best_restart_error);
    restart_error.add(finding.mean_restart_error);
    iterations.add(finding.mean_iterations);
    restart_seconds.add(finding.restart_seconds);
    zeros_w.add(finding.zeros_w);
    zeros_h.add(finding.zeros_h);
  });
  if (recovered) restarts_recovered = Share(recovered_shares, squared_shares, instances());
  std::ranges::sort(all_distances);
  if (!all_distances.empty())
    distances = {quantile_of(all_distances, 0.1), quantile_of(all_distances, 0.5),
                 quantile_of(all_distances, 0.9)};
}

std::optional<Share> CellTotals::share_of(std::string_view name) const {
  const auto of_all = [&](Index count) { return Share(count, instances()); };
  if (const std::optional<Uniqueness> verdict = value_named<Uniqueness>(name))
    return of_all(verdicts.of(*verdict));
  if (name == "sparseness_rejected") return of_all(rejected);
  if (name == "solver_limited") return of_all(solver_limited);
  if (name == "local_test_passed") return of_all(pass_local_test);
  if (name == "restarts_recovered") return restarts_recovered;
  return recovered ? std::optional(of_all(*recovered)) : std::nullopt;
}

}  // namespace snmf
