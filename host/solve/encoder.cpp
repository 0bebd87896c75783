#include "host/solve/encoder.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "host/core/blas.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/nnls.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

double dot(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

/// Adds `sign` times the outer products of the weighted columns in `which`, in cache-sized batches.
void add_outer_products(const Matrix& columns, std::span<const Index> which, std::span<const double> weights,
                        double sign, Matrix& sum) {
  constexpr Index kTogether = 256;
  const Index rank = columns.rows();
  for (Index first = 0; first < std::ssize(which); first += kTogether) {
    Matrix part(rank, std::min(kTogether, std::ssize(which) - first));
    for (Index j = 0; j < part.columns(); ++j) {
      std::ranges::transform(column_of(columns, which[first + j]), part.column(j),
                             [&](double w) { return w * weights[first + j]; });
    }
    gemm(CblasNoTrans, CblasTrans, rank, rank, part.columns(), sign, part.data(), rank, part.data(), rank, 1,
         sum.data(), rank);
  }
}

}  // namespace

void Sample::add(Index row, double value) {
  if (std::isnan(value)) missing.push_back(row);
  if (!(value > 0)) return;
  rows.push_back(row);
  values.push_back(value);
}

Sample sample_at(const DataView& x, Index column) {
  Sample sample;
  if (const SparseMatrix* const sparse = x.sparse()) {
    for (Index i = sparse->starts()[column]; i < sparse->starts()[column + 1]; ++i)
      sample.add(sparse->rows()[i], sparse->values()[i]);
  }
  for (Index row = 0; row < x.dense().rows(); ++row) sample.add(row, x.dense()(row, column));
  return sample;
}

Encoder::Encoder(const MatrixView& w, Loss loss) : loss_(loss) {
  Matrix scaled(w);
  for (Index k = 0; k < scaled.columns(); ++k) {
    exponents_.push_back(scaled_norm(column_of(scaled, k)).exponent);
    scale(column_of(scaled, k), 1, -exponents_[k]);
    sums_.push_back(std::reduce(scaled.column(k), scaled.column(k + 1)));
  }
  gram_ = inner_products(scaled, scaled);
  rows_ = Matrix(w.columns(), w.rows() + w.columns());
  scaled.view().transposed().copy_to(rows_.data(), rows_.rows());
  for (Index k = 0; k < w.columns(); ++k) rows_(k, w.rows() + k) = 1;
}

Matrix Encoder::gram_without(std::span<const Index> missing) const {
  Matrix gram = gram_;
  add_outer_products(rows_, missing, Vector(missing.size(), 1), -1, gram);
  return gram;
}

Encoder::Vector Encoder::combination(std::span<const Index> rows, const Vector& weights) const {
  Vector sum(rows_.rows());
  for (std::size_t i = 0; i < rows.size(); ++i)
    cblas_daxpy(static_cast<blasint>(sum.size()), weights[i], rows_.column(rows[i]), 1, sum.data(), 1);
  return sum;
}

Encoder::Vector Encoder::fit(std::span<const Index> rows, const Vector& h) const {
  Vector fitted(rows.size());
  std::ranges::transform(rows, fitted.begin(), [&](Index row) { return dot(column_of(rows_, row), h); });
  return fitted;
}

/// Minimises the KL divergence: a few multiplicative updates, then Newton steps constrained to h >= 0.
Encoder::Vector Encoder::least_divergence(const Sample& whole, const Prior& prior) const {
  constexpr int kUpdates = 20;
  constexpr int kMostSteps = 200;
  // No step cuts an entry's fit below this fraction of its value, since Newton's method recovers slowly.
  constexpr double kLeastFall = 0.1;
  constexpr double kStill = 1e-15;
  const Index rank = rows_.rows();
  // No code can explain an entry whose row of W is zero.
  Sample sample;
  for (std::size_t i = 0; i < whole.rows.size(); ++i) {
    if (std::ranges::max(column_of(rows_, whole.rows[i])) > 0) sample.add(whole.rows[i], whole.values[i]);
  }
  const Vector support = combination(sample.rows, Vector(sample.rows.size(), 1));
  Vector sums = combination(whole.missing, Vector(whole.missing.size(), 1));
  for (Index k = 0; k < rank; ++k) sums[k] = std::max(support[k], sums_[k] - sums[k]);
  for (Index k = 0; k < std::ssize(prior.weights); ++k) {
    sample.add(rows_.columns() - rank + k,
               prior.weights[k] * sums_[k] * prior.typical / std::sqrt(gram_(k, k) + DBL_MIN));
    sums[k] += prior.weights[k] * sums_[k];
  }
  const Vector& x = sample.values;
  Vector h(rank, 1);
  Vector weights(x.size());
  for (int step = 0; step < kUpdates + kMostSteps; ++step) {
    const Vector fitted = fit(sample.rows, h);
    std::ranges::transform(x, fitted, weights.begin(), std::divides{});
    const Vector ratio_product = combination(sample.rows, weights);
    Vector move(rank);
    if (step < kUpdates) {
      for (Index k = 0; k < rank; ++k) h[k] = ratio_product[k] > 0 ? h[k] * ratio_product[k] / sums[k] : 0;
      continue;
    }
    std::ranges::transform(x, fitted, weights.begin(),
                           [](double value, double p) { return std::sqrt(value) / p; });
    Matrix hessian(rank, rank);
    add_outer_products(rows_, sample.rows, weights, 1, hessian);
    // The Hessian times h equals W'(x / Wh).
    for (Index k = 0; k < rank; ++k) move[k] = 2 * ratio_product[k] - sums[k];
    std::ranges::transform(non_negative_minimum(hessian, move), h, move.begin(), std::minus{});
    const double slope = dot(sums, move) - dot(ratio_product, move);
    const Vector change = fit(sample.rows, move);
    const auto rise_at = [&](double share) {
      double rise = share * dot(sums, move);
      for (std::size_t i = 0; i < x.size(); ++i) {
        const double relative = share * change[i] / fitted[i];
        rise -= relative > kLeastFall - 1 ? x[i] * std::log1p(relative) : -HUGE_VAL;
      }
      return rise;
    };
    const bool is_last = !(-slope > kStill * dot(sums, h));
    double share = 1;
    while (share > kStill && !(rise_at(share) <= (is_last ? kStill * dot(sums, h) : share * slope / 100)))
      share /= 2;
    if (share <= kStill) break;
    for (Index k = 0; k < rank; ++k) h[k] = std::max(0.0, h[k] + share * move[k]);
    if (is_last) break;
  }
  return h;
}

