#include "host/ambiguity/proved_bands.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "host/ambiguity/relaxation.hpp"
#include "host/core/sparseness.hpp"

namespace snmf {
namespace {

/// A program is solved for a spread of the lines. Any other gets a multiple of one's bound, and the box's for
/// the rest.
void bound_side(Relaxation& relaxation, const FeasibleSet& set, kernels::Side side, Envelope& ranges) {
  const Index most_programs = set.rank() < 4 ? 100 : 5;
  const Matrix& vectors = set.factors[side];
  const Walls lines(vectors, nonzero_lines(vectors));
  std::vector<Index> all(lines.count());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Index> probes = spread_out(lines.normals, all, most_programs);
  // Neighbours in this order need few pivots from each other.
  std::ranges::sort(probes, {}, [&](Index probe) { return lines.normals(0, probe); });
  Point direction(set.rank());
  for (Index k = 0; k < set.rank(); ++k) {
    for (const double sign : {1, -1}) {
      std::vector<double> bounds;
      for (const Index probe : probes) {
        std::ranges::transform(lines.normal(probe), direction.begin(),
                               [&](double share) { return sign * share; });
        bounds.push_back(relaxation.least(side, k, direction));
      }
      for (const Index place : all) {
        const std::span<const double> own = lines.normal(place);
        double best = -HUGE_VAL;
        for (std::size_t p = 0; p < probes.size(); ++p) {
          const std::span<const double> probe = lines.normal(probes[p]);
          // The second multiple takes out the vector's own coefficient, whose range is the widest.
          for (const double multiple : {1.0, own[k] < 4 * probe[k] ? own[k] / probe[k] : 0}) {
            std::ranges::transform(own, probe, direction.begin(),
                                   [&](double a, double b) { return sign * (a - multiple * b); });
            best = std::max(best, multiple * bounds[p] + relaxation.least_in_box(side, k, direction));
          }
        }
        const Index line = lines.lines[place];
        double sum = 0;
        for (Index j = 0; j < set.rank(); ++j) sum += vectors(line, j);
        (sign > 0 ? ranges.low : ranges.high)[side](line, k) =
            sign * sum * (best - 16 * relaxation.rounding() * (1 + std::abs(best)));
      }
    }
  }
}

/// Whether this line of W lies outside the hull of all the rows that are nearest to another component, so
/// that some row must be nearest to k. It seeks a plane between them, and adds the point that most spoils
/// each try.
bool is_beyond_the_others(std::deque<Relaxation>& cells, Index k, std::span<const double> point) {
  constexpr int kMostTries = 30;
  const Index rank = std::ssize(cells);
  Polyhedron planes(rank);
  const auto exclude = [&](Point other) { scale(other, -1), planes.add(other); };
  for (Index j = 0; j < rank; ++j) {
    if (j != k) exclude(axis_point(rank, j));
  }
  double operations = HUGE_VAL;
  for (int attempt = 0; attempt < kMostTries; ++attempt) {
    Point plane = planes.nearest_to({point.begin(), point.end()}, operations).value_or(Point(rank));
    if (!(norm_of(plane) > 1e-7)) break;
    scale(plane, -1 / norm_of(plane));
    double least = HUGE_VAL;
    for (Index j = 0; j < rank; ++j) {
      if (j != k) least = std::min(least, cells[j].least(kH, 0, plane)), exclude(cells[j].last_point(kH, 0));
    }
    if (dot(plane, point) + 4 * cells[k].rounding() < least) return true;
  }
  return false;
}

bool is_separated(const FeasibleSet& set, const std::vector<Mixing>& known) {
  constexpr Index kPointsTried = 4;
  std::deque<Relaxation> cells;
  for (Index k = 0; k < set.rank(); ++k) cells.emplace_back(set, std::vector{k}, known).tighten(4);
  const Walls& points = set.walls[kW];
  std::vector<Index> order(points.count());
  std::iota(order.begin(), order.end(), 0);
  for (Index k = 0; k < set.rank(); ++k) {
    std::ranges::stable_sort(order, std::greater{}, [&](Index place) { return points.normals(k, place); });
    if (std::none_of(order.begin(), order.begin() + std::min(kPointsTried, points.count()),
                     [&](Index place) { return is_beyond_the_others(cells, k, points.normal(place)); }))
      return false;
  }
  return true;
}

}  // namespace

std::optional<ProvedBands> proved_bands(const FeasibleSet& set, const std::vector<Mixing>& known) {
  std::vector<Index> components(set.rank());
  std::iota(components.begin(), components.end(), 0);
  Relaxation relaxation(set, components, known);
  if (!relaxation.is_bounded()) return std::nullopt;
  relaxation.tighten(set.rank() < 4 ? 12 : 3);
  ProvedBands bands{Envelope(set.factors), is_separated(set, known)};
  for (const auto side : {kW, kH}) bound_side(relaxation, set, side, bands.ranges);
  return bands;
}

// Each vector moves by at most the radius, relative to its norm. Bringing H's row back to sum 1 then
// changes both vectors' scale by at most that times the root of its length.
ProvedBands bands_of_unique(const Factors& factors, double radius) {
  ProvedBands bands{Envelope(factors), true};
  for (Index k = 0; k < factors[kH].columns(); ++k) {
    const double rescaling =
        std::sqrt(static_cast<double>(factors[kH].rows())) * norm_of(column_of(factors[kH], k));
    for (const auto side : {kW, kH}) {
      const double width = (3 * radius + 1e-14) * (1 + rescaling) * norm_of(column_of(factors[side], k));
      for (double& entry : column_of(bands.ranges.low[side], k)) entry -= width;
      for (double& entry : column_of(bands.ranges.high[side], k)) entry += width;
    }
  }
  return bands;
}

}  // namespace snmf
