#include "host/solve/encoder.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/newton_code.hpp"
#include "host/solve/sample_features.hpp"
#include "host/solve/solution.hpp"

namespace snmf {

void Sample::add(Index row, double value) {
  if (std::isnan(value)) missing.push_back(row);
  if (!(std::abs(value) > 0)) return;
  rows.push_back(row);
  values.push_back(value);
}

std::vector<double> Sample::entries(Index length) const {
  std::vector<double> all(length);
  for (std::size_t i = 0; i < rows.size(); ++i) all[rows[i]] = values[i];
  for (const Index row : missing) all[row] = NAN;
  return all;
}

namespace {

/// `all_rows` counts from 0.
Sample dense_sample(const double* entries, const std::vector<Index>& all_rows) {
  const Index length = std::ssize(all_rows);
  Sample sample{all_rows, {entries, entries + length}, {}};
  const auto is_listed = [](double value) { return std::abs(value) > 0; };
  const bool has_gaps = in_wide_loops([=] {
    Lanes least(HUGE_VAL);
    Lanes<>::for_each(length,
                      [&](Index lane, Index i) { Lanes<>::lower(least[lane], kSquareOfKnown(entries[i])); });
    return least.least() == 0;
  });
  if (!has_gaps) return sample;
  Index kept = 0;
  for (Index row = 0; row < length; ++row) {
    if (std::isnan(entries[row])) sample.missing.push_back(row);
    sample.values[kept] = entries[row], sample.rows[kept] = row;
    kept += is_listed(entries[row]) ? 1 : 0;
  }
  sample.values.resize(kept);
  sample.rows.resize(kept);
  return sample;
}

Sample sparse_sample(const SparseMatrix& x, Index column) {
  Sample sample;
  for (Index i = x.starts()[column]; i < x.starts()[column + 1]; ++i) sample.add(x.rows()[i], x.values()[i]);
  return sample;
}

}  // namespace

void for_each_sample(const DataView& x, int threads, const std::function<void(Index, Sample)>& f,
                     const std::function<void(Index)>& on_batch) {
  // Neighbours share their cache lines if X lies by rows.
  constexpr Index kTogether = 16;
  constexpr Index kGroupsPerThread = 8;
  const Index samples = x.shape().columns;
  std::vector<Index> all_rows(x.dense().rows());
  std::iota(all_rows.begin(), all_rows.end(), 0);
  for (Index first = 0; first < samples;) {
    const Index end = std::min(samples, first + kTogether * kGroupsPerThread * threads);
    const Index together = std::clamp<Index>((end - first) / threads, 1, kTogether);
    in_parallel(kernels::divide_up(end - first, together), threads, [&](Index group) {
      const Index own = first + group * together;
      const Index count = std::min(together, end - own);
      const auto entries = std::make_unique_for_overwrite<double[]>(x.dense().rows() * count);
      if (x.sparse() == nullptr) widen(x.dense().block(0, own, {x.shape().rows, count}), 0, entries.get());
      for (Index j = 0; j < count; ++j)
        f(own + j, x.sparse() != nullptr ? sparse_sample(*x.sparse(), own + j)
                                         : dense_sample(&entries[j * x.shape().rows], all_rows));
    });
    if (x.dense().row_stride() <= x.dense().column_stride() ||
        kernels::leaves_mapped_stretch(x.dense(), first, end, samples))
      kernels::release(x.dense());
    on_batch(first = end);
  }
}

Encoder::Encoder(const MatrixView& w, Loss loss, double parameter, Penalty penalty)
    : loss_(loss), parameter_(loss == Loss::kKl ? 1 : parameter), penalty_(penalty), columns_(w) {
  for (Index k = 0; k < columns_.columns(); ++k) {
    exponents_.push_back(scaled_norm(column_of(columns_, k)).exponent);
    scale(column_of(columns_, k), 1, -exponents_[k]);
    sums_.push_back(std::reduce(columns_.column(k), columns_.column(k + 1)));
  }
  gram_ = inner_products(columns_, columns_);
  shared_ = SharedGram(gram_);
  rows_ = Matrix(w.columns(), w.rows() + w.columns());
  columns_.view().transposed().copy_to(rows_.data(), rows_.rows());
  for (Index k = 0; k < w.columns(); ++k) rows_(k, w.rows() + k) = 1;
  for (Index row = 0; row < rows_.columns(); ++row)
    is_explained_.push_back(std::ranges::max(column_of(rows_, row)) > 0);
  std::vector<Index> features(kernels::is_least_squares(loss) ? 0 : w.rows());
  std::iota(features.begin(), features.end(), 0);
  bands_ = in_bands(rows_, features);
}

Encoder::Vector Encoder::overlaps_with(const Sample& sample) const {
  if (std::ssize(sample.rows) < columns_.rows())
    return SampleFeatures(rows_, sample.rows, sample.values).overlaps();
  // A few long sums are quicker than many short ones.
  Vector overlaps(columns_.columns());
  const auto length = static_cast<blasint>(columns_.rows());
  cblas_dgemv(CblasColMajor, CblasTrans, length, static_cast<blasint>(overlaps.size()), 1, columns_.data(),
              length, sample.values.data(), 1, 0, overlaps.data(), 1);
  return overlaps;
}

Matrix Encoder::gram_without(std::span<const Index> missing) const {
  const SampleFeatures features(rows_, missing, Vector(missing.size(), 1));
  Matrix gram = features.weighted_gram(features.values());
  std::ranges::transform(gram_.values(), gram.values(), gram.data(), std::minus{});
  return gram;
}

/// Under KL a zero's term is linear in the code, like an L1 penalty. So only the other entries are listed.
Encoder::Vector Encoder::least_divergence(const Sample& whole, Vector start, const Prior& prior,
                                          CodePenalty penalty) const {
  const Index rank = rows_.rows();
  Sample listed;
  for (std::size_t i = 0; i < whole.rows.size(); ++i) {
    if (is_explained_[whole.rows[i]]) listed.add(whole.rows[i], whole.values[i]);
  }
  const auto sum_over = [&](const std::vector<Index>& rows) {
    return SampleFeatures(rows_, rows, Vector(rows.size(), 1)).overlaps();
  };
  const Vector support = sum_over(listed.rows);
  const Vector hidden = sum_over(whole.missing);
  penalty.by_component.resize(rank);
  for (Index k = 0; k < rank; ++k)
    penalty.by_component[k].l1 += std::max(0.0, sums_[k] - hidden[k] - support[k]);
  for (Index k = 0; k < std::ssize(prior.weights); ++k) {
    const double weight = prior.weights[k] * sums_[k];
    const double typical = weight * prior.typical / std::sqrt(gram_(k, k) + DBL_MIN);
    listed.add(rows_.columns() - rank + k, typical);
    penalty.by_component[k].l1 += weight - (typical > 0 ? 1 : 0);
  }
  return newton_code(in_bands(rows_, listed.rows), std::move(listed.values), {Loss::kKl, 0, 0, 1}, penalty,
                     std::move(start));
}

Encoder::Vector Encoder::least_loss(const Sample& sample, Vector start, const kernels::FitScale& loss,
                                    const CodePenalty& penalty) const {
  Vector entries = sample.entries(rows_.columns() - rows_.rows());
  for (Index row = 0; row < std::ssize(entries); ++row)
    entries[row] = is_explained_[row] ? entries[row] : NAN;
  return newton_code(bands_, std::move(entries), loss, penalty, std::move(start));
}

Encoder::Vector Encoder::least_squares(const Matrix& gram, const Vector& overlaps, const Prior& prior,
                                       const CodePenalty& penalty) const {
  if (prior.weights.empty() && penalty.by_component.empty())
    return &gram == &gram_ ? shared_.minimum(overlaps) : non_negative_minimum(gram, overlaps);
  const CodePenalty held = with_prior(penalty, prior, 2);
  Vector held_overlaps = overlaps;
  for (Index k = 0; k < gram.rows(); ++k) held_overlaps[k] -= held.slope(k, 0);
  return non_negative_minimum(held.added_to(gram), held_overlaps);
}

/// The prior as a parabola around the typical size, as steep as a loss of this degree is at a typical entry.
CodePenalty Encoder::with_prior(CodePenalty penalty, const Prior& prior, double degree) const {
  if (!prior.weights.empty()) penalty.by_component.resize(prior.weights.size());
  for (Index k = 0; k < std::ssize(prior.weights); ++k) {
    if (prior.weights[k] == 0) continue;
    const double norm = std::sqrt(gram_(k, k));
    const double typical_entry = prior.typical * norm / sums_[k];
    const double weight = prior.weights[k] * (typical_entry > 0 ? std::pow(typical_entry, degree - 2) : 1);
    penalty.by_component[k].l2 += weight * norm * norm;
    penalty.by_component[k].l1 -= weight * norm * prior.typical;
  }
  return penalty;
}

/// A component that barely overlaps the known entries could take any size to fit their noise. The prior
/// shrinks it toward the size of the others, in proportion to the noise. Empty if there is no such component.
Encoder::Prior Encoder::prior_for(const Matrix& known_gram, const Vector& h, double residual_share) const {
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
  code.exponent =
      std::ilogb(in_wide_loops([values = sample.values.data(), count = std::ssize(sample.values)] {
        Lanes most;
        Lanes<>::for_each(count,
                          [&](Index lane, Index i) { Lanes<>::raise(most[lane], std::abs(values[i])); });
        return most.most();
      }));
  scale(sample.values, 1, -code.exponent);
  const Matrix own_gram = sample.missing.empty() ? Matrix() : gram_without(sample.missing);
  const Matrix& gram = sample.missing.empty() ? gram_ : own_gram;
  const Vector overlaps = overlaps_with(sample);
  code.squares = dot_of(sample.values, sample.values);
  const kernels::FitScale loss{loss_, 0, 0,
                               loss_ == Loss::kHuber ? std::ldexp(parameter_, -code.exponent) : parameter_};
  CodePenalty penalty;
  for (Index k = 0; penalty_.is_set() && k < rows_.rows(); ++k)
    penalty.by_component.push_back(
        rescaled(penalty_, exponents_[k] - code.exponent, -loss.degree() * code.exponent));
  const auto solve = [&](const Prior& prior) {
    if (kernels::is_least_squares(loss_)) {
      code.h = least_squares(gram, overlaps, prior, penalty);
    } else if (loss_ == Loss::kKl &&
               (3 * std::ssize(sample.rows) < rows_.columns() || !prior.weights.empty())) {
      code.h = least_divergence(sample, least_squares(gram, overlaps, prior), prior, penalty);
    } else {
      code.h = least_loss(sample, least_squares(gram, overlaps, prior), loss,
                          with_prior(penalty, prior, loss.degree()));
    }
    // Such a penalty stands for any larger one, so the code that it gives is too large.
    for (Index k = 0; k < std::ssize(penalty.by_component); ++k) {
      if (std::max(penalty.by_component[k].l1, penalty.by_component[k].l2) == kMostPenalty) code.h[k] = 0;
    }
    code.residual = code.squares;
    for (Index k = 0; k < rows_.rows(); ++k) {
      if (code.h[k] > 0) code.residual += code.h[k] * (dot_of(column_of(gram, k), code.h) - 2 * overlaps[k]);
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

Matrix Encoder::codes_of(const DataView& x, const std::function<void(Sample&)>& adjust, int threads,
                         const std::function<void()>& tick) const {
  Matrix codes(x.shape().columns, rows_.rows());
  const auto encode_one = [&](Index j, Sample sample) {
    adjust(sample);
    const Vector code = encode(std::move(sample)).h;
    for (Index k = 0; k < codes.columns(); ++k) codes(j, k) = code[k];
  };
  for_each_sample(x, threads, encode_one, [&](Index) { tick(); });
  return codes;
}

Matrix best_partners(const kernels::ScaledData& data, const Matrix& factor, kernels::Side side, int threads,
                     const std::function<void()>& tick) {
  const SparseMatrix* const sparse = data.x.sparse();
  const SparseMatrix turned = side == kH && sparse != nullptr ? sparse->transposed() : SparseMatrix();
  const DataView x =
      side == kW ? data.x : (sparse != nullptr ? DataView(turned) : data.x.dense().transposed());
  const auto to_solver_units = [&](Sample& sample) { scale(sample.values, 1, data.exponent); };
  return Encoder(factor.view(), Loss::kFrobenius).codes_of(x, to_solver_units, threads, tick);
}

}  // namespace snmf
