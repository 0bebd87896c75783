#include "host/report/band_figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/report/pictures.hpp"
#include "host/report/svg.hpp"
#include "host/results/component_table.hpp"

namespace snmf {
namespace {

constexpr const char* kWitnessedColour = "#7db8dc";
constexpr const char* kNoiseColour = "#f6d2ad";
constexpr const char* kProvedColour = "#444";

/// The lower or the upper ends of one side's ranges, with a vector in each column.
MatrixView ends_of(const Ranges& ranges, int side, bool is_upper) {
  return side == 0 ? (is_upper ? ranges.w_high : ranges.w_low).view()
                   : (is_upper ? ranges.h_high : ranges.h_low).view().transposed();
}

std::string label_of(const char* name, const VectorVerdict& verdict) {
  return fmt::format("{}: {}", name, describe(verdict));
}

std::vector<Index> drawn_components(const Verdict& verdict, std::size_t most) {
  std::vector<Index> order = in_table_order(verdict.by_component);
  order.resize(std::min(order.size(), most));
  return order;
}

/// One vector and its bands, against the place of each entry.
class BandPanel {
 public:
  static constexpr double kWidth = 390;
  static constexpr double kHeight = 110;

  BandPanel(const MatrixView& vectors, int side, Index k)
      : vectors_(vectors), side_(side), k_(k), order_(vectors.rows()) {
    std::iota(order_.begin(), order_.end(), 0);
    // A long vector whose neighbours have nothing in common, such as one of genes, would be a blur.
    double jumps = 0;
    double sum = 0;
    for (Index i = 1; i < vectors.rows(); ++i)
      jumps += std::abs(vectors(i, k) - vectors(i - 1, k)), sum += vectors(i, k);
    is_sorted_ = vectors.rows() > 150 && jumps > sum / 2;
    if (is_sorted_) std::ranges::stable_sort(order_, std::greater{}, [&](Index i) { return vectors(i, k); });
  }

  void draw(Svg& svg, Svg::Point corner, const Bands& bands) {
    corner_ = corner;
    for (const Ranges* ranges :
         {&bands.witnessed, bands.within_noise ? &*bands.within_noise : &bands.witnessed}) {
      for (Index i = 0; i < vectors_.rows(); ++i) {
        least_ = std::min(least_, ends_of(*ranges, side_, false)(i, k_));
        most_ = std::max(most_, 1.08 * ends_of(*ranges, side_, true)(i, k_));
      }
    }
    svg.rectangle(corner, kWidth, kHeight, "#f7f7f7");
    if (bands.within_noise) shade(svg, *bands.within_noise, kNoiseColour);
    shade(svg, bands.witnessed, kWitnessedColour);
    for (const bool is_upper : {false, true}) {
      if (bands.proved)
        svg.polyline(curve(ends_of(*bands.proved, side_, is_upper), is_upper ? 1 : -1), kProvedColour, 0.6);
    }
    svg.polyline(curve(vectors_, is_sorted_ ? 0 : 1), kBlue, 1.5);
    const Svg::Font small{.size = 10, .anchor = "end", .colour = "#555"};
    svg.text({corner.x - 4, y_of(0) + 3}, "0", small);
    svg.text({corner.x - 4, corner.y + 9}, fmt::format("{:.2g}", most_), small);
    svg.text({corner.x + kWidth, corner.y + kHeight + 12},
             fmt::format("{} {}{}", vectors_.rows(), side_ == 0 ? "features" : "samples",
                         is_sorted_ ? ", largest first" : ", in order"),
             small);
  }

 private:
  [[nodiscard]] double y_of(double value) const {
    return corner_.y + kHeight * std::clamp((most_ - value) / (most_ - least_), 0.0, 1.0);
  }

  /// Where entries share a point, it shows their least, their first or their greatest, for an `end` of -1, 0
  /// or 1.
  [[nodiscard]] std::vector<Svg::Point> curve(const MatrixView& values, int end) const {
    const Index count = std::min<Index>(vectors_.rows(), 400);
    std::vector<Svg::Point> points;
    for (Index point = 0; point < count; ++point) {
      const Index first = point * vectors_.rows() / count;
      double value = values(order_[first], k_);
      for (Index i = first; i < (point + 1) * vectors_.rows() / count; ++i)
        value = end * values(order_[i], k_) > end * value ? values(order_[i], k_) : value;
      points.push_back({corner_.x + kWidth * (static_cast<double>(point) + 0.5) / static_cast<double>(count),
                        y_of(value)});
    }
    return points;
  }

  void shade(Svg& svg, const Ranges& ranges, const char* colour) const {
    std::vector<Svg::Point> outline = curve(ends_of(ranges, side_, true), 1);
    const std::vector<Svg::Point> lower = curve(ends_of(ranges, side_, false), -1);
    outline.insert(outline.end(), lower.rbegin(), lower.rend());
    svg.polygon(outline, colour);
  }

