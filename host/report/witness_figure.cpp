#include "host/report/witness_figure.hpp"

#include <fmt/format.h>

#include "host/core/names.hpp"
#include "host/core/sparseness.hpp"
#include "host/report/pictures.hpp"
#include "host/report/svg.hpp"
#include "host/results/component_table.hpp"

namespace snmf {
namespace {

constexpr double kMargin = 16;
constexpr double kWidth = 920;
constexpr double kHeadingHeight = 40;
constexpr double kTile = 84;
/// Enough for a sharp screen.
constexpr Index kTilePixels = 256;
constexpr double kCardHeight = kTile + 46;
constexpr std::size_t kMostInASection = 60;

MatrixView vector_of(const MatrixView& vectors, Index k) { return vectors.block(0, k, {vectors.rows(), 1}); }

/// The vector at unit norm. A long one is reduced to bins, each showing its largest entry.
std::vector<double> curve_of(const MatrixView& vector) {
  constexpr Index kMostPoints = 100;
  Matrix entries(vector);
  const ScaledNorm norm = scaled_norm(entries.values());
  if (norm.mantissa > 0) scale(entries_of(entries), 1 / norm.mantissa, -norm.exponent);
  std::vector<double> curve(std::min(kMostPoints, entries.rows()));
  for (Index i = 0; i < entries.rows(); ++i) {
    double& point = curve[i * std::ssize(curve) / entries.rows()];
    point = std::max(point, entries(i, 0));
  }
  return curve;
}

void draw_curves(Svg& svg, Svg::Point corner, double width, const MatrixView& ours,
                 const MatrixView& theirs) {
  const std::array curves{curve_of(ours), curve_of(theirs)};
  const double top = std::max({std::ranges::max(curves[0]), std::ranges::max(curves[1]), 1e-9});
  svg.rectangle(corner, width, kTile, "#f4f4f4");
  for (const int side : {0, 1}) {
    const std::vector<double>& curve = curves.at(side);
    std::vector<Svg::Point> points;
    for (std::size_t i = 0; i < curve.size(); ++i) {
      points.push_back({corner.x + width * (static_cast<double>(i) + 0.5) / static_cast<double>(curve.size()),
                        corner.y + kTile - 3 - (kTile - 6) * curve[i] / top});
    }
    svg.polyline(points, side == 0 ? kBlue : kVermilion, side == 0 ? 2 : 1);
  }
}

struct Section {
  std::string heading;
  std::vector<Index> components;
};

std::vector<Section> sections_of(const Verdict& verdict) {
  std::vector<Section> sections{{"Neither vector moves in any fit that was found to be as good", {}},
                                {"A vector moves in at least one fit that is as good", {}}};
  for (const Index k : in_table_order(verdict.by_component))
    sections[verdict.components[k].is_shared ? 0 : 1].components.push_back(k);
  std::erase_if(sections, [](const Section& section) { return section.components.empty(); });
  for (auto& [heading, components] : sections) {
    heading += fmt::format(": {} of {} components", components.size(), verdict.components.size());
    if (components.size() > kMostInASection)
      heading += fmt::format(", of which {} are drawn", kMostInASection);
    components.resize(std::min(components.size(), kMostInASection));
  }
  return sections;
}

}  // namespace

std::string witness_svg(const Matrix& w, const Matrix& h, const Verdict& verdict, const Dataset& dataset) {
  const Witness& witness = verdict.witness.value();
  const std::array ours{w.view(), h.view().transposed()};
  const std::array theirs{witness.w.view(), witness.h.view().transposed()};
  const std::size_t across = dataset.images ? 5 : 2;
  const double card_width = (kWidth - 2 * kMargin) / static_cast<double>(across);
  const auto height_of = [&](std::size_t cards) {
    const std::size_t lines = (cards + across - 1) / across;
    return kCardHeight * static_cast<double>(lines);
  };
  const std::vector<Section> sections = sections_of(verdict);
  double top = 30;
  double bottom = top;
  for (const Section& section : sections) bottom += kHeadingHeight + height_of(section.components.size());

  Svg svg(kWidth, bottom, "Each component beside its match in the witness");
  svg.text({kMargin, 22},
           dataset.images ? "In each pair, the solution is on the left and the witness on the right."
                          : "A column of W is on the left, and its row of H on the right. The solution "
                            "is blue, and the witness orange.",
           {.anchor = "start", .colour = "#555"});
  for (const auto& [heading, components] : sections) {
    svg.text({kMargin, top + 24}, heading, {.size = 17, .anchor = "start", .is_bold = true});
    top += kHeadingHeight;
    for (std::size_t i = 0; i < components.size(); ++i) {
      const Index k = components[i];
      const Svg::Point at{kMargin + card_width * static_cast<double>(i % across),
                          top + height_of(i - i % across)};
      if (dataset.images) {
        const int side = dataset.images_are_rows ? 1 : 0;
        svg.picture(at, kTile,
                    montage_png(vector_of(ours.at(side), k), *dataset.images, {.side = kTilePixels}));
        svg.picture({at.x + kTile - 4, at.y}, kTile,
                    montage_png(vector_of(theirs.at(side), k), *dataset.images, {.side = kTilePixels}));
      } else {
        const double width = card_width / 2 - 14;
        for (const int side : {0, 1})
          draw_curves(svg, {at.x + side * (width + 6), at.y}, width, vector_of(ours.at(side), k),
                      vector_of(theirs.at(side), k));
      }
      const double middle = at.x + card_width / 2 - 8;
      const ComponentVerdict& own = verdict.by_component[k];
      svg.text({middle, at.y + kTile + 16}, fmt::format("component {}", k), {.is_bold = true});
      svg.text({middle, at.y + kTile + 31},
               fmt::format("W: {}; H: {}", name_of(own.w.identity), name_of(own.h.identity)),
               {.size = 12, .colour = "#555"});
    }
    top += height_of(components.size());
  }
  return svg.file();
}

}  // namespace snmf
