// Hoyer's projection: the nearest p >= 0 with |p|_2 = 1 and |p|_1 = L.
//
// It is a rescaled soft threshold (Thom, Rapp and Palm 2015). On a support of k entries with mean m and
// spread V = sum (x - m)^2,   p = L / k + a (x - m),   a = sqrt((k - L^2) / (k V)).
// The threshold at which that reaches zero never lies above the true one, whichever top entries were taken
// as the support. So one step from any guess covers the true support, and later steps only shrink it.
#pragma once

#include "kernels/math/moments.hpp"

namespace snmf::kernels {

/// p = level + slope * frame.of(x) where x > cut, and 0 elsewhere.
struct Projection {
  double cut = -kInfinity;
  Frame frame;
  double level = 0;
  double slope = 0;
  /// <x, p>.
  double overlap = 0;
  /// A starting guess for projecting a similar x.
  double threshold = -kInfinity;
  /// In a tie, the last entry used, which gets `last_value`; otherwise -1.
  Index last_tied = -1;
  double last_value = 0;

  [[nodiscard]] SNMF_MATH bool is_tie() const { return last_tied >= 0; }
};

/// L^2 is rarely exact, and an integer must be recognised as one.
constexpr double kSupportRounding = 8 * DBL_EPSILON;

/// With L^2 entries left, the only feasible point is uniform on them.
SNMF_MATH Projection uniform_projection(const Moments<double>& support, double cut, Frame frame) {
  Projection result;
  result.cut = cut;
  result.level = 1 / sqrt(support.count);
  result.overlap = (support.sum + support.count * frame.shift) / frame.scale * result.level;
  return result;
}

/// More than L^2 entries tie for the maximum, so every feasible point on them is nearest. This takes the
/// first q = ceil(L^2) of them, all equal but the last.
template <class Team, class T>
SNMF_MATH Projection tied_projection(const Team& team, const T* x, double highest, double cut, double l1) {
  const double used = ceil(l1 * l1 * (1 - kSupportRounding));
  const double excess = used - l1 * l1;
  Projection result;
  result.cut = cut;
  result.overlap = highest * l1;
  result.level = l1 / used + (excess > used * kSupportRounding ? sqrt(excess / (used - 1)) / used : 0);
  result.last_value = positive_part(l1 - (used - 1) * result.level);
  team.sync();
  for (auto left = static_cast<Index>(used); left > 0;) left -= x[++result.last_tied] > cut ? 1 : 0;
  team.sync();
  return result;
}

/// The formula at the top, in a frame's own terms: p = level + slope * y, which is zero at `threshold`.
template <class V>
struct AffineMap {
  V mean;
  V slope;
  V level;
  V threshold;
  /// <y + shift, p>.
  V overlap;
};

/// V holds numbers of type T, and `root` takes their square roots.
template <class V, class T, class Root>
SNMF_MATH AffineMap<V> affine_map(const Moments<V>& support, V shift, T l1, Root root) {
  // An entry within rounding of the threshold is dropped, so that it becomes an exact zero.
  constexpr auto kAlmostOne = static_cast<T>(1 - 0x1p-45);
  const V mean = support.sum / support.count;
  const V spread = spread_of(support);
  const V share = l1 / support.count;
  const V slope = root((support.count - l1 * l1) / (support.count * spread));
  return {mean, slope, share - slope * mean, mean - kAlmostOne * share / slope,
          l1 * (mean + shift) + slope * spread};
}

SNMF_MATH Projection affine_projection(const Moments<double>& support, double cut, Frame frame, double l1) {
  const AffineMap<double> map =
      affine_map(support, frame.shift, l1, [](double value) { return sqrt(value); });
  Projection result;
  result.cut = cut;
  result.frame = frame;
  result.slope = map.slope;
  result.level = map.level;
  result.overlap = map.overlap / frame.scale;
  result.threshold = frame.cut_at(map.threshold);
  return result;
}

/// `guess` is an earlier threshold or minus infinity. A good guess saves passes and affects only rounding.
/// If x is not finite, the result is NaN or meaningless, but the search ends.
template <class Team, class T>
SNMF_MATH Projection find_projection(const Team& team, const T* x, Index length, double l1, double guess) {
  const double fewest = l1 * l1 * (1 + kSupportRounding);
  bool covers_support = !is_finite(guess);
  double cut = covers_support ? -kInfinity : guess;
  Frame frame{1, covers_support ? 0 : guess};
  // The support shrinks at least every fourth pass. A handful of passes is usual.
  for (Index pass = 0; pass < 4 * (length + 2); ++pass) {
    const Moments<double> support = moments_above(team, x, length, cut, frame);
    if (support.count <= fewest && !covers_support) {
      cut = -kInfinity;
      frame = {};
      covers_support = true;
      continue;
    }
    if (!is_finite(support.highest)) break;
    if (support.count <= fewest) return uniform_projection(support, cut, frame);
    if (support.lowest == support.highest) return tied_projection(team, x, support.highest, cut, l1);
    if (refit_frame(frame, support)) continue;

    const Projection found = affine_projection(support, cut, frame, l1);
    if (found.threshold < support.lowest && (covers_support || found.threshold >= cut)) return found;
    cut = found.threshold;
    covers_support = true;
    frame.shift += support.sum / support.count;
  }
  Projection failed;
  failed.level = failed.overlap = NAN;
  return failed;
}

/// Writes norm * p. `out` may be `x`.
template <class Team, class T>
SNMF_MATH void write_projection(const Team& team, const Projection& p, double norm, const T* x, T* out,
                                Index length) {
  using V = typename Team::template Pack<double>;
  const double level = norm * p.level;
  if (p.is_tie()) {
    const auto last = static_cast<double>(p.last_tied);
    team.template each<double>(length, [&](auto at) {
      const V up_to_last = at.index() < last ? V{} + level : V{} + norm * p.last_value;
      const V on_tied = at.index() <= last ? up_to_last : V{};
      at.store(out, at.load(x) > p.cut ? on_tied : V{});
    });
    return;
  }
  const double slope = norm * p.slope;
  team.template each<double>(length, [&](auto at) {
    const V value = at.load(x);
    at.store(out, value <= p.cut ? V{} : positive_part(level + slope * p.frame.of(value)));
  });
}

/// The norm given to a dead component's vector: too small to change WH, yet enough to keep a direction.
template <class T>
constexpr double kDormantNorm = kEpsilon<T>* kEpsilon<T>;

/// Moves x to the nearest vector of the given sparseness and any norm, <x, p> p. Returns the next guess.
template <class Team, class T>
SNMF_MATH double project_onto_cone(const Team& team, T* x, Index length, double l1, double guess) {
  const Projection p = find_projection(team, x, length, l1, guess);
  write_projection(team, p, larger(double{kDormantNorm<T>}, p.overlap), x, x, length);
  return p.threshold;
}

}  // namespace snmf::kernels
