#include "host/report/svg.hpp"

#include <fmt/format.h>

#include "host/report/markup.hpp"

namespace snmf {

Svg::Svg(double width, double height, std::string_view title)
    : body_(fmt::format(
          R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
          R"(font-family="Helvetica, Arial, sans-serif" role="img"><title>{2}</title>)"
          "\n",
          width, height, escaped(title))) {
  rectangle({0, 0}, width, height, "#fff");
}

void Svg::rectangle(Point corner, double width, double height, std::string_view fill) {
  body_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)"
                       "\n",
                       corner.x, corner.y, width, height, fill);
}

void Svg::line(Point from, Point to, std::string_view colour, double width) {
  body_ +=
      fmt::format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}" stroke="{}" stroke-width="{}"/>)"
                  "\n",
                  from.x, from.y, to.x, to.y, colour, width);
}

void Svg::polyline(const std::vector<Point>& points, std::string_view colour, double width) {
  body_ += fmt::format(R"(<polyline fill="none" stroke="{}" stroke-width="{}" points=")", colour, width);
  for (const Point& point : points) body_ += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
  body_ += "\"/>\n";
}

void Svg::dot(Point centre, double radius, std::string_view fill, double opacity) {
  body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}" opacity="{}"/>)"
                       "\n",
                       centre.x, centre.y, radius, fill, opacity);
}

void Svg::picture(Point corner, double side, std::string_view png) {
  body_ += fmt::format(R"(<image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" href="{}"/>)"
                       "\n",
                       corner.x, corner.y, side, side, data_url(png));
}

void Svg::text(Point at, std::string_view words, const Font& font) {
  body_ += fmt::format(
      R"svg(<text transform="translate({:.1f} {:.1f}){}" font-size="{}" text-anchor="{}" fill="{}"{}>{}</text>)svg"
      "\n",
      at.x, at.y, font.runs_upward ? " rotate(-90)" : "", font.size, font.anchor, font.colour,
      font.is_bold ? R"( font-weight="bold")" : "", escaped(words));
}

}  // namespace snmf
