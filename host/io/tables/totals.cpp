#include "host/io/tables/totals.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/io/tables/cell.hpp"

namespace snmf {
namespace {

constexpr double kLeastChance = 0.01;
/// A total may have a mean, a deviation and the like below it.
constexpr Index kMostSummaries = 4;

bool names_a_summary(const std::string& name) {
  return name == "All" ||
         is_one_of(name, {"total", "totals", "total:", "sum", "grand total", "mean", "average"});
}

bool mentions_a_total(const std::string& name) {
  return name.find("otal") != std::string::npos || name.find("OTAL") != std::string::npos;
}

/// The worth of the last digit that any of them shows.
double rounding_unit(const std::vector<double>& values) {
  double unit = 1;
  for (const double value : values) {
    while (unit > 1e-12 && std::abs(value / unit - std::round(value / unit)) > 1e-4) unit /= 10;
  }
  return unit;
}

}  // namespace

void TotalFinder::Sums::add(const std::vector<double>& values) {
  at.resize(values.size());
  ++rows;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) continue;
    Sum& each = at[i];
    each = {each.sum + values[i], each.count + 1, std::min(each.least, values[i]),
            std::max(each.most, values[i]), each.count == 0 ? values[i] : each.first};
  }
}

double TotalFinder::Sums::chance_of(const std::vector<double>& values, bool are_means) const {
  // A spreadsheet saves what it shows, so a total and its terms are each rounded.
  const double roundings = are_means ? 1 : std::sqrt(static_cast<double>(rows + 1));
  double unit = 0;
  // Two rows add up to a third in many a small example.
  double chance = rows > 2 ? 0.2 : 1;
  Index hits = 0;
  Index misses = 0;
  std::set<std::pair<double, double>> proportions;
  for (std::size_t i = 0; i < at.size() && 10 * misses <= std::ssize(at); ++i) {
    const double expected = are_means ? at[i].sum / at[i].count : at[i].sum;
    const double scope = std::min(std::abs(expected), are_means ? at[i].most - at[i].least : HUGE_VAL);
    if (std::isnan(values[i]) || at[i].count == 0 || (scope == 0 && values[i] == expected)) continue;
    const double error = std::abs(values[i] - expected);
    const bool is_near = error <= 0.1 * scope;
    if (is_near && unit == 0) unit = rounding_unit(values);
    if (!is_near || error > roundings * unit + 1e-5 * scope || (unit == 1 && error > 0.02 * scope)) {
      ++misses;
      continue;
    }
    ++hits;
    // In multiples of 1, 2, 3, every third entry is a sum by the same single piece of luck.
    constexpr Index kFewTerms = 4;
    const auto share = [&](double term) { return std::round(50 * term / expected); };
    if (rows > kFewTerms || proportions.emplace(share(at[i].first), share(at[i].most)).second)
      chance *= std::max(0.06, unit / (unit + scope));
  }
  return hits > 0 && 9 * misses <= hits ? chance : HUGE_VAL;
}

void TotalFinder::add(Index number, const std::string* name, const std::vector<double>& values) {
  Row row{{number, name != nullptr ? *name : "", ""}, {}, all_.rows};
  const bool is_marked = mentions_a_total(row.total.name) || (name != nullptr && name->empty());
  const double least_chance = is_marked ? 1 : kLeastChance;
  if (all_.rows > 1 && all_.chance_of(values, false) < least_chance) {
    row.total.reason = "is the sum of those before it";
  } else if (all_.rows > 2 && all_.chance_of(values, true) < least_chance) {
    row.total.reason = "is the mean of those before it";
  } else if (all_.rows > 0 && names_a_summary(row.total.name)) {
    row.total.reason = "is named like a total";
  }
  if (mentions_a_total(row.total.name)) {
    const bool is_subtotal = std::exchange(since_subtotal_, {}).chance_of(values, false) < 1;
    if (is_subtotal) return subtotals_.push_back({number, row.total.name, "is the sum of those before it"});
  } else {
    since_subtotal_.add(values);
  }
  if (all_.rows == 0) first_ = {row.total, values};
  all_.add(values);
  if (std::ssize(last_) == kMostSummaries) last_.erase(last_.begin());
  last_.push_back(std::move(row));
}

std::vector<Total> TotalFinder::totals() const {
  std::vector<Total> found = subtotals_;
  // In a small table of exact mixtures, any row may be the sum of two others.
  const auto summary = std::ranges::find_if(last_, [&](const Row& row) {
    const Index later = all_.rows - 1 - row.follows;
    return !row.total.reason.empty() &&
           (later == 0 || row.follows > 2 * later + 1 ||
            (names_a_summary(row.total.name) && row.total.reason.ends_with("it")));
  });
  for (auto row = summary; row != last_.end(); ++row) {
    found.push_back(row->total);
    if (row->total.reason.empty()) found.back().reason = "follows a total";
  }
  Sums after_first = all_;
  for (std::size_t i = 0; i < after_first.at.size(); ++i) {
    after_first.at[i].sum -= std::isnan(first_.values[i]) ? 0 : first_.values[i];
    after_first.at[i].first = after_first.at[i].least;
  }
  const bool is_marked = mentions_a_total(first_.total.name);
  if (all_.rows > (is_marked ? 2 : 3) &&
      after_first.chance_of(first_.values, false) < (is_marked ? 1 : kLeastChance))
    found.push_back({first_.total.number, first_.total.name, "is the sum of those after it"});
  std::ranges::sort(found, {}, &Total::number);
  return found;
}

}  // namespace snmf
