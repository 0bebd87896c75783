#include "host/solve/model_terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/core/blocks.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/solution.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// Calls f(row, column, value) for the entries that are held, column by column. `step` skips columns.
/// Unlike that of for_each_stored, f may throw.
template <class F>
void for_each_entry(const DataView& x, Index step, F f) {
  if (x.sparse() != nullptr) return x.sparse()->for_each(f);
  std::vector<double> entries(x.shape().rows);
  for (Index column = 0; column < x.shape().columns; column += step) {
    x.dense().block(0, column, {x.shape().rows, 1}).copy_to(entries.data(), 0);
    for (Index row = 0; row < x.shape().rows; ++row) f(row, column, entries[row]);
  }
}

double median_positive_entry(const DataView& x) {
  // This many entries are plenty, unless none of them is positive.
  constexpr double kEnough = 1e7;
  std::vector<double> entries;
  for (const auto step : {1 + static_cast<Index>(x.shape().cells() / kEnough), Index{1}}) {
    if (!entries.empty()) break;
    for_each_entry(x, step, [&](Index, Index, double value) {
      if (value > 0) entries.push_back(value);
    });
  }
  return entries.empty() ? 1 : median_of(std::move(entries));
}

void refuse_zeros(const DataView& x) {
  const auto refuse = [](const std::string& where) {
    throw InputError(
        where +
        ", at which this divergence is infinite; add a small constant to the data, or use a beta above 0");
  };
  if (x.sparse() != nullptr && static_cast<double>(x.sparse()->nonzeros()) < x.shape().cells())
    refuse("the matrix has zeros");
  for_each_entry(x, 1, [&](Index row, Index column, double value) {
    if (value == 0) refuse(fmt::format("row {}, column {} is zero", row + 1, column + 1));
  });
}

/// A weight for every entry, with a mean of 1.
Matrix entry_weights(const Matrix& given, Shape shape) {
  Matrix weights(MatrixView(given.data(), shape, given.rows() == 1 ? 0 : 1, given.rows()));
  scale(entries_of(weights), 1, -std::ilogb(std::ranges::max(given.values())));
  scale(entries_of(weights), shape.cells() / std::reduce(weights.values().begin(), weights.values().end()));
  return weights;
}

/// FitScale::data_powers.
double weighted_powers(const kernels::ScaledData& data, double degree) {
  const PowerOfTwo unit(data.exponent);
  double sum = 0;
  for_each_entry(data.x, 1, [&](Index row, Index column, double value) {
    if (value > 0)
      sum +=
          (data.terms.weights ? (*data.terms.weights)(row, column) : 1) * std::pow(unit.times(value), degree);
  });
  if (sum == 0) throw InputError("weights: every positive entry of the data has a weight of zero");
  return sum;
}

void refuse_uncovered_features(const DataView& x, const Matrix& w) {
  const Matrix rows = w.transposed();
  for_each_entry(x, 1, [&](Index row, Index, double value) {
    if (value > 0 && std::ranges::max(column_of(rows, row)) == 0) {
      throw InputError(
          fmt::format("feature {} is in the data but in no fixed component, so the divergence is infinite; "
                      "leave it out, or raise the rank",
                      row + 1));
    }
  });
}

int w_exponent_for(const Options& options, const Matrix& fixed, int exponent) {
  switch (scale_for(options)) {
    case kernels::Scale::kUnitW:
      return 0;
    case kernels::Scale::kUnitH:
      return exponent;
    default:
      return options.fixed_w > 0 ? -std::ilogb(std::ranges::max(fixed.values())) : exponent / 2;
  }
}

}  // namespace

double times_power_of_two(double value, double exponent) {
  const double whole = std::floor(exponent);
  return std::ldexp(value * std::exp2(exponent - whole), static_cast<int>(whole));
}

Penalty rescaled(Penalty penalty, int factor_exponent, double loss_exponent) {
  // Past this a penalty makes its factor zero anyway, and it must fit into float32.
  constexpr double kMost = 1e18;
  return {std::min(kMost, times_power_of_two(penalty.l1, loss_exponent - factor_exponent)),
          std::min(kMost, times_power_of_two(penalty.l2, loss_exponent - 2 * factor_exponent))};
}

double loss_parameter(const DataView& x, Loss loss, std::optional<double> beta,
                      std::optional<double> huber_delta) {
  constexpr double kDeltaPerMedian = 0.1;
  if (loss == Loss::kHuber) return huber_delta ? *huber_delta : kDeltaPerMedian * median_positive_entry(x);
  if (beta_of(loss, beta) <= 0) refuse_zeros(x);
  return beta_of(loss, beta);
}

kernels::ScaledData with_model(kernels::ScaledData data, const Options& options) {
  kernels::ModelTerms& terms = data.terms;
  terms.parameter = loss_parameter(data.x, options.loss, options.beta, options.huber_delta);
  if (options.loss == Loss::kHuber) terms.parameter = std::ldexp(terms.parameter, data.exponent);
  if (options.weights.rows() > 0)
    terms.weights = std::make_shared<Matrix>(entry_weights(options.weights, data.x.shape()));
  Matrix fixed;
  if (options.fixed_w > 0)
    fixed = Matrix(options.init_w.view().block(0, 0, {options.init_w.rows(), options.fixed_w}));
  const double degree = data.fit_scale(working_loss(options)).degree();
  if (options.fixed_w == options.rank && degree <= 1) refuse_uncovered_features(data.x, fixed);
  if (kernels::needs_every_entry(working_loss(options))) terms.data_powers = weighted_powers(data, degree);
  terms.w_exponent = w_exponent_for(options, fixed, data.exponent);
  scale(entries_of(fixed), 1, terms.w_exponent);
  if (options.fixed_w > 0) terms.fixed_w = std::make_shared<Matrix>(std::move(fixed));
  const double loss_exponent = degree * data.exponent;
  terms.penalties = {rescaled(options.penalty_w, terms.w_exponent, loss_exponent),
                     rescaled(options.penalty_h, data.exponent - terms.w_exponent, loss_exponent)};
  terms.w_sums_to_one = options.w_sums_to_one;
  return data;
}

}  // namespace snmf