Encoder::Vector Encoder::least_squares(const Matrix& gram, const Vector& overlaps, const Prior& prior) const {
  if (prior.weights.empty()) return non_negative_minimum(gram, overlaps);
  Matrix held_gram = gram;
  Vector held_overlaps = overlaps;
  for (Index k = 0; k < gram.rows(); ++k) {
    held_gram(k, k) += prior.weights[k] * gram_(k, k);
    held_overlaps[k] += prior.weights[k] * prior.typical * std::sqrt(gram_(k, k));
  }
  return non_negative_minimum(held_gram, held_overlaps);
}

/// A component that barely overlaps the known entries could take any size to fit their noise. The prior
/// shrinks it toward the size of the others, in proportion to the noise. Empty if there is no such component.
Encoder::Prior Encoder::prior_for(const Matrix& known_gram, const Vector& h, double residual_share) const {
  constexpr double kWellSeen = 0.1;
  Prior prior{Vector(h.size())};
  double well_seen = 0;
  for (Index k = 0; k < gram_.rows(); ++k) {
    if (gram_(k, k) == 0) continue;
    const double seen = known_gram(k, k) / gram_(k, k);
    prior.weights[k] = residual_share * std::max(0.0, 1 - seen / kWellSeen);
    prior.typical += seen * h[k] * std::sqrt(gram_(k, k));
    well_seen += seen;
  }
  if (!(std::ranges::max(prior.weights) > 0 && well_seen > 0)) return {};
  prior.typical /= well_seen;
  return prior;
}

Encoder::Code Encoder::encode(Sample sample) const {
  Code code{Vector(rows_.rows())};
  if (sample.rows.empty()) return code;
  code.exponent = scaled_norm(sample.values).exponent;
  scale(sample.values, 1, -code.exponent);
  const Matrix own_gram = sample.missing.empty() ? Matrix() : gram_without(sample.missing);
  const Matrix& gram = sample.missing.empty() ? gram_ : own_gram;
  const Vector overlaps = combination(sample.rows, sample.values);
  code.squares = dot(sample.values, sample.values);
  const auto solve = [&](const Prior& prior) {
    switch (loss_) {
      case Loss::kFrobenius:
        code.h = least_squares(gram, overlaps, prior);
        break;
      case Loss::kKl:
        code.h = least_divergence(sample, prior);
        break;
    }
    code.residual = code.squares;
    for (Index k = 0; k < rows_.rows(); ++k) {
      if (code.h[k] > 0) code.residual += code.h[k] * (dot(column_of(gram, k), code.h) - 2 * overlaps[k]);
    }
    code.residual = std::max(code.residual, 0.0);
  };
  solve({});
  // No prior is used with fewer features, where a single missing entry can be most of a component.
  constexpr Index kLeastFeatures = 32;
  // With hardly more known entries than components, the residual cannot tell how noisy a sample is.
  constexpr double kAssumedNoise = 0.01;
  const Index features = rows_.columns() - rows_.rows();
  if (!sample.missing.empty() && features >= kLeastFeatures) {
    const double least_noise = features - std::ssize(sample.missing) < 2 * rows_.rows() ? kAssumedNoise : 0;
    const Prior prior = prior_for(gram, code.h, std::max(least_noise, code.residual / code.squares));
    if (!prior.weights.empty()) solve(prior);
  }
  for (Index k = 0; k < rows_.rows(); ++k) code.h[k] = std::ldexp(code.h[k], code.exponent - exponents_[k]);
  return code;
}

Matrix best_partners(const kernels::ScaledData& data, const Matrix& factor, kernels::Side side, int threads,
                     const std::function<void()>& tick) {
  const SparseMatrix* const sparse = data.x.sparse();
  const SparseMatrix turned = side == kH && sparse != nullptr ? sparse->transposed() : SparseMatrix();
  const DataView x =
      side == kW ? data.x : (sparse != nullptr ? DataView(turned) : data.x.dense().transposed());
  const Encoder encoder(factor.view(), Loss::kFrobenius);
  Matrix partners(x.shape().columns, factor.columns());
  const Index batch = Index{256} * threads;
  for (Index first = 0; first < partners.rows(); first += batch) {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (Index j = first; j < std::min(partners.rows(), first + batch); ++j) {
      Sample sample = sample_at(x, j);
      scale(sample.values, 1, data.exponent);
      const std::vector<double> code = encoder.encode(std::move(sample)).h;
      for (Index k = 0; k < partners.columns(); ++k) partners(j, k) = code[k];
    }
    kernels::release(x.dense());
    tick();
  }
  return partners;
}

}  // namespace snmf
