#include "host/report/transitions.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "host/report/cell_totals.hpp"

namespace snmf {
namespace {

/// The nearest sequence that never rises, by pooling neighbours that do.
std::vector<double> never_rising(const std::vector<double>& shares) {
  std::vector<Mean> pools;
  for (const double share : shares) {
    pools.push_back({share, 1});
    for (; pools.size() > 1 && pools.back().value() > pools.end()[-2].value(); pools.pop_back())
      pools.end()[-2].sum += pools.back().sum, pools.end()[-2].count += pools.back().count;
  }
  std::vector<double> fitted;
  for (const Mean& pool : pools) fitted.insert(fitted.end(), pool.count, pool.value());
  return fitted;
}

/// Infinite, with its sign, if the shares stay on one side. If they stay at one half for a while, its middle.
double crossing_of(std::span<const double> values, const std::vector<double>& shares) {
  const std::vector<double> fitted = never_rising(shares);
  const auto above =
      static_cast<std::size_t>(std::ranges::count_if(fitted, [](double share) { return share > 0.5; }));
  const auto level = static_cast<std::size_t>(std::ranges::count(fitted, 0.5));
  if (level > 0) return (values[above] + values[above + level - 1]) / 2;
  if (above == 0 || above == fitted.size()) return above == 0 ? -HUGE_VAL : HUGE_VAL;
  return std::lerp(values[above - 1], values[above],
                   (fitted[above - 1] - 0.5) / (fitted[above - 1] - fitted[above]));
}

}  // namespace

// An instance has the same random numbers in every cell, so it is drawn with its verdicts in all of them.
// Many have the same pattern of verdicts, and a draw only needs each pattern's count.
Transition transition_of(std::span<const double> values,
                         std::span<const std::vector<bool>* const> is_not_unique) {
  constexpr int kDraws = 1000;
  const Index instances = std::ssize(*is_not_unique.front());
  std::map<std::vector<bool>, Index> patterns;
  std::vector<bool> verdicts(values.size());
  for (Index instance = 0; instance < instances; ++instance) {
    for (std::size_t i = 0; i < values.size(); ++i) verdicts[i] = (*is_not_unique[i])[instance];
    ++patterns[verdicts];
  }
  const auto crossing_with = [&](auto count_for) {
    std::vector<double> shares(values.size());
    for (const auto& [pattern, count] : patterns) {
      const auto weight = static_cast<double>(count_for(count));
      for (std::size_t i = 0; i < shares.size(); ++i) shares[i] += pattern[i] ? weight : 0;
    }
    for (double& share : shares) share /= static_cast<double>(instances);
    return crossing_of(values, shares);
  };
  const double midpoint = crossing_with(std::identity{});
  if (!std::isfinite(midpoint)) return {NAN, NAN, NAN};

  std::mt19937_64 random(1);
  std::vector<double> drawn(kDraws);
  for (double& crossing : drawn) {
    Index undrawn = instances;
    Index unseen = instances;
    crossing = crossing_with([&](Index count) {
      const Index times = std::binomial_distribution<Index>(
          undrawn, static_cast<double>(count) / static_cast<double>(unseen))(random);
      undrawn -= times, unseen -= count;
      return times;
    });
  }
  std::ranges::sort(drawn);
  const auto end_at = [&](int place) {
    return std::isfinite(drawn[place]) && instances > 1 ? drawn[place] : NAN;
  };
  return {midpoint, end_at(kDraws / 40 - 1), end_at(kDraws - kDraws / 40)};
}

}  // namespace snmf
