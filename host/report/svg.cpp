#include "host/report/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/report/markup.hpp"

namespace snmf {
namespace {

constexpr double kLeft = 92;
constexpr double kRight = 610;
constexpr double kTop = 70;
constexpr double kBottom = 340;
constexpr const char* kGridColour = "#e4e4e4";

struct Tick {
  double value;
  std::string label;
};

/// At most seven ticks, spaced by 1, 2 or 5 times a power of ten.
std::vector<Tick> even_ticks(double low, double high, double least_spacing) {
  constexpr double kMost = 6;
  double spacing = std::pow(10, std::floor(std::log10((high - low) / kMost)));
  for (const double growth : {2.0, 2.5, 2.0}) spacing *= high - low > kMost * spacing ? growth : 1;
  spacing = std::max(spacing, least_spacing);
  const int digits =
      std::clamp(static_cast<int>(std::log10(std::max(std::abs(low), std::abs(high)) / spacing)) + 2, 6, 17);
  std::vector<Tick> ticks;
  for (int i = 0; i <= kMost; ++i) {
    const double value = (std::ceil(low / spacing - 1e-9) + i) * spacing + 0.0;
    if (value <= high + 1e-9 * spacing) ticks.push_back({value, fmt::format("{:.{}g}", value, digits)});
  }
  return ticks;
}

std::vector<Tick> ticks_of(const Chart::Axis& axis) {
  if (!axis.is_log) return even_ticks(axis.low, axis.high, axis.counts ? 1 : 0);
  const double decades = std::log10(axis.high) - std::log10(axis.low);
  std::vector<Tick> ticks;
  for (const Tick& power : even_ticks(std::floor(std::log10(axis.low)), std::log10(axis.high), 1)) {
    for (const double multiple : {1, 2, 5}) {
      const double value = multiple * std::pow(10, power.value);
      if ((multiple == 1 || decades < 2.5) && value >= axis.low && value <= axis.high)
        ticks.push_back({value, fmt::format("{:g}", value)});
    }
  }
  return ticks;
}

}  // namespace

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
  end_with_points(points);
}

void Svg::polygon(const std::vector<Point>& points, std::string_view fill) {
  body_ += fmt::format(R"(<polygon fill="{}" points=")", fill);
  end_with_points(points);
}

void Svg::end_with_points(const std::vector<Point>& points) {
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

void Svg::heading(std::string_view title, const std::vector<std::string>& subtitle) {
  text({16, 28}, title, {.size = 17, .anchor = "start", .is_bold = true});
  for (std::size_t line = 0; line < subtitle.size(); ++line)
    text({16, 49 + kTextLine * static_cast<double>(line)}, subtitle[line],
         {.anchor = "start", .colour = "#555"});
}

std::vector<std::string> wrapped(std::string_view text, double width) {
  const auto most = static_cast<std::size_t>((width - 32) / 6.6);
  std::vector<std::string> lines;
  for (std::size_t comma = 0;
       text.size() > most && (comma = text.rfind(", ", most)) != std::string_view::npos;
       text.remove_prefix(comma + 2))
    lines.emplace_back(text.substr(0, comma + 1));
  lines.emplace_back(text);
  return lines;
}

Chart::Axis Chart::Axis::around(std::string label, double least, double most) {
  if (least > 0 && most > 100 * least) return {std::move(label), least / 1.5, most * 1.5, true};
  const double room = most > 0 ? std::max((most - least) / 25, 1e-4 * most) : 1;
  return {std::move(label), std::max(0.0, least - room), most + room};
}

double Chart::Axis::share_of(double value) const {
  return is_log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

double Chart::Axis::value_at(double share) const {
  return is_log ? low * std::pow(high / low, share) : std::lerp(low, high, share);
}

Chart::Chart(std::string_view title, std::string_view subtitle, Axis x, Axis y, double beside)
    : drop_(kTextLine * static_cast<double>(wrapped(subtitle, kRight + 30 + beside).size() - 1)),
      svg(kRight + 30 + beside, kBottom + drop_ + 78, title),
      x_(std::move(x)),
      y_(std::move(y)),
      legend_x_(kLeft),
      legend_y_(kTop + drop_ + 10) {
  svg.heading(title, wrapped(subtitle, kRight + 30 + beside));
  for (const Tick& tick : ticks_of(x_)) {
    svg.line(at(tick.value, y_.low), at(tick.value, y_.high), kGridColour);
    svg.text({at(tick.value, y_.low).x, kBottom + drop_ + 19}, tick.label, {.size = 12});
  }
  for (const Tick& tick : ticks_of(y_)) {
    svg.line(at(x_.low, tick.value), at(x_.high, tick.value), kGridColour);
    svg.text({kLeft - 7, at(x_.low, tick.value).y + 4}, tick.label, {.size = 12, .anchor = "end"});
  }
  svg.line({kLeft, kTop + drop_}, {kLeft, kBottom + drop_}, "#222");
  svg.line({kLeft, kBottom + drop_}, {kRight, kBottom + drop_}, "#222");
  svg.text({(kLeft + kRight) / 2, kBottom + drop_ + 42}, x_.label, {.size = 14});
  svg.text({20, (kTop + drop_ + kBottom + drop_) / 2}, y_.label, {.size = 14, .runs_upward = true});
}

Svg::Point Chart::at(double x, double y) const {
  return {std::lerp(kLeft, kRight, x_.share_of(x)), std::lerp(kBottom + drop_, kTop + drop_, y_.share_of(y))};
}

void Chart::bar(double left, double right, double bottom, double top, std::string_view colour) {
  if (!(top > bottom)) return;
  const Svg::Point corner = at(left, top);
  const Svg::Point opposite = at(right, bottom);
  // One restart in a million must still show.
  const double height = std::max(2.0, opposite.y - corner.y);
  svg.rectangle({corner.x, opposite.y - height}, 0.9 * (opposite.x - corner.x), height, colour);
}

void Chart::explain(std::string_view colour, std::string_view meaning) {
  svg.rectangle({legend_x_, kBottom + drop_ + 58}, 16, 8, colour);
  svg.text({legend_x_ + 21, kBottom + drop_ + 66}, meaning, {.size = 12, .anchor = "start"});
  legend_x_ += 44 + 6.2 * static_cast<double>(meaning.size());
}

void Chart::explain_beside(std::string_view colour, std::string_view meaning) {
  svg.rectangle({kRight + 22, legend_y_ - 6}, 16, 4, colour);
  svg.text({kRight + 44, legend_y_}, meaning, {.size = 12, .anchor = "start"});
  legend_y_ += 20;
}

}  // namespace snmf
