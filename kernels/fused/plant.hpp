// Generates a study's random matrices on the device that will solve them, with a team for each.
//
// Stores keep only the recipe, so an instance must come out the same in every version. tests/kernels pins
// them.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/math/components.hpp"
#include "kernels/math/solo_team.hpp"

namespace snmf::kernels {

/// Replaces logarithms by the vector exp(p * logarithm), with the power p that gives it this 1-norm at unit
/// 2-norm, or p = 1 for 0. Its largest entry is 1, and its zeros stay as they are.
SNMF_MATH void raise_to_sparseness(double* logarithms, Index length, double unit_l1) {
  double largest = -kInfinity;
  for (Index i = 0; i < length; ++i) largest = larger(largest, logarithms[i]);
  const auto entry = [&](Index i, double power) {
    return logarithms[i] > -kInfinity ? exp(power * (logarithms[i] - largest)) : 0;
  };
  // The ratio of the norms falls as the power rises. Newton's method, kept within a bracket.
  double power = 1;
  double low = 0;
  double high = kInfinity;
  for (int step = 0; unit_l1 > 0 && step < 200; ++step) {
    double sums[2]{};
    double slopes[2]{};
    for (Index i = 0; i < length; ++i) {
      const double value = entry(i, power);
      const double slope = value > 0 ? value * (logarithms[i] - largest) : 0;
      sums[0] += value, sums[1] += value * value, slopes[0] += slope, slopes[1] += slope * value;
    }
    const double excess = log(sums[0] / (sqrt(sums[1]) * unit_l1));
    if (fabs(excess) <= 4 * DBL_EPSILON) break;
    (excess > 0 ? low : high) = power;
    const double next = power - excess / (slopes[0] / sums[0] - slopes[1] / sums[1]);
    const double halved = high < kInfinity ? (low + high) / 2 : 2 * power;
    if (halved == low || halved == high) break;
    power = next > low && next < smaller(high, 2 * power) ? next : halved;
  }
  for (Index i = 0; i < length; ++i) logarithms[i] = entry(i, power);
}

/// By inversion, outward from the mode. A large count is as good as normal.
SNMF_MATH double poisson_count(double mean, const Draws& draws) {
  constexpr double kLargeMean = 1e5;
  if (!(mean > 0)) return 0;
  if (mean > kLargeMean) return floor(mean + sqrt(mean) * draws.normal() + 0.5);
  const double mode = floor(mean);
  double left = draws.uniform(2);
  double above = exp(mode * log(mean) - mean - lgamma(mode + 1));
  double below = above;
  left -= above;
  for (Index step = 1; left > 0 && above + below > 1e-18; ++step) {
    const auto distance = static_cast<double>(step);
    above *= mean / (mode + distance);
    if ((left -= above) <= 0) return mode + distance;
    below *= positive_part(mode - distance + 1) / mean;
    if ((left -= below) <= 0) return mode - distance;
  }
  return mode;
}

/// The bits do not depend on the team: one member makes each vector and each entry, and takes each sum.
struct PlantInstance {
  Recipe recipe;
  std::uint64_t instance;
  double* x;
  /// W's vectors, then H's.
  double* factors;

  template <class Team>
  SNMF_MATH void operator()(const Team& team) const {
    const Shape shape = recipe.shape;
    const Index rank = recipe.rank;
    const Index cells = shape.rows * shape.columns;
    double* const w = factors;
    double* const h = w + rank * shape.rows;
    team.each_index(2 * rank, [&](Index vector) {
      const int side = vector < rank ? kW : kH;
      const Index k = vector % rank;
      const Index length = side == kW ? shape.rows : shape.columns;
      plant_vector(side, k, (side == kW ? w : h) + k * length, length);
    });
    team.sync();
    team.each_index(cells, [&](Index cell) {
      const Index row = cell % shape.rows;
      const Index column = cell / shape.rows;
      double sum = 0;
      for (Index k = 0; k < rank; ++k) sum += w[row + k * shape.rows] * h[column + k * shape.columns];
      x[cell] = sum;
    });
    team.sync();
    if (recipe.noise > 0) add_noise(team, cells);
    const double unit = ldexp(1.0, -ilogb(moments_above(team, x, cells, 0, Frame{}).highest));
    scale_vector(team, x, cells, unit);
    scale_vector(team, h, rank * shape.columns, unit);
  }

 private:
  /// Values of DrawKey::attempt, which keep a vector's kinds of draw apart.
  enum Stream : std::uint64_t { kEntries, kPlacesOfZeros, kCommonPart, kPeaks };

  [[nodiscard]] SNMF_MATH DrawKey key_of(int side, Index k, Stream stream) const {
    return {recipe.seed, instance, kPlanting, static_cast<std::uint64_t>(2 * k + side), stream};
  }
  [[nodiscard]] SNMF_MATH double unit_l1_of(int side) const {
    return side == kW ? recipe.unit_l1[kW] : recipe.unit_l1[kH];
  }

