#include "host/solve/reweighted_code.hpp"

#include <algorithm>

#include "host/core/sparseness.hpp"
#include "host/solve/nnls.hpp"

namespace snmf {

std::vector<double> reweighted_code(const SampleFeatures& known, const std::vector<double>& x,
                                    const kernels::FitScale& loss, const CodePenalty& penalty,
                                    std::vector<double> start) {
  using Vector = std::vector<double>;
  constexpr int kMostSteps = 300;
  constexpr double kLeastGain = 1e-13;
  constexpr double kLeastShare = 1e-9;
  // Where the loss is flat or concave, an entry still gets this much of its weight in reweighted least
  // squares.
  constexpr double kLeastCurvature = 0.03;
  // The sample's largest entry is about 1.
  constexpr double kLeastFit = 1e-24;
  const Index rank = std::ssize(start);
  Vector h = std::move(start);
  const double least = std::max(std::reduce(h.begin(), h.end()) / static_cast<double>(20 * rank), 1e-12);
  for (double& entry : h) entry = std::max(entry, least);
  const auto loss_at = [&](const Vector& code) {
    const Vector fitted = known.fit(code);
    double sum = penalty.bend(code);
    for (std::size_t i = 0; i < x.size(); ++i)
      sum += known.values()[i] > 0 ? loss.entry<double>(x[i], fitted[i]) : 0;
    for (Index k = 0; k < rank; ++k) sum += penalty.slope(k, 0) * code[k];
    return sum;
  };
  double now = loss_at(h);
  Vector descents(x.size());
  Vector roots(x.size());
  for (int step = 0; step < kMostSteps; ++step) {
    const Vector fitted = known.fit(h);
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (known.values()[i] == 0) continue;
      const double p = std::max(kLeastFit, fitted[i]);
      const auto [fall, rise] = loss.slope<double>(x[i], p);
      const double curvature = kernels::with_dense_loss(
          loss.loss, [&](auto kind) { return kind.relative_curvature(x[i], p, loss.parameter); });
      descents[i] = fall - rise;
      roots[i] = std::sqrt(rise / p * std::max(kLeastCurvature, curvature));
    }
    const Matrix hessian = penalty.added_to(known.weighted_gram(roots));
    Vector overlaps = known.combination(descents);
    for (Index k = 0; k < rank; ++k) overlaps[k] += dot_of(column_of(hessian, k), h) - penalty.slope(k, h[k]);
    Vector next = non_negative_minimum(hessian, overlaps, h);
    double then = loss_at(next);
    for (double share = 1; !(then <= now) && share > kLeastShare; share /= 2) {
      std::ranges::transform(next, h, next.begin(), [](double a, double b) { return (a + b) / 2; });
      then = loss_at(next);
    }
    if (then <= now) h = std::move(next);
    if (!(std::exchange(now, then) - then > kLeastGain * std::abs(then))) break;
  }
  return h;
}

}  // namespace snmf