  MatrixView vectors_;
  int side_;
  Index k_;
  std::vector<Index> order_;
  bool is_sorted_ = false;
  Svg::Point corner_{};
  double least_ = 0;
  double most_ = 1e-300;
};

std::string profiles_svg(const std::array<MatrixView, 2>& vectors, const Verdict& verdict,
                         const Bands& bands) {
  constexpr double kRow = BandPanel::kHeight + 46;
  const std::vector<Index> drawn = drawn_components(verdict, 16);
  Svg svg(kPageWidth, 44 + kRow * static_cast<double>(drawn.size()),
          "Each component and the range of its entries");
  double x = kEdge;
  const auto explain = [&](const char* colour, double thickness, const std::string& meaning) {
    svg.rectangle({x, 18 - thickness / 2}, 18, thickness, colour);
    svg.text({x + 23, 22}, meaning, {.size = 12, .anchor = "start"});
    x += 46 + 6 * static_cast<double>(meaning.size());
  };
  explain(kBlue, 2, "the solution");
  explain(kWitnessedColour, 10,
          fmt::format("witnessed, same product{}",
                      bands.slack > 0 ? fmt::format(", slack {:g}", bands.slack) : ""));
  if (bands.proved) explain(kProvedColour, 1, "proved limit, same product");
  if (bands.within_noise) explain(kNoiseColour, 10, "witnessed, within the noise");
  double top = 62;
  for (const Index k : drawn) {
    for (const int side : {0, 1}) {
      const Svg::Point corner{56 + side * (BandPanel::kWidth + 62), top};
      const ComponentVerdict& own = verdict.by_component[k];
      svg.text({corner.x, top - 7},
               fmt::format("component {}, {}", k,
                           side == 0 ? label_of("column of W", own.w) : label_of("row of H", own.h)),
               {.anchor = "start", .is_bold = side == 0});
      BandPanel(vectors.at(side), side, k).draw(svg, corner, bands);
    }
    top += kRow;
  }
  return svg.file();
}

std::string changing_images_svg(const MatrixView& vectors, int side, const Verdict& verdict,
                                const Bands& bands, const ImageLayout& layout) {
  constexpr double kSide = 72;
  std::vector<const Ranges*> ranges{&bands.witnessed};
  if (bands.within_noise) ranges.push_back(&*bands.within_noise);
  const std::size_t across = ranges.size() == 1 ? 5 : 4;
  const std::vector<Index> drawn = drawn_components(verdict, 60);
  const auto top_of = [&](std::size_t card) {
    const std::size_t line = card / across;
    return 54 + (kSide + 46) * static_cast<double>(line);
  };
  Svg svg(kPageWidth, top_of(drawn.size() + across - 1), "Each part and what can change in it");
  const Svg::Font note{.anchor = "start", .colour = "#555"};
  svg.text({kEdge, 20},
           fmt::format("Each part; then what can change in it with the same product{}{}.",
                       bands.slack > 0 ? fmt::format(" and a slack of {:g}", bands.slack) : "",
                       bands.within_noise ? "; then what can change within the noise" : ""),
           note);
  svg.text(
      {kEdge, 38},
      "The changes are witnessed. Black is no change, and white is as much as the part's brightest pixel.",
      note);
  for (std::size_t card = 0; card < drawn.size(); ++card) {
    const Index k = drawn[card];
    Svg::Point at{
        kEdge + (kPageWidth - 2 * kEdge) * static_cast<double>(card % across) / static_cast<double>(across),
        top_of(card)};
    svg.text({at.x + 2, at.y + kSide + 14}, fmt::format("component {}", k),
             {.size = 12, .anchor = "start", .is_bold = true});
    svg.text(
        {at.x + 2, at.y + kSide + 28},
        label_of(side == 0 ? "W" : "H", side == 0 ? verdict.by_component[k].w : verdict.by_component[k].h),
        {.size = 12, .anchor = "start", .colour = "#555"});
    Matrix image(vectors.block(0, k, {vectors.rows(), 1}));
    const double brightest = std::ranges::max(image.values());
    svg.picture(at, kSide, montage_png(image.view(), layout));
    for (const Ranges* each : ranges) {
      for (Index i = 0; i < image.rows(); ++i)
        image(i, 0) =
            std::min(brightest, ends_of(*each, side, true)(i, k) - ends_of(*each, side, false)(i, k));
      at.x += kSide - 3;
      svg.picture(at, kSide, montage_png(image.view(), layout, {.full = brightest}));
    }
  }
  return svg.file();
}

}  // namespace

Files band_figures(const Matrix& w, const Matrix& h, const Verdict& verdict, checker::Held held,
                   const Dataset& dataset) {
  Files files;
  if (!verdict.bands) return files;
  const std::array vectors{w.view(), h.view().transposed()};
  const int side = dataset.images_are_rows ? 1 : 0;
  files["bands.svg"] =
      dataset.images ? changing_images_svg(vectors.at(side), side, verdict, *verdict.bands, *dataset.images)
                     : profiles_svg(vectors, verdict, *verdict.bands);
  if (const std::string region = w.columns() == 3 ? region_svg(w, h, *verdict.bands, held) : "";
      !region.empty())
    files["region.svg"] = region;
  return files;
}

}  // namespace snmf
