#include "host/results/component_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/core/names.hpp"
#include "host/io/csv.hpp"

namespace snmf {
namespace {

std::string number_or_empty(double value) { return std::isnan(value) ? "" : fmt::format("{}", value); }

std::string degrees_text(double degrees) {
  return degrees >= 1 ? fmt::format("{:.1f}°", degrees)
                      : fmt::format("{:.2g}°", degrees < 1e-3 ? 0 : degrees);
}

template <class F>
bool has_vector(const Verdict& verdict, F is_wanted) {
  return std::ranges::any_of(verdict.by_component, [&](const ComponentVerdict& component) {
    return is_wanted(component.w) || is_wanted(component.h);
  });
}

/// Only those that the table has.
std::vector<std::string> meanings_of_answers(const Verdict& verdict) {
  const std::string turn = verdict.threshold_degrees > 0
                               ? "turns it by more than " + degrees_text(verdict.threshold_degrees)
                               : "lacks it";
  const std::array meanings{"no fit was found that is as good and " + turn +
                                ", and it is proved for this WH under these constraints",
                            "a fit was found that is as good and " + turn,
                            "no fit was found that is as good and " + turn + ", but one may exist"};
  std::vector<std::string> notes;
  for (const Identity identity : {Identity::kMoves, Identity::kOpen, Identity::kIdentified}) {
    if (has_vector(verdict, [&](const VectorVerdict& vector) { return vector.identity == identity; }))
      notes.push_back(fmt::format("{}: {}.", name_of(identity), meanings.at(static_cast<int>(identity))));
  }
  return notes;
}

std::string meaning_of_angles(const Verdict& verdict) {
  if (verdict.rejects_sparseness())
    return "This concerns only fits of that sparseness. They do not show how far off the sources are, so no "
           "angle is given.";
  if (!has_vector(verdict, [](const VectorVerdict& vector) { return !std::isnan(vector.degrees); }))
    return "How far the vectors can turn was not measured.";
  const std::string among =
      verdict.noise_loss_share
          ? fmt::format(" within the noise, which allows {:.2g}% more loss", 100 * *verdict.noise_loss_share)
          : " in a rival or with the same product";
  return fmt::format("An angle is the widest turn that was seen{}; a vector may turn further.", among);
}

}  // namespace

std::string components_csv(const std::vector<ComponentVerdict>& components) {
  std::string text = fmt::format(
      "component,share,w,h,w_degrees,h_degrees{},found_again\n",
      components.front().bootstrap ? ",bootstrap_share,bootstrap_degrees,bootstrap_degrees_95" : "");
  for (std::size_t k = 0; k < components.size(); ++k) {
    const auto& [share, w, h, bootstrap, found_again] = components[k];
    text += fmt::format("{},{},{},{},{},{}", k, share, name_of(w.identity), name_of(h.identity),
                        number_or_empty(w.degrees), number_or_empty(h.degrees));
    if (bootstrap)
      text += fmt::format(",{},{},{}", bootstrap->share, bootstrap->degrees, bootstrap->degrees_95);
    text += fmt::format(",{}\n", number_or_empty(found_again.value_or(NAN)));
  }
  return text;
}

std::vector<ComponentVerdict> read_components(const std::filesystem::path& file) {
  std::vector<ComponentVerdict> components;
  if (!std::filesystem::is_regular_file(file)) return components;
  read_csv(file, [&](const CsvRow& row) {
    if (!row.contains("w") || !row.contains("h")) return false;
    const auto vector_in = [&](const std::string& side) {
      return VectorVerdict{value_named<Identity>(row.at(side)).value_or(Identity::kOpen),
                           number_in(row, side + "_degrees")};
    };
    ComponentVerdict component{number_in(row, "share"), vector_in("w"), vector_in("h")};
    if (row.contains("bootstrap_share")) {
      component.bootstrap = {number_in(row, "bootstrap_share"), number_in(row, "bootstrap_degrees"),
                             number_in(row, "bootstrap_degrees_95")};
    }
    if (const double found = number_in(row, "found_again"); !std::isnan(found)) component.found_again = found;
    components.push_back(component);
    return true;
  });
  return components;
}

std::vector<Index> in_table_order(const std::vector<ComponentVerdict>& components) {
  std::vector<Index> order(components.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index k) {
    return std::pair(components[k].found_again.value_or(0), std::fmax(0, components[k].share));
  });
  return order;
}

std::string describe(const VectorVerdict& vector) {
  const std::string answer = name_of(vector.identity);
  return std::isnan(vector.degrees) ? answer : answer + ", " + degrees_text(vector.degrees);
}

ComponentTable component_table(const Verdict& verdict, std::size_t most_rows) {
  const std::vector<ComponentVerdict>& components = verdict.by_component;
  const bool has_restarts = components.front().found_again.has_value();
  const bool has_draws = components.front().bootstrap.has_value();
  ComponentTable table{{"component"}, {}, meanings_of_answers(verdict)};
  if (has_restarts) table.header.emplace_back("found again");
  table.header.insert(table.header.end(), {"share", "column of W", "row of H"});
  if (has_draws) table.header.emplace_back("bootstrap");

  std::vector<Index> order = in_table_order(components);
  order.resize(std::min(order.size(), most_rows));
  for (const Index k : order) {
    const ComponentVerdict& own = components[k];
    std::vector<std::string>& row = table.rows.emplace_back(1, std::to_string(k));
    if (has_restarts) row.push_back(fmt::format("{:.0f}%", 100 * own.found_again.value_or(0)));
    row.insert(row.end(), {fmt::format("{:.1f}%", 100 * own.share), describe(own.w), describe(own.h)});
    if (has_draws) row.push_back(degrees_text(own.bootstrap.value_or(BootstrapOutcome{}).degrees_95));
  }

  if (order.size() < components.size())
    table.notes.insert(table.notes.begin(),
                       fmt::format("The other {} are in components.csv.", components.size() - order.size()));
  table.notes.push_back(meaning_of_angles(verdict));
  if (has_restarts) {
    table.notes.emplace_back(
        "Found again is the share of the other restarts, good or bad, that have both vectors. They can all "
        "miss a "
        "fit that moves one.");
  }
  if (has_draws) {
    table.notes.emplace_back(
        "The bootstrap's angle is how far other samples alone turn the column of W, in 95% of the draws. It "
        "is no "
        "bound on its error.");
  }
  if (verdict.sparseness && verdict.sparseness->fits_data) {
    table.notes.emplace_back(
        "All this holds only if the sources have the imposed sparseness. If that is a guess, the vectors "
        "may be "
        "much further off: fit without it.");
  }
  return table;
}

}  // namespace snmf
