#include "host/solve/divergence_code.hpp"

#include <algorithm>
#include <cfloat>

#include "host/core/sparseness.hpp"
#include "host/solve/nnls.hpp"

namespace snmf {
namespace {

/// A gain, relative to the fit's sum, that is only rounding.
constexpr double kStill = 1e-15;

/// The share of a step to take, or 0. `relative` is its change in each entry's fit, and `slope` the loss's
/// along it. `bend` is the penalty's second-order term.
double share_of_step(const std::vector<double>& x, const std::vector<double>& relative, double slope,
                     double bend, double allowed_rise) {
  // No step cuts an entry's fit below this fraction of its value, since Newton's method recovers slowly.
  constexpr double kLeastFall = 0.1;
  const double steepest = std::max(-std::ranges::min(relative), 0.0);
  for (double share = 1; share > kStill; share /= 2) {
    if (share * steepest > 1 - kLeastFall) continue;
    // Logarithms are slow, and t - log(1 + t) is at most t^2 / (2 + t) for t > 0, and t^2 / (2 + 2t) below.
    double rise = share * (slope + share * bend);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double t = share * relative[i];
      rise += x[i] * t * t / (2 + t + std::min(t, 0.0));
    }
    if (rise <= allowed_rise + share * slope / 100) return share;
  }
  return 0;
}

}  // namespace

std::vector<double> least_divergence_code(const SampleFeatures& features, const std::vector<double>& sums,
                                          const CodePenalty& penalty, std::vector<double> start) {
  using Vector = std::vector<double>;
  constexpr int kUpdates = 6;
  constexpr int kMostSteps = 200;
  // Past this size a Hessian costs several steps, so it is kept while each step gains this much less than the
  // last.
  constexpr double kMostCheapEntries = 4096;
  constexpr double kFastFall = 0.03;
  const Vector& x = features.values();
  const Index rank = std::ssize(sums);
  if (x.empty()) return Vector(rank);
  Vector h = std::move(start);
  const double least = std::max(std::reduce(h.begin(), h.end()) / static_cast<double>(20 * rank), 1e-30);
  for (double& entry : h) entry = std::max(entry, least);
  Vector fitted = features.fit(h);
  Vector weights(x.size());
  const auto over_fit = [&](const Vector& values) -> const Vector& {
    for (std::size_t i = 0; i < x.size(); ++i)
      weights[i] = (x[i] > 0 ? values[i] : 0) / std::max(fitted[i], DBL_MIN);
    return weights;
  };
  for (int update = 0; update < kUpdates; ++update, fitted = features.fit(h)) {
    const Vector ratio_product = features.combination(over_fit(x));
    for (Index k = 0; k < rank; ++k)
      h[k] = ratio_product[k] > 0 ? h[k] * ratio_product[k] / (sums[k] + penalty.slope(k, h[k])) : 0;
  }

  Vector roots(x.size());
  std::ranges::transform(x, roots.begin(), [](double value) { return std::sqrt(value); });
  Matrix hessian;
  bool is_stale = true;
  double last_slope = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    if (is_stale) hessian = penalty.added_to(features.weighted_gram(over_fit(roots)));
    Vector descent = features.combination(over_fit(x));
    Vector move(rank);
    for (Index k = 0; k < rank; ++k)
      descent[k] -= sums[k] + penalty.slope(k, h[k]), move[k] = descent[k] + dot_of(column_of(hessian, k), h);
    std::ranges::transform(non_negative_minimum(hessian, move, h), h, move.begin(), std::minus{});
    const double slope = -dot_of(descent, move);
    const double rounding = kStill * dot_of(sums, h);
    const bool is_last = !(-slope > rounding);
    const Vector change = features.fit(move);
    const double share =
        share_of_step(x, over_fit(change), slope, penalty.bend(move), is_last ? rounding : 0);
    if (share == 0 && (is_stale || is_last)) break;
    for (Index k = 0; k < rank; ++k) h[k] = std::max(0.0, h[k] + share * move[k]);
    for (std::size_t i = 0; i < x.size(); ++i) fitted[i] += share * change[i];
    if (is_last) break;
    is_stale = share < 1 || (!is_stale && slope < kFastFall * last_slope) ||
               Shape{std::ssize(x), rank}.cells() <= kMostCheapEntries;
    last_slope = slope;
  }
  return h;
}

}  // namespace snmf
