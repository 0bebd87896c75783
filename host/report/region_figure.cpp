#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "host/ambiguity/region.hpp"
#include "host/report/band_figures.hpp"
#include "host/report/svg.hpp"
#include "host/solve/starts.hpp"
#include "host/uniqueness/mixing.hpp"

namespace snmf {
namespace {

using Spot = PlaneRegion::Spot;

constexpr double kPlotSide = 520;
constexpr const char* kRegionColour = "#7db8dc";

class RegionPlot {
 public:
  explicit RegionPlot(const PlaneRegion& region) : region_(region) {
    Spot low = region.outer.front();
    Spot high = low;
    for (const Spot spot : region.outer) {
      low = {std::min(low.real(), spot.real()), std::min(low.imag(), spot.imag())};
      high = {std::max(high.real(), spot.real()), std::max(high.imag(), spot.imag())};
    }
    extent_ = 1.1 * std::max((high - low).real(), (high - low).imag());
    middle_ = (low + high) / 2.0;
  }

  [[nodiscard]] Svg::Point at(Spot spot) const {
    const Spot offset = (spot - middle_) / extent_;
    return {kPlotSide * (0.5 + offset.real()), kPlotSide * (0.5 - offset.imag())};
  }

  [[nodiscard]] std::vector<Svg::Point> closed(const std::vector<Spot>& spots) const {
    std::vector<Svg::Point> points(spots.size());
    std::ranges::transform(spots, points.begin(), [&](Spot spot) { return at(spot); });
    points.push_back(points.front());
    return points;
  }

  /// Each run of feasible cells in a line is one rectangle.
  void draw_area(Svg& svg) const {
    constexpr int kCells = 208;
    constexpr double kCell = kPlotSide / kCells;
    for (int line = 0; line < kCells; ++line) {
      for (int cell = 0, first = 0; cell <= kCells; ++cell) {
        const Spot spot = middle_ + extent_ * Spot((cell + 0.5) / kCells - 0.5, 0.5 - (line + 0.5) / kCells);
        if (cell < kCells && region_.is_feasible(spot)) continue;
        if (cell > first)
          svg.rectangle({first * kCell, line * kCell}, (cell - first) * kCell, kCell + 0.6, kRegionColour);
        first = cell + 1;
      }
    }
  }

  void draw_circle(Svg& svg, double radius, bool shows_region) const {
    constexpr int kPieces = 720;
    for (int i = 0; i < kPieces; ++i) {
      const Spot spot = std::polar(radius, 2 * std::numbers::pi * i / kPieces);
      const Svg::Point point = at(spot);
      if (std::min(point.x, point.y) < 0 || std::max(point.x, point.y) > kPlotSide) continue;
      const bool is_feasible = shows_region && region_.is_feasible(spot);
      if (is_feasible || i % 4 == 0)
        svg.dot(point, is_feasible ? 4 : 0.8, is_feasible ? kRegionColour : "#888");
    }
  }

 private:
  const PlaneRegion& region_;
  double extent_;
  Spot middle_;
};

}  // namespace

std::string region_svg(const Matrix& w, const Matrix& h, const Bands& bands, checker::Held held) {
  // A sparseness is a circle only in its own factor's plane.
  const bool is_of_w = held[kW] && !held[kH];
  Factors given{w, h.transposed()};
  take_out_scale(given);
  given = with_unit_sums(std::move(given), kH);
  const FeasibleSet set(is_of_w ? Factors{given[kH], given[kW]} : given, {false, held[kW] || held[kH]},
                        bands.slack);
  const PlaneRegion region(set);
  if (region.outer.empty() || region.inner.empty()) return "";
  const RegionPlot plot(region);
  const char* const vector = is_of_w ? "column of W" : "row of H";
  Svg svg(kPlotSide + 380, kPlotSide, fmt::format("Where a {} can lie", vector));
  svg.polygon(plot.closed(region.outer), "#f2f2f2");
  // With any further condition, only the witnesses are known to be feasible.
  const bool is_exact =
      !(held[kW] && held[kH]) &&
      (!region.radius ||
       std::abs(set.grams[kH](0, 0) * set.grams[kH](1, 1) * set.grams[kH](2, 2) - 1) < 1e-4);
  region.radius ? plot.draw_circle(svg, *region.radius, is_exact) : plot.draw_area(svg);
  svg.polyline(plot.closed(region.outer), "#444", 1);
  svg.polygon(plot.closed(region.inner), "#f6d2ad");
  svg.polyline(plot.closed(region.inner), kVermilion, 1);
  const std::size_t stride = 1 + bands.mixings.size() / 300;
  for (std::size_t i = 0; i < bands.mixings.size(); i += stride) {
    const Factors mixed_factors = mixed(given, bands.mixings[i]).value_or(given);
    const Factors shown =
        with_unit_sums(is_of_w ? Factors{mixed_factors[kH], mixed_factors[kW]} : mixed_factors, kH);
    const Matrix rows = nearest_mixing(set.factors, shown).value_or(identity(3)).transposed();
    for (Index k = 0; k < 3; ++k) svg.dot(plot.at(region.spot_of({rows.column(k), 3})), 1.5, kBlue);
  }
  std::vector<Spot> axes(3);
  for (Index k = 0; k < 3; ++k) axes[k] = region.spot_of(axis_point(3, k));
  svg.polyline(plot.closed(axes), "#000", 1.2);
  for (Index k = 0; k < 3; ++k) {
    svg.dot(plot.at(axes[k]), 4, "#000");
    const Spot outward = axes[k] - (axes[0] + axes[1] + axes[2]) / 3.0;
    const Spot offset = 14.0 * outward / std::abs(outward);
    svg.text({plot.at(axes[k]).x + offset.real(), plot.at(axes[k]).y - offset.imag() + 5},
             fmt::format("{}", k), {.size = 15, .is_bold = true});
  }
  double y = 170;
  const auto explain = [&](const char* colour, const std::string& meaning) {
    svg.rectangle({kPlotSide + 16, y - 10}, 16, 11, colour);
    svg.text({kPlotSide + 40, y}, meaning, {.anchor = "start"});
    y += 26;
  };
  explain("#000", "The solution: a triangle, with its components");
  if (is_exact) explain(kRegionColour, fmt::format("The feasible region: where a {} can be", vector));
  explain(kBlue, "Corners of the witnessed solutions");
  explain("#f6d2ad", "The data, which a solution must enclose");
  explain("#e4e4e4", bands.slack > 0 ? "Mixtures that are non-negative, with the slack"
                                     : "Mixtures that are non-negative");
  if (region.radius) explain("#888", "The circle of mixtures at the held sparseness");
  return svg.file();
}

}  // namespace snmf
