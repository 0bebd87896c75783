#include "host/report/sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "host/core/method.hpp"
#include "host/io/csv.hpp"
#include "host/report/svg.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

struct Quantity {
  std::string column;
  std::string label;
};

/// Calls f(row, value) for each row that has a value to draw.
template <class F>
void for_each_value(const fs::path& table, const std::string& column, F f) {
  if (!fs::is_regular_file(table)) return;
  read_csv(table, [&](const CsvRow& row) {
    if (const double value = number_in(row, column); value >= 0 && value < 1e300) f(row, value);
    return true;
  });
}

std::optional<std::string> convergence(const OutputFolder& folder, const Quantity& quantity) {
  std::vector<double> iterations;
  std::vector<double> values;
  for_each_value(folder.own("convergence.csv"), quantity.column, [&](const CsvRow& row, double value) {
    const double iteration = number_in(row, "iteration");
    if (iteration >= 1 && iteration < 1e300) iterations.push_back(iteration), values.push_back(value);
  });
  if (values.size() < 2) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(values);
  const auto [first, last] = std::ranges::minmax(iterations);
  Chart chart("Convergence", "The restart that ended lowest", {"iteration", first / 1.1, last * 1.1, true},
              Chart::Axis::around(quantity.label, least, most));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i > 0)
      chart.svg.line(chart.at(iterations[i - 1], values[i - 1]), chart.at(iterations[i], values[i]), kBlue,
                     2);
    chart.svg.dot(chart.at(iterations[i], values[i]), 2.5, kBlue);
  }
  return chart.svg.file();
}

/// A histogram, so that its size does not depend on the number of restarts.
std::optional<std::string> spread(const OutputFolder& folder, const Quantity& quantity) {
  constexpr int kBins = 50;
  double least = HUGE_VAL;
  double most = 0;
  double count = 0;
  for_each_value(folder.own("restarts.csv"), quantity.column, [&](const CsvRow&, double value) {
    least = std::min(least, value), most = std::max(most, value), ++count;
  });
  if (count < 2) return std::nullopt;
  const Chart::Axis axis = Chart::Axis::around(quantity.label, least, most);
  std::array<double, kBins> converged{};
  std::array<double, kBins> all{};
  for_each_value(folder.own("restarts.csv"), quantity.column, [&](const CsvRow& row, double value) {
    const int bin = std::clamp(static_cast<int>(axis.share_of(value) * kBins), 0, kBins - 1);
    ++all.at(bin);
    if (row.contains("status") && row.at("status") == "converged") ++converged.at(bin);
  });
  Chart chart("Where the restarts ended",
              fmt::format("{:.0f} restarts, from {:.6g} to {:.6g}", count, least, most), axis,
              {"restarts", 0, 1.05 * std::ranges::max(all), false, true});
  for (int bin = 0; bin < kBins; ++bin) {
    const double left = axis.value_at(static_cast<double>(bin) / kBins);
    const double right = axis.value_at(static_cast<double>(bin + 1) / kBins);
    chart.bar(left, right, 0, converged.at(bin), kBlue);
    chart.bar(left, right, converged.at(bin), all.at(bin), kVermilion);
  }
  chart.explain(kBlue, "converged");
  chart.explain(kVermilion, "stopped at max_iter");
  return chart.svg.file();
}

std::optional<std::string> by_component(const fs::path& table, const Quantity& quantity,
                                        std::string_view title, std::string_view subtitle, double top) {
  constexpr std::size_t kMostBars = 1000;
  std::vector<double> values;
  for_each_value(table, quantity.column, [&](const CsvRow&, double value) {
    if (values.size() < kMostBars) values.push_back(value);
  });
  if (values.empty()) return std::nullopt;
  Chart chart(title, subtitle, {"component", -0.6, static_cast<double>(values.size()) - 0.4, false, true},
              {quantity.label, 0, std::max(top, 1.03 * std::ranges::max(values))});
  for (std::size_t k = 0; k < values.size(); ++k)
    chart.bar(static_cast<double>(k) - 0.45, static_cast<double>(k) + 0.55, 0, values[k], kBlue);
  return chart.svg.file();
}

}  // namespace

std::map<std::string, std::string> draw_figures(const OutputFolder& folder, const Json& config) {
  const Loss loss = choice_in(config, "loss", Loss::kFrobenius);
  const Quantity fit = minimises_the_error(config) ? Quantity{"relative_error", "relative error"}
                                                   : Quantity{"loss", loss_traits(loss).label};
  std::map<std::string, std::string> figures;
  const auto add = [&](const char* name, std::optional<std::string> figure) {
    if (figure) figures[name] = std::move(*figure);
  };
  add("convergence.svg", convergence(folder, fit));
  add("restarts.svg", spread(folder, fit));
  add("stability.svg",
      by_component(folder.own("stability.csv"), {"stability", "mean cosine with its match"},
                   "Stability of the components", "At 1, every other restart found the same component", 1));
  add("variance.svg", by_component(folder.own("variance.csv"), {"share", "share of the variance"},
                                   "Variance of the principal components", "About the mean sample", 1e-3));
  return figures;
}

}  // namespace snmf
