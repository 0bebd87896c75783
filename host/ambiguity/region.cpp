#include "host/ambiguity/region.hpp"

#include <algorithm>
#include <numbers>

#include "host/uniqueness/mixing.hpp"

namespace snmf {
namespace {

using Spot = PlaneRegion::Spot;

/// Positive if `spot` is to the left of the way from `from` to `to`.
double leftness(Spot from, Spot to, Spot spot) { return (std::conj(to - from) * (spot - from)).imag(); }

/// By Andrew's monotone chain.
std::vector<Spot> hull_of(std::vector<Spot> spots) {
  std::ranges::sort(spots, {}, [](Spot spot) { return std::pair(spot.real(), spot.imag()); });
  std::vector<Spot> hull;
  for (int half = 0; half < 2; ++half, std::ranges::reverse(spots)) {
    const std::size_t first = hull.size();
    for (const Spot spot : spots) {
      while (hull.size() > first + 1 && leftness(hull[hull.size() - 2], hull.back(), spot) <= 0)
        hull.pop_back();
      hull.push_back(spot);
    }
    hull.pop_back();
  }
  return hull;
}

/// The part of a polygon of mixtures that one wall leaves.
std::vector<Point> clipped(const std::vector<Point>& polygon, std::span<const double> normal) {
  std::vector<Point> kept;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point& from = polygon[i];
    const Point& to = polygon[(i + 1) % polygon.size()];
    const double here = dot(from, normal);
    const double there = dot(to, normal);
    if (here >= 0) kept.push_back(from);
    if ((here < 0) == (there < 0)) continue;
    Point& crossing = kept.emplace_back(from.size());
    std::ranges::transform(from, to, crossing.begin(),
                           [&](double a, double b) { return std::lerp(a, b, here / (here - there)); });
  }
  return kept;
}

}  // namespace

PlaneRegion::PlaneRegion(const FeasibleSet& set) {
  constexpr double kFar = 1e5;
  constexpr int kCandidates = 1440;
  const Matrix& gram = set.grams[kH];
  const auto squared_gap = [&](Index j, Index k) { return gram(j, j) + gram(k, k) - 2 * gram(j, k); };
  const double base = std::sqrt(squared_gap(0, 1));
  const double foot = (squared_gap(0, 1) + squared_gap(0, 2) - squared_gap(1, 2)) / (2 * base);
  axes_ = {0, base, Spot(foot, std::sqrt(squared_gap(0, 2) - foot * foot))};
  Matrix shortest(MatrixView::column_major(Point(3, 1).data(), {3, 1}));
  if (!(axes_[2].imag() > 1e-6 * base) || !solve_linear(gram, shortest)) return;
  const Spot centre = spot_of(shortest.values()) / dot(shortest.values(), Point(3, 1));
  for (Spot& axis : axes_) axis -= centre;

  std::vector<Point> polygon{
      {1 + 2 * kFar, -kFar, -kFar}, {-kFar, 1 + 2 * kFar, -kFar}, {-kFar, -kFar, 1 + 2 * kFar}};
  for (Index wall = 0; wall < set.walls[kH].count(); ++wall)
    polygon = clipped(polygon, set.walls[kH].normal(wall));
  for (const Point& corner : polygon) outer.push_back(spot_of(corner));
  for (Index line = 0; line < set.walls[kW].count(); ++line)
    inner.push_back(spot_of(set.walls[kW].normal(line)));
  inner = hull_of(std::move(inner));

  if (set.held[kH]) radius = std::abs(axes_[0]), corners_.assign(axes_.begin(), axes_.end());
  for (int i = 0; radius && i < kCandidates; ++i) {
    if (const Spot spot = std::polar(*radius, 2 * std::numbers::pi * i / kCandidates); is_within_outer(spot))
      corners_.push_back(spot);
  }
  const Index pieces = 1 + kCandidates / std::max<Index>(1, std::ssize(outer));
  for (std::size_t edge = 0; !radius && edge < outer.size(); ++edge) {
    for (Index i = 0; i < pieces; ++i)
      corners_.push_back(outer[edge] + (outer[(edge + 1) % outer.size()] - outer[edge]) *
                                           (static_cast<double>(i) / static_cast<double>(pieces)));
  }
}

Spot PlaneRegion::spot_of(std::span<const double> mixture) const {
  return mixture[0] * axes_[0] + mixture[1] * axes_[1] + mixture[2] * axes_[2];
}

bool PlaneRegion::is_within_outer(Spot spot) const {
  for (std::size_t i = 0; i < outer.size(); ++i) {
    if (leftness(outer[i], outer[(i + 1) % outer.size()], spot) < -1e-12) return false;
  }
  return true;
}

// The best other corners are as near as they can be to the two tangents from the spot to the inner polygon.
bool PlaneRegion::is_feasible(Spot spot) const {
  if (inner.empty() || !is_within_outer(spot)) return false;
  const auto is_all_left = [&](Spot from, Spot to) {
    return std::ranges::all_of(inner, [&](Spot point) { return leftness(from, to, point) >= -1e-12; });
  };
  std::array<std::optional<Spot>, 2> others;
  for (const int way : {0, 1}) {
    const double sign = way == 0 ? 1 : -1;
    Spot tangent = inner.front();
    for (const Spot point : inner) tangent = sign * leftness(spot, tangent, point) < 0 ? point : tangent;
    std::optional<Spot>& other = others.at(way);
    for (const Spot corner : corners_) {
      if (std::norm(corner - spot) > 1e-12 && sign * leftness(spot, corner, tangent) >= 0 &&
          (!other || sign * leftness(spot, *other, corner) > 0))
        other = corner;
    }
  }
  const auto& [first, second] = others;
  return first && second && is_all_left(spot, *first) && is_all_left(*first, *second) &&
         is_all_left(*second, spot);
}

}  // namespace snmf
