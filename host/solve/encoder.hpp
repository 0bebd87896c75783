// One sample's code against a fixed W, to convergence. Samples meet nowhere, so none can change another's.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/backend.hpp"

namespace snmf {

/// Entries that are not listed are zero.
struct Sample {
  std::vector<Index> rows;
  std::vector<double> values;
  std::vector<Index> missing;

  void add(Index row, double value);
};

Sample sample_at(const DataView& x, Index column);

class Encoder {
 public:
  struct Code {
    std::vector<double> h;
    /// The squares of the residual and of the sample, in units of 4^exponent.
    double residual = 0;
    double squares = 0;
    int exponent = 0;
  };

  Encoder(const MatrixView& w, Loss loss);

  [[nodiscard]] Code encode(Sample sample) const;

 private:
  using Vector = std::vector<double>;

  /// Draws each component toward one value of its code, with a weight of its own.
  struct Prior {
    Vector weights;
    double typical = 0;
  };

  [[nodiscard]] Matrix gram_without(std::span<const Index> missing) const;
  [[nodiscard]] Vector combination(std::span<const Index> rows, const Vector& weights) const;
  [[nodiscard]] Vector fit(std::span<const Index> rows, const Vector& h) const;
  [[nodiscard]] Vector least_divergence(const Sample& sample, const Prior& prior) const;
  [[nodiscard]] Vector least_squares(const Matrix& gram, const Vector& overlaps, const Prior& prior) const;
  [[nodiscard]] Prior prior_for(const Matrix& known_gram, const Vector& h, double residual_share) const;

  Loss loss_;
  /// W transposed, with each component scaled by a power of two to about unit norm. The identity follows it:
  /// under KL a prior is an entry in a row of its own.
  Matrix rows_;
  std::vector<int> exponents_;
  Matrix gram_;
  Vector sums_;
};

/// The other factor that fits the data best in least squares, given the one on `side`. `tick` is called
/// often.
Matrix best_partners(const kernels::ScaledData& data, const Matrix& factor, kernels::Side side, int threads,
                     const std::function<void()>& tick);

}  // namespace snmf
