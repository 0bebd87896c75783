#include "host/io/tables/totals.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/io/tables/cell.hpp"
#include "host/io/tables/odd_edge.hpp"

namespace snmf {
namespace {

constexpr double kLeastChance = 0.01;
/// A total may have a mean, a deviation and the like beside it.
constexpr Index kMostSummaries = 5;
constexpr const char* kSumOfEarlier = "is the sum of those before it";

/// A column named "count" or "max" is usually data, but a row so named is not. HTSeq starts its own with
/// "__".
bool names_a_summary(const std::string& name, bool is_row) {
  return name == "All" ||
         is_one_of(name, {"total", "totals", "total:", "sum", "grand total", "mean", "average"}) ||
         (is_row && (name.starts_with("__") || name == "Min" || name == "Max" ||
                     is_one_of(name, {"median", "minimum", "maximum", "stdev", "std", "count"})));
}

/// These are also people, places or genes.
bool may_name_a_summary(const std::string& name) {
  return is_one_of(name, {"n", "sd", "se", "min", "max", "median", "count"});
}

bool mentions_a_total(const std::string& name) {
  return name.find("otal") != std::string::npos || name.find("OTAL") != std::string::npos;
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
  // In small tables, two rows often add up to a third by chance.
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
    // Rows in the same proportions, such as 1 : 2 : 3, add up in every column by one coincidence, so count it
    // once.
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
    row.total.reason = kSumOfEarlier;
  } else if (all_.rows > 2 && all_.chance_of(values, true) < least_chance) {
    row.total.reason = "is the mean of those before it";
  } else if (headed_.heads.size() > 1 && headed_.totals.chance_of(values, false) < least_chance) {
    row.total.reason = "is the sum of the subtotals";
  } else if (all_.rows > 0 && names_a_summary(row.total.name, are_rows_)) {
    row.total.reason = "is named like a summary";
  }
  if (std::ssize(last_) == kMostSummaries) last_.erase(last_.begin());
  last_.push_back(row);
  if (mentions_a_total(row.total.name)) {
    const bool is_subtotal = std::exchange(since_subtotal_, {}).chance_of(values, false) < 1;
    if (is_subtotal) return subtotals_.push_back({number, row.total.name, kSumOfEarlier});
  } else {
    since_subtotal_.add(values);
  }
  row.values = values;
  headed_.add(row);
  all_.rows == 0 ? static_cast<void>(first_ = std::move(row)) : after_first_.add(values);
  all_.add(values);
}

void TotalFinder::HeadedGroups::add(const Row& row) {
  ++rows_left;
  if (open.values.empty()) {
    if (std::ranges::any_of(row.values, [](double value) { return std::abs(value) > 0; })) open = row;
    return;
  }
  members.add(row.values);
  const double its_chance = members.chance_of(open.values, false);
  if (its_chance > 1) return;
  // A group of one is only a row that repeats.
  if (members.rows > 1) chance *= its_chance;
  heads.push_back({open.total.number, open.total.name, "is the sum of those after it"});
  totals.add(open.values);
  open = {}, members = {}, rows_left = 0;
}

std::vector<Total> TotalFinder::summaries_at_the_end() const {
  // In a small table of exact mixtures, any row may be the sum of two others.
  auto first = std::ranges::find_if(last_, [&](const Row& row) {
    const Index later = &last_.back() - &row;
    const bool is_named = names_a_summary(row.total.name, are_rows_);
    const bool is_checked = !row.total.reason.empty() && row.total.reason != "is named like a summary";
    const bool is_subtotal =
        subtotals_.size() > 1 && std::ranges::count(subtotals_, row.total.number, &Total::number) > 0;
    return !row.total.reason.empty() && !is_subtotal &&
           (later == 0 || (is_checked && (is_named || row.follows > 2 * later + 1)) ||
            (is_named && may_name_a_summary(last_.back().total.name)));
  });
  while (first != last_.end() && first != last_.begin() && first->follows > 2 &&
         (names_a_summary((first - 1)->total.name, are_rows_) ||
          (are_rows_ && may_name_a_summary((first - 1)->total.name))))
    --first;
  std::vector<Total> found;
  for (; first != last_.end(); ++first) {
    found.push_back(first->total);
    if (first->total.reason.empty()) found.back().reason = "stands beside a summary";
  }
  return found;
}

std::vector<Total> TotalFinder::totals() const {
  std::vector<Total> found = summaries_at_the_end();
  found.insert(found.end(), subtotals_.begin(), subtotals_.end());
  const bool is_marked = mentions_a_total(first_.total.name);
  const bool are_groups_whole = headed_.rows_left <= std::ssize(found);
  if (are_groups_whole && all_.rows > (is_marked ? 2 : 3) && headed_.chance < (is_marked ? 1 : kLeastChance))
    found.insert(found.end(), headed_.heads.begin(), headed_.heads.end());
  if (after_first_.rows > 2 && after_first_.chance_of(first_.values, true) < kLeastChance)
    found.push_back({first_.total.number, first_.total.name, "is the mean of those after it"});
  std::ranges::stable_sort(found, {}, &Total::number);
  found.erase(std::unique(found.begin(), found.end(),
                          [](const Total& a, const Total& b) { return a.number == b.number; }),
              found.end());
  return found;
}

}  // namespace snmf
