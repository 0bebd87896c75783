// A fold that holds out whole samples. Each quarter of one's features is predicted from the code that the
// other three quarters give it, as topic models do by document completion.
#include "host/core/blocks.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/methods/survey/survey.hpp"
#include "host/solve/encoder.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/solution.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

constexpr Index kQuarters = 4;
/// More would take longer to encode than the fold does to fit, and add little.
constexpr Index kMostPredicted = 2000;

/// What the entries that are not listed add, which are zeros. W has none but the quarter's rows.
kernels::FitSums sums_at_zeros(const Factors& factors, std::span<const SparseMatrix::Entry> listed) {
  kernels::FitSums sums{dot_of(inner_products(factors[kW], factors[kW]).values(),
                               inner_products(factors[kH], factors[kH]).values()),
                        0};
  for (Index k = 0; k < factors[kW].columns(); ++k) {
    const auto sum_of = [&](const Matrix& factor) {
      return std::reduce(factor.column(k), factor.column(k + 1));
    };
    sums.divergence += sum_of(factors[kW]) * sum_of(factors[kH]);
  }
  const FittedEntries fitted(factors);
  for (const auto& [row, column, value] : listed)
    sums = sums + kernels::sparse_correction(Loss::kKl, value, fitted(row, column), true);
  return sums;
}

/// Of every `parts` neighbouring rows or columns, one is in each part.
Index part_among_neighbours(Index line, Index parts, Index key, std::uint64_t seed) {
  return (line + part_of({-1 - key, -1 - line / parts}, parts, seed)) % parts;
}

/// Whether the other rows show too little of some component to tell its size.
bool hides_a_component(const Matrix& w, const Matrix& hidden_w) {
  for (Index k = 0; k < w.columns(); ++k) {
    const double hidden_share = std::pow(norm_of(column_of(hidden_w, k)) / norm_of(column_of(w, k)), 2);
    if (hidden_share > 1 - Encoder::kWellSeen) return true;
  }
  return false;
}

/// H', from all but the hidden rows. Rows of zeros in W let the samples share one Gram matrix, but only
/// missing entries get the prior that keeps a hidden component's size in bounds.
Matrix codes_without(const std::vector<Index>& hidden, const Matrix& w, const Matrix& hidden_w,
                     const DataView& x, const Options& options, int threads) {
  constexpr double kSeenShare = 1 - 1.0 / kQuarters;
  const bool needs_prior = hides_a_component(w, hidden_w);
  Matrix seen_w = w;
  if (!needs_prior) std::ranges::transform(w.values(), hidden_w.values(), seen_w.data(), std::minus{});
  const Encoder encoder(seen_w.view(), working_loss(options),
                        loss_parameter(x, options.loss, options.beta, options.huber_delta),
                        {options.penalty_h.l1 * kSeenShare, options.penalty_h.l2 * kSeenShare});
  const auto hide = [&](Sample& sample) {
    if (!needs_prior) return;
    Sample seen{{}, {}, hidden};
    for (std::size_t i = 0; i < sample.rows.size(); ++i) {
      if (!std::ranges::binary_search(hidden, sample.rows[i])) seen.add(sample.rows[i], sample.values[i]);
    }
    sample = std::move(seen);
  };
  return encoder.codes_of(x, hide, threads, [] {});
}

}  // namespace

RestartRecord predict_samples(const kernels::ScaledData& data, const Options& options, Index fold,
                              const Monitor& monitor) {
  const Shape shape = data.x.shape();
  std::vector<Index> seen;
  std::vector<Index> unseen;
  const Index step = kernels::divide_up(shape.columns, kParts * kMostPredicted);
  for (Index column = 0; column < shape.columns; ++column) {
    const bool is_held = part_among_neighbours(column, kParts, 0, options.seed) == fold;
    if (!is_held || column / kParts % step == 0) (is_held ? unseen : seen).push_back(column);
  }
  const Result fit = [&] {
    const SurveySamples fitted(data, options, seen);
    return factorize(fitted.x(), fitted.options, monitor);
  }();
  const SurveySamples held_out(data, options, unseen);
  const int exponent = data.exponent - exponent_of_copies(data, options);
  const Loss loss = working_loss(options);
  Fit predictions = no_predictions(data, loss);
  for (Index quarter = 0; quarter < kQuarters; ++quarter) {
    std::vector<bool> is_hidden(shape.rows);
    std::vector<Index> hidden_rows;
    Factors factors{Matrix(shape.rows, options.rank), Matrix()};
    for (Index row = 0; row < shape.rows; ++row) {
      if (part_among_neighbours(row, kQuarters, 1 + fold, options.seed) != quarter) continue;
      is_hidden[row] = true;
      hidden_rows.push_back(row);
      for (Index k = 0; k < options.rank; ++k) factors[kW](row, k) = fit.w(row, k);
    }
    factors[kH] = codes_without(hidden_rows, fit.w, factors[kW], held_out.x(), options, fit.plan.threads);
    scale(entries_of(factors[kH]), 1, exponent);
    std::vector<SparseMatrix::Entry> hidden;
    const bool lists_zeros = kernels::needs_every_entry(loss);
    for_each_stored(held_out.x(), exponent, [&](Index row, Index column, double value) {
      if (is_hidden[row] && (value != 0 || lists_zeros))
        hidden.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), value});
    });
    add_predictions(factors, hidden, data.sum / shape.cells(), predictions, data.terms);
    if (!lists_zeros) predictions.sums = predictions.sums + sums_at_zeros(factors, hidden);
  }
  if (predictions.scale.data_sum == 0)
    throw InputError("a tenth of the samples holds nothing but zeros, so there are too few for a survey");
  RestartRecord record = fit.best;
  record.misfit = predictions.misfit();
  return record;
}

}  // namespace snmf
