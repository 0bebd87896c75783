#include "host/solve/newton_code.hpp"

#include <algorithm>

#include "host/core/sparseness.hpp"
#include "host/solve/nnls.hpp"

namespace snmf {
namespace {

using kernels::SampleLoss;
using Vector = std::vector<double>;

/// The objective at one code.
struct Point {
  Vector h;
  double value = 0;
  /// The gradient's parts, with the penalty's.
  Vector fall;
  Vector rise;
  /// The arrays of kernels::SampleSlopes.
  Vector by_entry;
  Vector parts;
};

class CodeSearch {
 public:
  CodeSearch(const SampleLoss& sample, const CodePenalty& penalty, Vector start)
      : sample_(sample), penalty_(penalty) {
    now_ = {std::move(start),          0,
            Vector(sample.rank),       Vector(sample.rank),
            Vector(3 * sample.length), Vector(2 * SampleLoss::kParts * sample.rank)};
    trial_ = now_;
  }

  void multiply(int updates) {
    for (int update = 0; update < updates; ++update) {
      evaluate(now_, false);
      for (Index k = 0; k < sample_.rank; ++k)
        now_.h[k] *=
            now_.fall[k] > 0 ? std::pow(now_.fall[k] / now_.rise[k], sample_.loss.update_power()) : 0;
    }
  }

  Vector converge() && {
    constexpr int kMostSteps = 300;
    // Where the loss is flat or concave, a cautious Hessian gives an entry this much of its weight in
    // reweighted least squares. It follows any step that fell short.
    constexpr double kLeastCurvature = 0.03;
    // A Hessian costs as much as the rest of a step, so it is kept while each gains this much less than the
    // last.
    constexpr double kFastFall = 0.003;
    evaluate(now_, true);
    Matrix hessian(sample_.rank, sample_.rank);
    bool is_cautious = true;
    bool is_fresh = true;
    double last_slope = 0;
    for (int step = 0; step < kMostSteps; ++step) {
      if (is_fresh) {
        kernels::form_hessian(sample_, slopes_of(now_), is_cautious ? kLeastCurvature : -HUGE_VAL,
                              hessian.data());
        hessian = penalty_.added_to(std::move(hessian));
      }
      Vector target(sample_.rank);
      for (Index k = 0; k < sample_.rank; ++k)
        target[k] = now_.fall[k] - now_.rise[k] + dot_of(column_of(hessian, k), now_.h);
      target = non_negative_minimum(hessian, target, now_.h);
      double slope = 0;
      for (Index k = 0; k < sample_.rank; ++k)
        slope += (now_.rise[k] - now_.fall[k]) * (target[k] - now_.h[k]);
      const double size = dot_of(now_.h, now_.rise);
      const bool is_level = std::abs(slope) <= kRounding * size;
      if (is_level && (is_cautious || confirms(hessian, target))) return target;
      const double share = slope < 0 && !is_level
                               ? step_toward(target, slope, 10 * kRounding * (size + std::abs(now_.value)))
                               : 0;
      if (share == 0 && is_cautious && is_fresh) break;
      is_fresh = share < 1 || is_cautious || (!is_fresh && slope < kFastFall * last_slope);
      is_cautious = share < 1;
      last_slope = slope;
    }
    return std::move(now_.h);
  }

 private:
  static constexpr double kRounding = 1e-15;

  [[nodiscard]] kernels::SampleSlopes slopes_of(Point& point) const {
    double* const entries = point.by_entry.data();
    return {entries,
            entries + sample_.length,
            entries + 2 * sample_.length,
            {point.parts.data(), point.parts.data() + SampleLoss::kParts * sample_.rank}};
  }

  void evaluate(Point& point, bool measures) const {
    std::ranges::fill(point.parts, 0);
    const kernels::SampleSlopes slopes = slopes_of(point);
    point.value = kernels::evaluate(sample_, point.h.data(), slopes, measures) + penalty_.bend(point.h);
    for (Index k = 0; k < sample_.rank; ++k) {
      const auto total = [&](const double* parts) {
        return std::reduce(parts + k * SampleLoss::kParts, parts + (k + 1) * SampleLoss::kParts);
      };
      const double linear = penalty_.slope(k, 0);
      point.value += linear * point.h[k];
      point.fall[k] = total(slopes.parts.fall) - std::min(0.0, linear);
      point.rise[k] = total(slopes.parts.rise) + (penalty_.slope(k, point.h[k]) - std::min(0.0, linear));
    }
  }

  /// Where a Hessian is flat, its target may be far away and yet no lower, which shows nothing.
  [[nodiscard]] bool confirms(const Matrix& hessian, const Vector& target) const {
    constexpr double kNear = 1e-5;
    for (Index k = 0; k < sample_.rank; ++k) {
      if (!(hessian(k, k) > 0) && now_.fall[k] > now_.rise[k]) return false;
    }
    return std::sqrt(squared_distance(target, now_.h)) <= kNear * norm_of(now_.h);
  }

  /// Newton's method recovers slowly from a fit that is far below its entry.
  [[nodiscard]] bool cuts_a_fit() const {
    constexpr double kLeastFall = 0.1;
    bool cuts = false;
    for (Index i = 0; i < sample_.length; ++i)
      cuts |= trial_.by_entry[i] < kLeastFall * std::min(sample_.x[i], now_.by_entry[i]);
    return cuts && sample_.loss.degree() < 2;
  }

  /// Returns the share of the way that it went, which may be 0.
  double step_toward(const Vector& target, double slope, double rounding) {
    for (double share = 1; share > kRounding; share /= 2) {
      for (Index k = 0; k < sample_.rank; ++k) trial_.h[k] = std::lerp(now_.h[k], target[k], share);
      evaluate(trial_, true);
      if (trial_.value <= now_.value + share * slope / 100 + rounding && !cuts_a_fit())
        return std::swap(now_, trial_), share;
    }
    return 0;
  }

  const SampleLoss& sample_;
  const CodePenalty& penalty_;
  Point now_;
  Point trial_;
};

}  // namespace

Vector in_bands(const Matrix& all, std::span<const Index> rows) {
  constexpr Index kRows = SampleLoss::kBandRows;
  const Index rank = all.rows();
  Vector bands(kernels::divide_up(std::ssize(rows), kRows) * kRows * rank);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    for (Index k = 0; k < rank; ++k) bands[(i / kRows * rank + k) * kRows + i % kRows] = all(k, rows[i]);
  }
  return bands;
}

Vector newton_code(std::span<const double> bands, Vector x, const kernels::FitScale& loss,
                   const CodePenalty& penalty, Vector start) {
  constexpr int kUpdates = 3;
  const Index rank = std::ssize(start);
  x.resize(bands.size() / rank, NAN);
  const double least =
      std::max(std::reduce(start.begin(), start.end()) / static_cast<double>(20 * rank), 1e-12);
  for (double& entry : start) entry = std::max(entry, least);
  const SampleLoss sample{bands.data(), x.data(), std::ssize(x), rank, loss};
  CodeSearch search(sample, penalty, std::move(start));
  search.multiply(kUpdates);
  return std::move(search).converge();
}

}  // namespace snmf
