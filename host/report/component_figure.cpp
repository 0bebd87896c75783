#include "host/report/component_figure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/report/svg.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

using Names = std::vector<std::string>;

constexpr double kCaption = 34;
constexpr const char* kFaint = "#555";

/// At most `most` of them, the largest first.
std::vector<Index> places_of_largest(std::span<const double> values, Index most) {
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + std::min(most, std::ssize(order));
  std::partial_sort(order.begin(), end, order.end(),
                    [&](Index a, Index b) { return std::pair(-values[a], a) < std::pair(-values[b], b); });
  return {order.begin(), end};
}

std::string share_text(double share) { return fmt::format("{:.1f}%", 100 * share); }

/// Counts are shown whole.
std::string rounded(double value) {
  return value >= 100 && value < 1e6 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

/// Cut between characters of UTF-8.
std::string shortened(const std::string& text, std::size_t most) {
  if (text.size() <= most) return text;
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xc0) == 0x80) --most;
  return text.substr(0, most) + "…";
}

/// The features or the samples: one vector of them for each component.
class Lines {
 public:
  static constexpr double kWidth = 400;
  static constexpr double kHeight = 120;

  Lines(const MatrixView& vectors, const Names& labels, const char* word)
      : vectors_(vectors), labels_(labels), word_(word) {}

  /// Whether neighbours are alike, as in a spectrum, so that their order means something.
  [[nodiscard]] bool are_smooth(const std::vector<Index>& components) const {
    double jumps = 0;
    for (const Index k : components) {
      const Matrix vector = column(k);
      double own = 0;
      for (Index i = 1; i < vector.rows(); ++i) own += std::abs(vector(i, 0) - vector(i - 1, 0));
      jumps += own > 0 ? own / std::reduce(vector.values().begin(), vector.values().end()) : 0;
    }
    return jumps < 0.4 * static_cast<double>(components.size());
  }

  void draw_largest(Svg& svg, Svg::Point corner, Index k) const {
    constexpr Index kBars = 10;
    constexpr double kLabels = 150;
    constexpr double kBar = kHeight / kBars;
    const Matrix vector = column(k);
    const double most = std::ranges::max(vector.values());
    for (const Index i : places_of_largest(vector.values(), kBars)) {
      if (vector(i, 0) == 0) break;
      const double length = (kWidth - kLabels - 48) * (vector(i, 0) / most);
      svg.text({corner.x + kLabels - 5, corner.y + kBar - 3}, label(i), {.size = 10, .anchor = "end"});
      svg.rectangle({corner.x + kLabels, corner.y + 1}, length, kBar - 2, kBlue);
      svg.text({corner.x + kLabels + length + 4, corner.y + kBar - 3}, rounded(vector(i, 0)),
               {.size = 10, .anchor = "start", .colour = kFaint});
      corner.y += kBar;
    }
  }

  /// Few entries are bars. Of many, each point shows the largest that falls on it.
  void draw_in_order(Svg& svg, Svg::Point corner, Index k, bool as_curve) const {
    const Matrix vector = column(k);
    const double most = std::ranges::max(vector.values());
    const Index count = std::min<Index>(vector.rows(), 400);
    const double step = kWidth / static_cast<double>(count);
    const double floor = corner.y + kHeight;
    svg.rectangle(corner, kWidth, kHeight, "#f7f7f7");
    std::vector<Svg::Point> outline;
    for (Index point = 0; point < count && most > 0; ++point) {
      const double value = *std::max_element(vector.data() + point * vector.rows() / count,
                                             vector.data() + (point + 1) * vector.rows() / count);
      const double x = corner.x + step * (static_cast<double>(point) + 0.5);
      const double y = floor - kHeight * (value / most);
      const double half = step * (step > 4 ? 0.4 : 0.5);
      if (as_curve) outline.push_back({x, y});
      if (!as_curve)
        outline.insert(outline.end(), {{x - half, floor}, {x - half, y}, {x + half, y}, {x + half, floor}});
    }
    as_curve ? svg.polyline(outline, kBlue, 1.5) : svg.polygon(outline, kBlue);
    Svg::Font small{.size = 10, .anchor = "end", .colour = kFaint};
    svg.text({corner.x - 4, floor}, "0", small);
    svg.text({corner.x - 4, corner.y + 9}, rounded(most), small);
    svg.text({corner.x + kWidth, floor + 12}, label(vector.rows() - 1), small);
    small.anchor = "start";
    svg.text({corner.x, floor + 12}, label(0), small);
  }

