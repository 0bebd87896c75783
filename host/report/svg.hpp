// The few SVG shapes that the figures need. Coordinates are pixels from the top left.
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
  void dot(Point centre, double radius, std::string_view fill, double opacity = 1);
  /// Centred in a square.
  void picture(Point corner, double side, std::string_view png);
  /// `at` is on the baseline. The words are escaped.
  void text(Point at, std::string_view words, const Font& font);

  [[nodiscard]] std::string file() const { return body_ + "</svg>\n"; }

 private:
  std::string body_;
};

}  // namespace snmf
