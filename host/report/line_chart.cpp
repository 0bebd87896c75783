#include "host/report/line_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace snmf {

Chart::Axis axis_for(std::string label, const std::vector<Series>& series, bool is_x) {
  double least = HUGE_VAL;
  double most = 0;
  bool are_whole = is_x;
  for (const Series& each : series) {
    for (const Series::Point& point : each.points) {
      are_whole = are_whole && point.x == std::round(point.x);
      for (const double value :
           is_x ? std::array{point.x, point.x, point.x} : std::array{point.y, point.low, point.high}) {
        if (std::isfinite(value)) least = std::min(least, value), most = std::max(most, value);
      }
    }
  }
  Chart::Axis axis = Chart::Axis::around(label, std::min(least, most), most);
  axis.counts = are_whole && least > 0;
  // Values that double from one to the next are easier to read that way.
  return is_x && least > 0 && most >= 12 * least
             ? Chart::Axis{std::move(label), least / 1.3, most * 1.3, true}
             : axis;
}

void draw_mark(Svg& svg, Svg::Point at, const char* colour, bool is_doubtful) {
  svg.dot(at, is_doubtful ? 5.5 : 2.8, colour);
  if (is_doubtful) svg.dot(at, 3.8, "#fff");
}

std::string line_chart(const std::string& title, const std::string& conditions, Chart::Axis x, Chart::Axis y,
                       std::vector<Series> series, Joining joining) {
  // Okabe and Ito's, and then darker ones.
  constexpr std::array kColours{kBlue,     kVermilion, "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
                                "#000000", "#999999",  "#003f63", "#7a3600", "#005740", "#7d3f61"};
  const std::size_t left_out = series.size() - std::min(series.size(), kColours.size());
  // The first dozen of a grid's lines would all have its first key's lowest values.
  for (std::size_t i = 0; left_out > 0 && i < kColours.size(); ++i)
    std::swap(series[i], series[i * series.size() / kColours.size()]);
  series.resize(series.size() - left_out);
  std::size_t longest = left_out > 0 ? 28 : 0;
  for (const Series& each : series) longest = std::max(longest, each.label.size());
  Chart chart(title, conditions, std::move(x), std::move(y),
              longest == 0 ? 0 : 40 + 6.4 * static_cast<double>(longest));
  for (std::size_t i = 0; i < series.size(); ++i) {
    const char* const colour = kColours.at(i);
    std::vector<Series::Point>& points = series[i].points;
    std::erase_if(points, [](const Series::Point& point) { return !std::isfinite(point.y); });
    std::ranges::stable_sort(points, {}, &Series::Point::x);
    std::vector<Svg::Point> path;
    for (const Series::Point& point : points) {
      const Svg::Point at = chart.at(point.x, point.y);
      if (joining == Joining::kSteps && !path.empty()) path.push_back({at.x, path.back().y});
      path.push_back(at);
      if (std::isfinite(point.low + point.high))
        chart.svg.line(chart.at(point.x, point.low), chart.at(point.x, point.high), colour, 0.7);
    }
    chart.svg.polyline(path, colour, 1.8);
    for (std::size_t place = 0; joining == Joining::kDotsAndLines && place < points.size(); ++place)
      draw_mark(chart.svg, path[place], colour, points[place].is_doubtful);
    if (!series[i].label.empty()) chart.explain_beside(colour, series[i].label);
  }
  if (left_out > 0) chart.explain_beside("#fff", fmt::format("{} more are in the tables", left_out));
  return chart.svg.file();
}

}  // namespace snmf
