// Bounds on the mixtures q of one side's vectors that are non-negative and whose coefficients sum to 1.
//
// Matrix steps run in plain floating point, and add the bounds of Higham's "Accuracy and Stability of
// Numerical Algorithms" (chapters 3 and 9) with room to spare. All else is in intervals.
#pragma once

#include <span>

#include "host/checker/interval.hpp"

namespace snmf::checker {

/// A lower bound that is positive only at full column rank. Each entry may be off by the relative `error`.
double least_singular_value(const Matrix& matrix, double error);
/// The Frobenius norm.
Interval norm_of(std::span<const double> values, double error);

class Geometry {
 public:
  enum Metric { kOfVectors, kOfCoefficients };

  /// `error` bounds the entries' relative error, and is at least (rank + 8) epsilon. For kOfVectors it is at
  /// least the length times epsilon too.
  Geometry(const Matrix& vectors, double error, Metric metric);

  /// Bounds on the true vectors' squared norms, and on the least squared distance between two of them.
  [[nodiscard]] Interval squared_norms() const { return squared_norms_; }
  [[nodiscard]] double least_squared_gap() const { return least_squared_gap_; }

  /// At least the largest squared norm of a mixture.
  [[nodiscard]] double largest_squared_norm(const Enclosure& enclosure) const;
  /// Every mixture with a squared norm of `low` or more makes at most this tangent with some axis.
  [[nodiscard]] double tangent_to_an_axis(const Enclosure& enclosure, double low) const;
  /// The same for the proof's own axis, of the mixtures that its cut leaves.
  [[nodiscard]] double tangent_beyond_cut(const VectorProof& proof, double low) const;
  /// Any mixtures that have `point` in their hull include one within this tangent of the proof's axis.
  [[nodiscard]] double tangent_at_anchor(const VectorProof& proof, std::span<const double> point) const;

 private:
  struct Corner {
    /// Upper bounds. The distance is from an axis, in the 1-norm.
    double distance;
    double squared_norm;
  };
  /// The terms of the pair theorem.
  struct PairTerms {
    Matrix products;
    double residual;
    double diagonal;
  };

  [[nodiscard]] std::vector<Corner> corners_of(const std::vector<int>& fan, const VectorProof* proof) const;
  static double mean_distance(const std::vector<Corner>& corners, double low);
  [[nodiscard]] Interval distance_from_simplex(const std::vector<int>& pure) const;
  [[nodiscard]] PairTerms terms_of(const std::vector<WeightedPair>& pairs, double low) const;
  [[nodiscard]] std::span<const double> wall(int line) const;

  Index rank_;
  double error_;
  /// A column for each line, at 1-norm 1. Zero for a line so small that it might have underflowed.
  Matrix walls_;
  /// Each entry is within 4 `error_` of the truth.
  Matrix gram_;
  Interval squared_norms_ = 0;
  double least_squared_gap_ = HUGE_VAL;
};

/// The tangent between an axis and a point within this 1-norm of its unit vector.
inline double tangent_within(Interval distance) { return (distance / (1 - distance)).high; }

/// A line at 1-norm 1. Throws Refusal if it does not exist or is zero.
std::vector<double> unit_line(const Matrix& vectors, int line);

}  // namespace snmf::checker
