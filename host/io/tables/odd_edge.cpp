#include "host/io/tables/odd_edge.hpp"

#include <fmt/ranges.h>

#include <array>
#include <functional>
#include <numeric>
#include <regex>
#include <span>

namespace snmf {
namespace {

/// More columns or rows than this add nothing to the comparison.
constexpr Index kMostCompared = 100;
/// std::regex recurses once for each character.
constexpr std::size_t kLongestName = 100;

Numbers known(Numbers numbers) {
  std::erase_if(numbers, [](double x) { return !std::isfinite(x); });
  return numbers;
}

bool is_whole(double x) { return x == std::floor(x); }

/// Statistics of one column or row that may tell labels from data.
struct Traits {
  double count = 0;
  double distinct = 0;
  double whole = 0;
  double nonzeros = 0;
  /// The mean logarithm of the non-zero magnitudes.
  double level = 0;
  double range = 0;
  double unit = 1;
  /// The probability that a random shuffle of these numbers is ascending.
  double chance_of_order = 1;
  bool rises = false;
  bool falls = false;
  /// Seldom changes direction, like a spectrum.
  bool is_smooth = false;
  /// Evenly spaced when sorted.
  bool is_even = false;
  bool is_count = false;
  bool is_years = false;
  /// Large and close together, as serial numbers are.
  bool is_serial = false;
  bool is_all_whole = false;
  bool is_all_distinct = false;
};

Traits traits_of(const Numbers& given) {
  const Numbers numbers = known(given);
  if (numbers.empty()) return {};
  Numbers sorted = numbers;
  std::ranges::sort(sorted);
  Traits its{.count = static_cast<double>(numbers.size()),
             .range = sorted.back() - sorted.front(),
             .unit = rounding_unit(numbers)};
  double ties = 0;
  double turns = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    ties = i > 0 && sorted[i] == sorted[i - 1] ? ties + 1 : 1;
    its.distinct += ties == 1 ? 1 : 0;
    its.chance_of_order *= ties / static_cast<double>(i + 1);
    its.whole += is_whole(sorted[i]) ? 1 : 0;
    if (sorted[i] != 0) its.level += std::log(std::abs(sorted[i])), ++its.nonzeros;
    turns += i > 1 && (numbers[i] - numbers[i - 1]) * (numbers[i - 1] - numbers[i - 2]) <= 0 ? 1 : 0;
  }
  its.level /= std::max(1.0, its.nonzeros);
  its.is_all_whole = its.whole == its.count;
  its.is_all_distinct = its.distinct == its.count;
  its.rises = its.distinct > 1 && numbers == sorted;
  its.falls = its.distinct > 1 && std::ranges::is_sorted(numbers, std::greater{});
  its.is_smooth = 3 * turns <= its.count - 2;
  const auto is_uneven = [&](double a, double b) {
    return std::abs((b - a) / (sorted[1] - sorted[0]) - 1) > 0.01;
  };
  its.is_even =
      its.count > 2 && its.is_all_distinct && std::ranges::adjacent_find(sorted, is_uneven) == sorted.end();
  its.is_count = its.count > 1 && counts_up(numbers);
  its.is_years = are_years(numbers);
  its.is_serial = sorted.front() >= std::max(1000.0, its.range) && its.is_all_distinct;
  return its;
}

template <class F>
double mean_over(const std::vector<Traits>& rest, F f) {
  return std::transform_reduce(
             rest.begin(), rest.end(), 0.0, std::plus{},
             [&](const Traits& each) { return static_cast<double>(std::invoke(f, each)); }) /
         static_cast<double>(rest.size());
}

/// The probability of a level this far outside the others' range, given their spread, by a tail like
/// Student's t. The first row of a table sorted by size is the largest, but not by far.
double chance_of_scale(const Traits& edge, std::vector<Traits> rest) {
  std::erase_if(rest, [](const Traits& each) { return each.nonzeros == 0; });
  if (rest.empty() || edge.nonzeros == 0) return 1;
  const auto [least, most] = std::ranges::minmax(rest, {}, &Traits::level);
  const double beyond = std::max({0.0, edge.level - most.level, least.level - edge.level});
  const double mean = mean_over(rest, &Traits::level);
  constexpr double kLeastVariance = 0.15;
  const double variance =
      mean_over(rest, [&](const Traits& each) { return std::pow(each.level - mean, 2); }) + kLeastVariance +
      0.5 / edge.nonzeros;
  const double freedom = std::min(8.0, static_cast<double>(rest.size()) + 3);
  // With only one or two others, a different scale is normal. It counts only for distinct values (IDs) or
  // years.
  if (rest.size() < 3 && !(edge.is_all_distinct || edge.is_years)) return 1;
  const double by_spread = std::pow(1 + beyond * beyond / variance / freedom, -freedom / 2);
  // However wide their spread, one quantity is seldom a hundred times the next.
  const double by_ratio =
      edge.is_all_distinct && edge.count > 2 && edge.level > most.level ? 10 * std::exp(-2 * beyond) : 1;
  return std::min(by_spread, by_ratio);
}

/// The probability that data would look like `edge`: a product of rough probabilities, one for each trait. No
/// trait counts as rarer than it is among `rest`.
double chance_of(const Traits& edge, const std::vector<Traits>& rest, EdgePosition place) {
  double chance = 1;
  const auto weigh = [&](bool Traits::*trait, double by_luck) {
    if (edge.*trait) chance *= std::clamp(by_luck, mean_over(rest, trait), 1.0);
  };
  const bool is_likely_data = place == EdgePosition::kUnusualForLabels;
  const double by_order = std::max(
      edge.chance_of_order, is_likely_data && !edge.is_all_whole ? mean_over(rest, &Traits::is_smooth) : 0);
  // Fractional labels, such as wavelengths, never repeat, but sorted measurements do.
  if (!edge.is_all_whole && !edge.is_all_distinct) return 1;
  weigh(&Traits::rises, by_order);
  // Labels seldom fall, but data that is sorted often does.
  weigh(&Traits::falls, 10 * by_order);
  constexpr double kFewValues = 20;
  weigh(&Traits::is_even,
        std::pow(edge.is_all_whole && edge.range < kFewValues ? 0.15 : 0.03, edge.count - 2));
  if (!edge.is_all_whole) {
    // Doses and times are rounder than measurements. But all in all, fractions are likelier to be measured.
    const bool is_round =
        edge.rises && std::ranges::all_of(rest, [&](const Traits& each) { return each.unit < edge.unit; });
    return chance * (is_round ? 0.1 : 1) *
           (edge.is_even ? chance_of_scale(edge, rest) : (place < EdgePosition::kFirst ? 10 : 1));
  }

  if (mean_over(rest, &Traits::is_even) < 0.5) weigh(&Traits::is_count, 0.03);
  weigh(&Traits::is_years, std::pow(0.05, edge.count));
  weigh(&Traits::is_serial, std::pow(0.4, edge.count));
  weigh(&Traits::is_all_distinct,
        std::exp(-mean_over(rest, [](const Traits& each) { return each.count - each.distinct; })));
  // Whole numbers with some repeats, such as ages, are data as a rule. With very many, they are classes.
  constexpr double kMostClasses = 10;
  if (edge.is_all_distinct ||
      (edge.distinct > 1 && edge.distinct <= std::min(kMostClasses, edge.count / 3))) {
    const double whole_share = mean_over(rest, &Traits::whole) / mean_over(rest, &Traits::count);
    weigh(&Traits::is_all_whole, std::pow(std::max(is_likely_data ? 0.4 : 0.15, whole_share), edge.count));
  }
  return chance * chance_of_scale(edge, rest);
}

}  // namespace

