#include "host/report/cell_totals.hpp"

#include <algorithm>

namespace snmf {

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
  for_each_finding([&](const Finding& finding) {
    verdicts.add(finding.uniqueness, finding.scope);
    is_not_unique.push_back(finding.uniqueness == Uniqueness::kNotUnique);
    is_not_unique_or_inconclusive.push_back(is_not_unique.back() ||
                                            finding.uniqueness == Uniqueness::kInconclusive);
    pass_local_test += finding.local_test == LocalTest::kPassed ? 1 : 0;
    if (finding.distance_to_planted) all_distances.push_back(*finding.distance_to_planted);
    if (finding.recovered) {
      recovered = recovered.value_or(0) +
                  (finding.distance_to_planted.value_or(HUGE_VAL) <= recovery_tolerance ? 1 : 0);
      restarts_recovered = restarts_recovered.value_or(0) + *finding.recovered;
    }
    std::size_t place = 0;
    for_each_count(finding.counts, [&](const char* name, Index count) {
      if (place == restarts.size()) restarts.emplace_back(name, 0);
      restarts[place++].second += count;
    });
    solution_error.add(finding.relative_error);
    best_restart_error.add(finding.best_restart_error);
    restart_error.add(finding.mean_restart_error);
    iterations.add(finding.mean_iterations);
    restart_seconds.add(finding.restart_seconds);
    zeros_w.add(finding.zeros_w);
    zeros_h.add(finding.zeros_h);
  });
  std::ranges::sort(all_distances);
  if (!all_distances.empty())
    distances = {quantile_of(all_distances, 0.1), quantile_of(all_distances, 0.5),
                 quantile_of(all_distances, 0.9)};
}

std::optional<Share> CellTotals::share_of(std::string_view name) const {
  const std::optional<Uniqueness> verdict = value_named<Uniqueness>(name);
  const std::optional<Index> count =
      verdict ? verdicts.of(*verdict) : (name == "recovered" ? recovered : pass_local_test);
  return count ? std::optional(Share(*count, std::ssize(is_not_unique))) : std::nullopt;
}

}  // namespace snmf
