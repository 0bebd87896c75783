#include "host/ambiguity/feasible_set.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"

namespace snmf {
namespace {

Factors lifted_by(Factors factors, double slack) {
  for (Matrix& factor : factors) {
    for (Index k = 0; k < factor.columns(); ++k) {
      const double mean =
          std::reduce(factor.column(k), factor.column(k + 1)) / static_cast<double>(factor.rows());
      for (double& entry : column_of(factor, k)) entry += slack * mean;
    }
  }
  return factors;
}

/// A wall is needless if the others' cone has no point beyond it. The outermost are tried first.
Walls needed_walls(const Matrix& vectors) {
  constexpr double kNothing = 1e-13;
  const Walls all(vectors, nonzero_lines(vectors));
  std::vector<Index> order(all.count());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> purities(all.count());
  std::ranges::transform(order, purities.begin(), [&](Index wall) {
    double purity = 0;
    for (const double share : all.normal(wall)) purity -= std::sqrt(share);
    return purity;
  });
  std::ranges::stable_sort(order, std::greater{}, [&](Index wall) { return purities[wall]; });
  // Where the test costs too much, the remaining walls are all kept.
  double operations = 2e9;
  Polyhedron cone(all.rank());
  std::vector<int> lines;
  for (const Index wall : order) {
    Point opposite(all.normal(wall).begin(), all.normal(wall).end());
    scale(opposite, -1);
    const std::optional<Point> beyond = operations > 0 ? cone.nearest_to(opposite, operations) : std::nullopt;
    if (beyond && norm_of(*beyond) < kNothing) continue;
    cone.add(all.normal(wall));
    lines.push_back(all.lines[wall]);
  }
  return {vectors, std::move(lines)};
}

}  // namespace

std::vector<int> nonzero_lines(const Matrix& vectors) {
  std::vector<int> lines;
  for (int line = 0; line < vectors.rows(); ++line) {
    double sum = 0;
    for (Index k = 0; k < vectors.columns(); ++k) sum += vectors(line, k);
    if (sum > 1e-200) lines.push_back(line);
  }
  return lines;
}

std::vector<Index> spread_out(const Matrix& columns, std::vector<Index> candidates, Index most) {
  std::vector<Index> chosen;
  std::vector<double> gaps(candidates.size(), HUGE_VAL);
  while (std::ssize(chosen) < std::min(most, std::ssize(candidates))) {
    const auto furthest = std::ranges::max_element(gaps);
    if (*furthest == 0) break;
    const double* const newest = columns.column(chosen.emplace_back(candidates[furthest - gaps.begin()]));
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      double gap = 0;
      for (Index k = 0; k < columns.rows(); ++k) gap += std::abs(columns(k, candidates[i]) - newest[k]);
      gaps[i] = std::min(gaps[i], gap);
    }
  }
  return chosen;
}

FeasibleSet::FeasibleSet(const Factors& solution, checker::Held sides, double slack)
    : factors(with_unit_sums(solution, kH)),
      held(sides),
      lifted(lifted_by(factors, slack)),
      walls{needed_walls(lifted[kW]), needed_walls(lifted[kH])},
      grams{inner_products(factors[kW], factors[kW]), sphere_through(factors[kH])} {}

Factors FeasibleSet::mixed_by(const Mixing& mixing) const {
  return {product_of({factors[kW], mixing[kW].transposed()}),
          product_of({factors[kH], mixing[kH].transposed()})};
}

Point FeasibleSet::label_wall(Index k, Index j) const {
  const Matrix& gram = grams[kH];
  Point normal(rank());
  for (Index l = 0; l < rank(); ++l)
    normal[l] = gram(l, k) / std::sqrt(gram(k, k)) - gram(l, j) / std::sqrt(gram(j, j));
  return normal;
}

}  // namespace snmf