bool is_odd(const Numbers& edge, const std::vector<Numbers>& rest, EdgePosition place) {
  // One threshold for each Place. These and the probabilities above are tuned on the errors that
  // bench/inputs/tables.py counts.
  constexpr std::array kLeastChances{0.2, 0.05, 3e-3, 5e-4};
  std::vector<Traits> others(rest.size());
  std::ranges::transform(rest, others.begin(), traits_of);
  std::erase_if(others, [](const Traits& each) { return each.count == 0; });
  const Traits traits = traits_of(edge);
  return traits.count > 0 && !others.empty() &&
         chance_of(traits, others, place) < kLeastChances.at(static_cast<std::size_t>(place));
}

bool is_odd_column(const TableSample& sample, Index column, const std::vector<Index>& rest,
                   EdgePosition place, Index first_record) {
  std::vector<Numbers> others;
  for (Index i = 0; i < std::ssize(rest); i += 1 + std::ssize(rest) / kMostCompared)
    others.push_back(sample.down(rest[i], first_record));
  return is_odd(sample.down(column, first_record), others, place);
}

bool is_odd_row(const TableSample& sample, const Numbers& row, const std::vector<Index>& columns,
                EdgePosition place, Index first_record, Index end_record) {
  std::vector<Numbers> others;
  for (Index i = first_record; i < end_record; i += 1 + (end_record - first_record) / kMostCompared)
    others.push_back(sample.across(sample.records[i], columns));
  return is_odd(row, others, place);
}

bool are_whole(const Numbers& numbers) { return std::ranges::all_of(known(numbers), is_whole); }

double rounding_unit(const Numbers& numbers) {
  double unit = 1;
  for (const double value : numbers) {
    while (unit > 1e-12 && std::abs(value / unit - std::round(value / unit)) > 1e-4) unit /= 10;
  }
  return unit;
}

bool are_years(const Numbers& numbers) {
  const Numbers years = known(numbers);
  return !years.empty() &&
         std::ranges::all_of(years, [](double x) { return is_whole(x) && x >= 1800 && x <= 2100; });
}

bool counts_up(const Numbers& numbers) {
  const Numbers counts = known(numbers);
  return !counts.empty() && (counts[0] == 0 || counts[0] == 1) &&
         std::ranges::adjacent_find(counts, [](double a, double b) { return b != a + 1; }) == counts.end();
}

bool is_in_order(const Numbers& numbers) {
  const Traits traits = traits_of(numbers);
  return traits.rises || traits.falls;
}

bool names_labels(const std::string& name) {
  static const std::regex id(R"(.*([_ .][Ii][Dd]|[a-z]I[Dd]))");
  return (name.size() <= kLongestName && std::regex_match(name, id)) ||
         is_one_of(name, {"id", "index", "row", "label", "class", "name", "description", "gene", "symbol",
                          "feature", "sample", "country", "year", "date", "length", "user", "item"});
}

bool names_an_axis(const std::string& name) {
  static const std::regex axis(
      "(row |average )?(wave[ _]?(length|number)s?|(raman|chemical)[ _.]?shift|nm|cm\\^?-1|ppm|2[ _]?theta|"
      "time(stamp)?|retention[ _.]?time|(m[/.]?z|rt)(med|min|max)?)"
      R"(( ?[(\[].*|[ _./]+(nm|um|cm\^?-1|ppm|[fpnum]?s|sec|seconds|min|minutes|h|hr|hours|days)\.?)?)",
      std::regex::icase);
  return name.size() <= kLongestName && std::regex_match(name, axis);
}

std::string first_few(const Numbers& numbers) {
  const Numbers all = known(numbers);
  return fmt::format("{}{}", fmt::join(std::span(all).first(std::min<std::size_t>(4, all.size())), ", "),
                     all.size() > 4 ? ", ..." : "");
}

}  // namespace snmf