 private:
  [[nodiscard]] Matrix column(Index k) const { return Matrix(vectors_.block(0, k, {vectors_.rows(), 1})); }
  [[nodiscard]] std::string label(Index i) const {
    return labels_.empty() ? fmt::format("{} {}", word_, i) : shortened(shown(labels_[i]), 24);
  }

  MatrixView vectors_;
  const Names& labels_;
  const char* word_;
};

Svg page_for(double height, std::size_t drawn, std::size_t rank) {
  Svg svg(kPageWidth, kCaption + height, "The components, the largest first");
  svg.text({kEdge, 20},
           fmt::format("{}, the largest first, each with its share of the sum of WH.",
                       drawn < rank ? fmt::format("{} of the {} components", drawn, rank) : "The components"),
           {.anchor = "start", .colour = kFaint});
  return svg;
}

std::string tiles_svg(const MatrixView& images, const ImageLayout& layout,
                      const std::vector<double>& shares) {
  const std::vector<Index> drawn = places_of_largest(shares, 100);
  const Index across = drawn.size() > 24 ? 10 : 6;
  const double side = (kPageWidth - 2 * kEdge) / static_cast<double>(across);
  const auto top_of = [&](Index tile) {
    const Index line = tile / across;
    return (side + 20) * static_cast<double>(line);
  };
  Svg svg = page_for(top_of(std::ssize(drawn) + across - 1), drawn.size(), shares.size());
  for (Index tile = 0; tile < std::ssize(drawn); ++tile) {
    const Index k = drawn[tile];
    const Svg::Point corner{kEdge + side * static_cast<double>(tile % across), kCaption + top_of(tile)};
    svg.picture(
        {corner.x + 2, corner.y}, side - 4,
        montage_png(images.block(0, k, {images.rows(), 1}), layout, {.side = static_cast<Index>(side)}));
    svg.text({corner.x + side / 2, corner.y + side + 9}, fmt::format("{}: {}", k, share_text(shares[k])),
             {.size = 12});
  }
  return svg.file();
}

}  // namespace

std::string components_svg(const Matrix& w, const Matrix& h, const Dataset& dataset, const Names& names) {
  constexpr double kRow = Lines::kHeight + 50;
  const std::vector<double> shares = component_shares(w.view(), h.view());
  if (dataset.images)
    return tiles_svg(dataset.images_are_rows ? h.view().transposed() : w.view(), *dataset.images, shares);
  const std::vector<Index> drawn = places_of_largest(shares, 24);
  const Lines features(w.view(), dataset.labels.rows, "feature");
  const Lines samples(h.view().transposed(), dataset.labels.columns, "sample");
  const bool has_profiles = w.rows() > 10 && features.are_smooth(drawn);
  const bool has_curves = h.columns() > 60 && samples.are_smooth(drawn);
  Svg svg = page_for(kRow * static_cast<double>(drawn.size()), drawn.size(), shares.size());
  Svg::Point left{52, kCaption + 24};
  for (const Index k : drawn) {
    const Svg::Point right{kPageWidth - kEdge - Lines::kWidth, left.y};
    svg.text(
        {left.x, left.y - 8},
        fmt::format("{}, {}: {}",
                    k >= std::ssize(names) ? fmt::format("component {}", k) : shortened(shown(names[k]), 24),
                    share_text(shares[k]), has_profiles ? "its profile" : "its top features"),
        {.anchor = "start", .is_bold = true});
    has_profiles ? features.draw_in_order(svg, left, k, true) : features.draw_largest(svg, left, k);
    svg.text({right.x, right.y - 8}, fmt::format("its code in the {} samples", h.columns()),
             {.anchor = "start"});
    h.columns() <= 10 ? samples.draw_largest(svg, right, k)
                      : samples.draw_in_order(svg, right, k, has_curves);
    left.y += kRow;
  }
  return svg.file();
}

}  // namespace snmf
