// One thread finds a finished restart's distance from a solution, up to permutation and scale.
//
// The host pairs components by an optimal matching (host/solve/solution.hpp). Near a solution that is nearly
// always each component's nearest partner, which takes no table of costs on a GPU thread's small stack. In
// the other cases, and wherever rounding could decide, the answer is that it is unsure.
#pragma once

#include "kernels/fused/job.hpp"
#include "kernels/measure.hpp"

namespace snmf::kernels {

/// The host's squared distances differ from a device's by far less than this.
inline constexpr double kSquaredDistanceRounding = 1e-12;

/// The largest distance between matched unit vectors.
struct Distance {
  /// Infinite if it is surely past the limit that was asked about.
  double squared = kInfinity;
  bool is_sure = true;

  [[nodiscard]] SNMF_MATH bool is_within(double radius) const { return squared <= radius * radius; }
  [[nodiscard]] SNMF_MATH bool is_clear_of(double radius) const {
    return is_sure && fabs(squared - radius * radius) > kSquaredDistanceRounding;
  }
};

template <class T>
class MeasuredRestart {
 public:
  SNMF_MATH MeasuredRestart(FactorLayout layout, const T* factors) : layout_(layout), factors_(factors) {
    for (int side = kW; side <= kH; ++side) {
      for (int j = 0; j < layout.rank; ++j) {
        const T* const vector = factors + layout.vector(side, j);
        double squares = 0;
        for (int i = 0; i < layout.length(side); ++i) squares += double{vector[i]} * vector[i];
        inverse_norms_[side][j] = squares > 0 ? 1 / sqrt(squares) : 0;
      }
    }
  }

  /// `solution` has unit vectors.
  [[nodiscard]] SNMF_MATH Distance distance_from(const double* solution, double within) const {
    static_assert(kMostFusedRank <= 32, "`taken` has a bit for each component");
    const double limit = within * within + 2 * kSquaredDistanceRounding;
    Distance distance{0, true};
    unsigned taken = 0;
    for (int k = 0; k < layout_.rank; ++k) {
      const Partner partner = partner_of(solution, k, limit);
      // Most solutions are far away, and one component with no close partner proves it.
      if (!partner.has_any_within) return {};
      const unsigned bit = 1U << partner.component;
      distance.is_sure = distance.is_sure && !partner.is_tied && (taken & bit) == 0;
      distance.squared = larger(distance.squared, partner.wider_cost);
      taken |= bit;
    }
    return distance;
  }

 private:
  /// The restart's component with the least sum of costs on both sides.
  struct Partner {
    int component = 0;
    double wider_cost = kInfinity;
    bool is_tied = false;
    bool has_any_within = false;
  };

  [[nodiscard]] SNMF_MATH Partner partner_of(const double* solution, int k, double limit) const {
    const int shorter = layout_.rows <= layout_.columns ? kW : kH;
    Partner partner;
    double least = kInfinity;
    for (int j = 0; j < layout_.rank; ++j) {
      const double short_cost = cost(solution, shorter, k, j);
      // It would lose to any that is within the limit.
      if (short_cost > 2 * limit) continue;
      const double long_cost = cost(solution, 1 - shorter, k, j);
      const double sum = short_cost + long_cost;
      const double wider = larger(short_cost, long_cost);
      partner.has_any_within = partner.has_any_within || wider <= limit;
      if (sum > least + kSquaredDistanceRounding) continue;
      partner.is_tied = sum >= least - kSquaredDistanceRounding;
      partner.component = j;
      partner.wider_cost = wider;
      least = smaller(least, sum);
    }
    return partner;
  }

  /// The squared distance between the solution's component k and the restart's component j, on one side.
  [[nodiscard]] SNMF_MATH double cost(const double* solution, int side, int k, int j) const {
    const T* const ours = factors_ + layout_.vector(side, j);
    const double* const theirs = solution + layout_.vector(side, k);
    const int length = layout_.length(side);
    if (inverse_norms_[side][j] == 0) return squared_distance(is_zero(theirs, length) ? 1 : 0);
    double dot = 0;
    for (int i = 0; i < length; ++i) dot += theirs[i] * ours[i];
    return squared_distance(dot * inverse_norms_[side][j]);
  }

  /// Two zero vectors are the same.
  [[nodiscard]] SNMF_MATH static bool is_zero(const double* vector, int length) {
    for (int i = 0; i < length; ++i) {
      if (vector[i] != 0) return false;
    }
    return true;
  }

  FactorLayout layout_;
  const T* factors_;
  double inverse_norms_[2][kMostFusedRank];
};

}  // namespace snmf::kernels
