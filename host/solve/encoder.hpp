// Solves for one sample's code with W fixed, to convergence. Samples are independent of each other.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "host/solve/code_penalty.hpp"
#include "host/solve/nnls.hpp"
#include "kernels/backend.hpp"

namespace snmf {

/// Entries that are not listed are zero.
struct Sample {
  std::vector<Index> rows;
  std::vector<double> values;
  std::vector<Index> missing;

  void add(Index row, double value);
  /// All of them, with NaN for the missing.
  [[nodiscard]] std::vector<double> entries(Index length) const;
};

/// Calls f(column, its sample) on several threads. After each batch, `on_batch` gets the count so far.
void for_each_sample(const DataView& x, int threads, const std::function<void(Index, Sample)>& f,
                     const std::function<void(Index)>& on_batch);

class Encoder {
 public:
  struct Code {
    std::vector<double> h;
    /// The squared norms of the residual and of the sample, in units of 4^exponent.
    double residual = 0;
    double squares = 0;
    int exponent = 0;
  };

  /// A component gets a prior if the known entries hold less than this share of its squared norm.
  static constexpr double kWellSeen = 0.1;

  /// `parameter` is FitScale's, and both it and the penalty are in the data's units.
  Encoder(const MatrixView& w, Loss loss, double parameter = 0, Penalty penalty = {});

  [[nodiscard]] Code encode(Sample sample) const;
  /// H', with each sample as `adjust` leaves it. `tick` is called often.
  [[nodiscard]] Matrix codes_of(const DataView& x, const std::function<void(Sample&)>& adjust, int threads,
                                const std::function<void()>& tick) const;

 private:
  using Vector = std::vector<double>;

  /// Shrinks each component's size in the code toward `typical`, with a weight for each component.
  struct Prior {
    Vector weights;
    double typical = 0;
  };

  [[nodiscard]] Vector overlaps_with(const Sample& sample) const;
  [[nodiscard]] Matrix gram_without(std::span<const Index> missing) const;
  [[nodiscard]] Vector least_divergence(const Sample& whole, Vector start, const Prior& prior,
                                        CodePenalty penalty) const;
  [[nodiscard]] Vector least_loss(const Sample& sample, Vector start, const kernels::FitScale& loss,
                                  const CodePenalty& penalty) const;
  [[nodiscard]] Vector least_squares(const Matrix& gram, const Vector& overlaps, const Prior& prior,
                                     const CodePenalty& penalty = {}) const;
  [[nodiscard]] CodePenalty with_prior(CodePenalty penalty, const Prior& prior, double degree) const;
  [[nodiscard]] Prior prior_for(const Matrix& known_gram, const Vector& h, double residual_share) const;

  Loss loss_;
  double parameter_;
  Penalty penalty_;
  /// W, with each component scaled by a power of two to about unit norm.
  Matrix columns_;
  /// Its transpose. An identity matrix is appended, so that under KL the prior can act as one extra feature
  /// per component.
  Matrix rows_;
  std::vector<int> exponents_;
  Matrix gram_;
  SharedGram shared_;
  Vector sums_;
  /// No code can explain an entry whose row of W is zero.
  std::vector<bool> is_explained_;
  /// See in_bands.
  Vector bands_;
};

/// Given the factor on `side`, solves for the other by non-negative least squares. `tick` is called often.
Matrix best_partners(const kernels::ScaledData& data, const Matrix& factor, kernels::Side side, int threads,
                     const std::function<void()>& tick);

}  // namespace snmf
