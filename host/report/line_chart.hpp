// Several named lines on one chart.
#pragma once

#include <cmath>

#include "host/report/svg.hpp"

namespace snmf {

struct Series {
  struct Point {
    double x;
    double y;
    /// The ends of a whisker, if it has one.
    double low = NAN;
    double high = NAN;
    /// See draw_mark.
    bool is_doubtful = false;
  };
  std::string label;
  /// One whose y is not finite is left out.
  std::vector<Point> points;
};

enum class Joining { kDotsAndLines, kSteps };

/// A dot, or a ring for a value that the solver may have decided.
void draw_mark(Svg& svg, Svg::Point at, const char* colour, bool is_doubtful);

/// Of more than a dozen series it draws an evenly spread dozen, and says so.
std::string line_chart(const std::string& title, const std::string& conditions, Chart::Axis x, Chart::Axis y,
                       std::vector<Series> series, Joining joining = Joining::kDotsAndLines);

/// Around all the finite values of these series, whiskers included.
Chart::Axis axis_for(std::string label, const std::vector<Series>& series, bool is_x);

}  // namespace snmf
