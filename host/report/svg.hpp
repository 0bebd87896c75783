// SVG shapes, and a chart with two labelled axes. Coordinates are pixels from the top left.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace snmf {

class Svg {
 public:
  struct Point {
    double x;
    double y;
  };
  struct Font {
    double size = 13;
    /// "start", "middle" or "end".
    const char* anchor = "middle";
    const char* colour = "#222";
    bool is_bold = false;
    bool runs_upward = false;
  };

  Svg(double width, double height, std::string_view title);

  void rectangle(Point corner, double width, double height, std::string_view fill);
  void line(Point from, Point to, std::string_view colour, double width = 1);
  void polyline(const std::vector<Point>& points, std::string_view colour, double width);
  void polygon(const std::vector<Point>& points, std::string_view fill);
  void dot(Point centre, double radius, std::string_view fill, double opacity = 1);
  /// Centred in a square.
  void picture(Point corner, double side, std::string_view png);
  /// `at` is on the baseline. The words are escaped.
  void text(Point at, std::string_view words, const Font& font);

  /// At the top left.
  void heading(std::string_view title, const std::vector<std::string>& subtitle);

  [[nodiscard]] std::string file() const { return body_ + "</svg>\n"; }

 private:
  void end_with_points(const std::vector<Point>& points);

  std::string body_;
};

/// The width of a figure that fills the page, and its margin.
inline constexpr double kPageWidth = 920;
inline constexpr double kEdge = 16;
inline constexpr double kTextLine = 17;
/// A subtitle's lines for a figure of this width, broken after commas. There is at least one.
std::vector<std::string> wrapped(std::string_view text, double width);

// From Okabe and Ito's colours, which colour-blind readers can tell apart.
inline constexpr const char* kBlue = "#0072b2";
inline constexpr const char* kVermilion = "#d55e00";

class Chart {
 public:
  struct Axis {
    std::string label;
    double low;
    double high;
    bool is_log = false;
    /// Ticks fall on whole numbers only.
    bool counts = false;

    /// An axis with room around the values, logarithmic if they span more than two decades.
    static Axis around(std::string label, double least, double most);
    /// From 0 at `low` to 1 at `high`, and back.
    [[nodiscard]] double share_of(double value) const;
    [[nodiscard]] double value_at(double share) const;
  };

  /// `beside` is the room for a legend on the right.
  Chart(std::string_view title, std::string_view subtitle, Axis x, Axis y, double beside = 0);

  [[nodiscard]] Svg::Point at(double x, double y) const;
  void bar(double left, double right, double bottom, double top, std::string_view colour);
  /// Adds an entry to the legend.
  void explain(std::string_view colour, std::string_view meaning);
  void explain_beside(std::string_view colour, std::string_view meaning);

 private:
  /// How far a long subtitle moves all else down.
  double drop_;

 public:
  Svg svg;

 private:
  Axis x_;
  Axis y_;
  double legend_x_;
  double legend_y_;
};

}  // namespace snmf
