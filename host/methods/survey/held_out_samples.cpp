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

}  // namespace

RestartRecord predict_samples(const kernels::ScaledData& data, const Options& options, Index fold,
                              const Monitor& monitor) {
  const Shape shape = data.x.shape();
  std::vector<Index> seen;
  std::vector<Index> unseen;
  const Index step = kernels::divide_up(shape.columns, kParts * kMostPredicted);
  for (Index column = 0; column < shape.columns; ++column) {
    // Of every ten neighbours, one is in each tenth.
    const Index ten = column / kParts;
    const bool is_held = (column + part_of({-1, -1 - ten}, kParts, options.seed)) % kParts == fold;
    if (!is_held || ten % step == 0) (is_held ? unseen : seen).push_back(column);
  }
  const Result fit = [&] {
    const SurveySamples fitted(data, options, seen);
    return factorize(fitted.x(), fitted.options, monitor);
  }();
  const SurveySamples held_out(data, options, unseen);
  const int exponent = data.exponent - exponent_of_copies(data, options);
  const Loss loss = working_loss(options);
  const double parameter = loss_parameter(held_out.x(), options.loss, options.beta, options.huber_delta);
  constexpr double kSeenShare = 1 - 1.0 / kQuarters;
  Fit predictions = no_predictions(data, loss);
  for (Index quarter = 0; quarter < kQuarters; ++quarter) {
    std::vector<bool> is_hidden(shape.rows);
    Matrix seen_w = fit.w;
    Matrix hidden_w(shape.rows, options.rank);
    for (Index row = 0; row < shape.rows; ++row) {
      is_hidden[row] = part_of({row, -1 - fold}, kQuarters, options.seed) == quarter;
      for (Index k = 0; is_hidden[row] && k < options.rank; ++k) std::swap(seen_w(row, k), hidden_w(row, k));
    }
    const Encoder encoder(seen_w.view(), loss, parameter,
                          {options.penalty_h.l1 * kSeenShare, options.penalty_h.l2 * kSeenShare});
    Factors factors{std::move(hidden_w), encoder.codes_of(held_out.x(), 0, fit.plan.threads, [] {})};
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
