#include "host/report/scatter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/report/svg.hpp"

namespace snmf {
namespace {

void draw_means(Chart& chart, double threshold, const std::vector<kernels::AcceptedDraw>& points) {
  constexpr int kBins = 10;
  constexpr int kFewest = 5;
  std::array<std::pair<double, int>, kBins> bins{};
  for (const auto& point : points) {
    auto& [sum, count] = bins.at(std::min(kBins - 1, static_cast<int>(kBins * point.delta / threshold)));
    sum += point.rho;
    ++count;
  }
  std::optional<Svg::Point> last;
  for (int i = 0; i < kBins; ++i) {
    const auto [sum, count] = bins.at(i);
    if (count < kFewest) continue;
    const Svg::Point mean = chart.at((i + 0.5) / kBins * threshold, sum / count);
    if (last) chart.svg.line(*last, mean, kVermilion, 2);
    chart.svg.dot(mean, 3.5, kVermilion);
    last = mean;
  }
  chart.explain(kVermilion, "mean of ρ");
}

}  // namespace

std::string figure_two_svg(const SimulationResult& result, Index rank, double threshold) {
  double most_rho = 1e-6;
  for (const auto& point : result.points) most_rho = std::max(most_rho, 1.03 * point.rho);
  const bool is_cut = result.below_threshold > std::ssize(result.points);
  Chart chart(
      fmt::format("Figure 2 of Theis, Stadlthanner and Tanaka, at rank {}", rank),
      fmt::format("{} of {} accepted draws have δ < {}{}", result.below_threshold, result.accepted, threshold,
                  is_cut ? fmt::format("; the first {} are shown", result.points.size()) : ""),
      {"δ: how far the two solutions are from one sparseness", 0, threshold},
      {"ρ: how far H is from degenerate", 0, most_rho});
  for (const auto& point : result.points) chart.svg.dot(chart.at(point.delta, point.rho), 1.6, kBlue, 0.45);
  draw_means(chart, threshold, result.points);
  return chart.svg.file();
}

}  // namespace snmf
