// A cone's rays do not depend on the scale; only whether they are inside does. So the search keeps the rays
// that it has found outside, and moves the scale until all of those are in.
#include "host/uniqueness/scattering.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"
#include "host/uniqueness/fan.hpp"
#include "host/uniqueness/pairs.hpp"

namespace snmf {
namespace {

/// By Side, the mixtures' coefficients when H's rows sum to 1.
using Rays = std::array<std::vector<Point>, 2>;

double scale_of(kernels::Side side, double sum) { return side == kH ? sum : 1 / sum; }

/// From -1 to 1, and negative inside. Unlike the norm, it does not vanish toward an axis.
double excess_of(const Point& ray, kernels::Side side, const Point& sums) {
  double sum = 0;
  double sizes = 0;
  double squares = 0;
  for (std::size_t k = 0; k < ray.size(); ++k) {
    const double entry = ray[k] / scale_of(side, sums[k]);
    sum += entry, sizes += std::abs(entry), squares += entry * entry;
  }
  return sum > 0 ? (squares - sum * sum) / std::max(1e-300, sizes * sizes - squares) : 1;
}

/// Moves the sums by a pattern search on a soft maximum of the excesses. Returns whether all end negative.
bool bring_inside(const Rays& rays, Point& sums) {
  constexpr double kSharpness = 60;
  constexpr int kMostSweeps = 200;
  double worst = 0;
  const auto cost = [&] {
    double total = 0;
    worst = -1;
    for (const auto side : {kW, kH}) {
      for (const Point& ray : rays[side]) {
        const double excess = excess_of(ray, side, sums);
        total += std::exp(kSharpness * excess), worst = std::max(worst, excess);
      }
    }
    return total;
  };
  // Going far inside would push other rays out.
  constexpr double kEnough = -0.05;
  double step = 0.1;
  double best = cost();
  for (int sweep = 0; sweep < kMostSweeps && step > 1e-3 && (cost(), worst > kEnough); ++sweep) {
    const double before = best;
    for (double& sum : sums) {
      for (const double factor : {1 + step, 1 / (1 + step)}) {
        const double kept = std::exchange(sum, sum * factor);
        const double trial = cost();
        trial < best ? best = trial : sum = kept;
      }
    }
    if (best == before) step /= 2;
  }
  return cost(), worst < 0;
}

}  // namespace

std::vector<double> even_sums(const Factors& factors) {
  std::vector<double> sums(factors[kW].columns());
  for (std::size_t k = 0; k < sums.size(); ++k) {
    const std::span<const double> vector = column_of(factors[kW], static_cast<Index>(k));
    sums[k] = std::sqrt(std::reduce(vector.begin(), vector.end()));
  }
  scale(sums, 1 / std::ranges::max(sums));
  return sums;
}

Scattering find_scattering(const Factors& factors, const Structure& structure, double& fan_operations,
                           double& pair_operations) {
  constexpr int kMostRounds = 12;
  constexpr Index kRaysInARound = 16;
  constexpr Index kMostRankWithFanFirst = 8;
  const Index rank = factors[kW].columns();
  const Matrix sphere = identity(rank);
  checker::Certificate certificate{
      .theorem = checker::Theorem::kScattered, .side = kH, .sums = even_sums(factors)};
  Scattering result;
  Rays rays;
  const auto is_enclosed = [&](kernels::Side side, checker::Enclosure& enclosure) {
    Matrix vectors = factors[side];
    for (Index k = 0; k < rank; ++k) scale(column_of(vectors, k), scale_of(side, certificate.sums[k]));
    const Walls walls(vectors, structure.telling_lines[side]);
    enclosure = {};
    const auto accept = [&](std::vector<checker::WeightedPair> pairs) {
      if (std::ssize(pairs) >= rank * (rank - 1) / 2) enclosure.pairs = std::move(pairs);
      return !enclosure.pairs.empty();
    };
    if (rank > kMostRankWithFanFirst &&
        find_pairs(walls, sphere, pair_operations, accept) == PairsOutcome::kAccepted)
      return true;
    Fan fan = find_fan({.walls = walls, .sphere = sphere, .most_outside = kRaysInARound}, fan_operations);
    result.is_past_the_limit = fan.outcome == Fan::kPastTheLimit;
    for (Point& ray : fan.outside) {
      for (Index k = 0; k < rank; ++k) ray[k] *= scale_of(side, certificate.sums[k]);
      rays[side].push_back(std::move(ray));
    }
    enclosure.fan = std::move(fan.bases);
    return fan.outcome == Fan::kInside;
  };
  for (int round = 0; round < kMostRounds; ++round) {
    const std::size_t known = rays[kW].size() + rays[kH].size();
    if (is_enclosed(kH, certificate.own) && is_enclosed(kW, certificate.partner))
      return {std::move(certificate)};
    if (rays[kW].size() + rays[kH].size() == known || !bring_inside(rays, certificate.sums)) break;
  }
  return result;
}

}  // namespace snmf