  SNMF_MATH void plant_vector(int side, Index k, double* vector, Index length) const {
    const double unit_l1 = unit_l1_of(side);
    const Index zeros = side == kW ? recipe.zeros[kW] : recipe.zeros[kH];
    // The sources are H's rows, and W's columns too if they are given a sparseness.
    const Generator generator = side == kH || unit_l1 > 0 ? recipe.generator : Generator::kUniform;
    const bool has_own_shape = generator == Generator::kLognormal || generator == Generator::kPeaks;
    if (recipe.given != nullptr) {
      if (unit_l1 > 0) reshape_given(vector, length, unit_l1);
    } else if (has_own_shape || zeros != Recipe::kAsProjected) {
      for (Index i = 0; i < length; ++i) vector[i] = logarithm_at(side, k, generator, i, length);
      // Knuth's selection sampling, which gives exactly that many zeros.
      for (Index i = 0, left = zeros; left > 0; ++i) {
        const double share = Draws(key_of(side, k, kPlacesOfZeros), i).uniform(0);
        if (share * static_cast<double>(length - i) < static_cast<double>(left))
          vector[i] = -kInfinity, --left;
      }
      raise_to_sparseness(vector, length, unit_l1);
    } else {
      plant_projected(side, k, vector, length);
    }
  }

  /// The vector keeps its largest entry.
  SNMF_MATH static void reshape_given(double* vector, Index length, double unit_l1) {
    double largest = 0;
    for (Index i = 0; i < length; ++i)
      largest = larger(largest, vector[i]), vector[i] = vector[i] > 0 ? log(vector[i]) : -kInfinity;
    raise_to_sparseness(vector, length, unit_l1);
    scale_vector(SoloTeam{}, vector, length, largest);
  }

  [[nodiscard]] SNMF_MATH double logarithm_at(int side, Index k, Generator generator, Index i,
                                              Index length) const {
    const DrawKey key = key_of(side, k, kEntries);
    if (generator == Generator::kLognormal) {
      const double common = recipe.correlation > 0 ? Draws(key_of(side, 0, kCommonPart), i).normal() : 0;
      return sqrt(recipe.correlation) * common + sqrt(1 - recipe.correlation) * Draws(key, i).normal();
    }
    if (generator != Generator::kPeaks)
      return log(double{Draws(key, i / Draws::kCount).uniform(static_cast<int>(i % Draws::kCount))});
    // Three Gaussian peaks, added as logarithms so that their tails do not underflow.
    const double place = (static_cast<double>(i) + 0.5) / static_cast<double>(length);
    double total = -kInfinity;
    for (int peak = 0; peak < 3; ++peak) {
      const Draws draws(key_of(side, k, kPeaks), peak);
      const double distance = (place - draws.uniform(0)) / (0.03 + 0.07 * draws.uniform(1));
      const double own = log(0.2 + 0.8 * draws.uniform(2)) - distance * distance / 2;
      total = larger(total, own) + log1p(exp(-fabs(total - own)));
    }
    return total;
  }

  SNMF_MATH void plant_projected(int side, Index k, double* vector, Index length) const {
    const Generator generator = recipe.generator;
    const bool is_separable = generator == Generator::kSeparable ||
                              generator == (side == kW ? Generator::kSeparableW : Generator::kSeparableH);
    const Index drawn_as = generator == Generator::kDegenerate && side == kH ? 0 : k;
    // In a separable vector, only entry k of the first `rank` is non-zero. It is set to the maximum, so that
    // the projection keeps it.
    double* const drawn = vector + (is_separable ? recipe.rank - 1 : 0);
    const Index count = length - (drawn - vector);
    draw_uniform(SoloTeam{}, key_of(side, drawn_as, kEntries), drawn, count);
    if (is_separable) drawn[0] = 1;
    if (unit_l1_of(side) > 0) project_onto_cone(SoloTeam{}, drawn, count, unit_l1_of(side), -kInfinity);
    if (is_separable && k != recipe.rank - 1) vector[k] = drawn[0], drawn[0] = 0;
  }

  /// Gaussian noise is clipped at zero. One entry is kept positive if all would be zero.
  template <class Team>
  SNMF_MATH void add_noise(const Team& team, Index cells) const {
    // The others add zeros, and so learn the leader's sums.
    const double norm = team.sum(team.leader() ? norm_of(SoloTeam{}, x, cells) : 0.0);
    const double sum = team.sum(team.leader() ? sum_of(SoloTeam{}, x, cells) : 0.0);
    team.sync();
    const double deviation = recipe.noise * norm / sqrt(static_cast<double>(cells));
    // What one count is worth, if Poisson noise is to have that deviation on average.
    const double count = deviation * deviation * static_cast<double>(cells) / sum;
    double positive = 0;
    team.each_index(cells, [&](Index i) {
      const Draws draws({recipe.seed, instance, kNoise, 0, 0}, i);
      x[i] = recipe.noise_kind == Noise::kPoisson && count > 1e-30 * deviation
                 ? count * poisson_count(x[i] / count, draws)
                 : positive_part(x[i] + deviation * draws.normal());
      positive += x[i] == 0 ? 0 : 1;
    });
    const bool is_all_zero = team.sum(positive) == 0;
    if (is_all_zero && team.leader()) x[0] = deviation;
  }
};

struct PlantInstances {
  static constexpr bool kStages = false;
  const PlantInstance* instances;

  template <class Team>
  SNMF_MATH void operator()(const Team& team, Index index) const {
    // A copy, which the compiler knows that no store to X can change.
    const PlantInstance instance = instances[index];
    instance(team);
  }
};

}  // namespace snmf::kernels
