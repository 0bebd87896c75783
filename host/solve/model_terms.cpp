#include "host/solve/model_terms.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/blocks.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/entry_weights.hpp"
#include "host/solve/number_range.hpp"
#include "host/solve/solution.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

constexpr double kDeltaPerMedian = 0.1;

/// Calls f(row, column, value) for the entries that are held, column by column. `step` skips columns.
/// for_each_stored goes block by block, and reads every column.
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

/// An outlier counts by its size, so one that is too large leaves the other entries' loss below rounding.
void refuse_far_outliers(double delta, double median) {
  constexpr double kLeast = 1e-12;
  if (delta < kLeast && median < kLeast) {
    throw InputError(
        fmt::format("the largest entry is over {:.0e} times the median, which is more than Huber's loss can "
                    "span; mark such "
                    "entries as missing",
                    1 / kLeast));
  }
}

void find_far_outliers(kernels::ScaledData& data, double median) {
  constexpr double kMostPerMedian = 10;
  const double most = data.terms.most_typical = kMostPerMedian * median;
  const std::vector<double> sums = column_sums(data.x, data.exponent, [most](Index, Index, double value) {
    return value > 0 ? std::min(value, most) : 0;
  });
  data.terms.typical_share = std::reduce(sums.begin(), sums.end()) / data.sum;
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

/// W and H get half of the data's exponent each, unless their penalties are so unequal that one would have to
/// be near the floor of its entries.
int share_between_penalties(const Options& options, int exponent) {
  constexpr int kHarmlessShift = 20;
  if (!options.penalty_w.is_set() || !options.penalty_h.is_set()) return exponent / 2;
  const auto logarithm = [](Penalty penalty, int own) {
    return std::max(std::log2(penalty.l1) - own, std::log2(penalty.l2) - 2 * own);
  };
  const auto excess = [&](int own) {
    return logarithm(options.penalty_w, own) - logarithm(options.penalty_h, exponent - own);
  };
  int balanced = exponent / 2;
  while (excess(balanced) > 0) ++balanced;
  while (excess(balanced) < 0) --balanced;
  return std::abs(balanced - exponent / 2) > kHarmlessShift ? balanced : exponent / 2;
}

int w_exponent_for(const Options& options, int exponent) {
  switch (scale_for(options)) {
    case kernels::Scale::kUnitW:
      return 0;
    case kernels::Scale::kUnitH:
      return exponent;
    default:
      return options.fixed_w > 0 ? -std::ilogb(*std::max_element(options.init_w.data(),
                                                                 options.init_w.column(options.fixed_w)))
                                 : share_between_penalties(options, exponent);
  }
}

std::array<Penalty, 2> penalties_for(const Options& options, int exponent, int w_exponent, double degree) {
  return {rescaled(options.penalty_w, w_exponent, degree * exponent),
          rescaled(options.penalty_h, exponent - w_exponent, degree * exponent)};
}

}  // namespace

std::array<Penalty, 2> least_squares_penalties(const Options& options, int exponent) {
  return penalties_for(options, exponent, w_exponent_for(options, exponent), 2);
}

double times_power_of_two(double value, double exponent) {
  const double whole = std::floor(exponent);
  return std::ldexp(value * std::exp2(exponent - whole), static_cast<int>(whole));
}

Penalty rescaled(Penalty penalty, int factor_exponent, double loss_exponent) {
  return {std::min(kMostPenalty, times_power_of_two(penalty.l1, loss_exponent - factor_exponent)),
          std::min(kMostPenalty, times_power_of_two(penalty.l2, loss_exponent - 2 * factor_exponent))};
}

double loss_parameter(const DataView& x, Loss loss, std::optional<double> beta,
                      std::optional<double> huber_delta) {
  if (loss == Loss::kHuber) return huber_delta ? *huber_delta : kDeltaPerMedian * median_positive_entry(x);
  if (beta_of(loss, beta) <= 0) refuse_zeros(x);
  return beta_of(loss, beta);
}

void add_up_terms(kernels::ScaledData& data, Loss loss, bool has_negatives) {
  if (!kernels::needs_every_entry(loss) && !has_negatives) return;
  kernels::ModelTerms& terms = data.terms;
  const kernels::FitScale scale = data.fit_scale(loss);
  const double degree = scale.degree();
  const auto weighted_sum = [&](auto term) {
    const bool by_entry = terms.weights && terms.weights->rows() > 1;
    std::vector<double> sums =
        by_entry
            ? column_sums(data.x, data.exponent,
                          [term, &weights = *terms.weights](Index row, Index column, double value) {
                            return weights(row, column) * term(value);
                          })
            : column_sums(data.x, data.exponent, [term](Index, Index, double value) { return term(value); });
    for (Index j = 0; !by_entry && j < std::ssize(sums); ++j) sums[j] *= terms.weight(0, j);
    return std::reduce(sums.begin(), sums.end());
  };
  const auto power = [degree](double value) {
    return std::abs(value) > 0 ? std::pow(std::abs(value), degree) : 0;
  };
  const double of_negatives =
      has_negatives
          ? weighted_sum([&](double value) { return value < 0 ? scale.entry<double>(value, 0.0) : 0; })
          : 0;
  if (kernels::needs_every_entry(loss))
    terms.data_powers = degree == 2 ? weighted_sum(kSquareOfKnown) : weighted_sum(power);
  terms.steady = std::pow(data.fit_scale(loss).misfit({of_negatives, of_negatives}), 2);
}

kernels::ScaledData with_model(kernels::ScaledData data, const Options& options) {
  kernels::ModelTerms& terms = data.terms;
  if (options.loss == Loss::kHuber) {
    const double median = median_positive_entry(data.x);
    terms.parameter = std::ldexp(options.huber_delta.value_or(kDeltaPerMedian * median), data.exponent);
    refuse_far_outliers(terms.parameter, std::ldexp(median, data.exponent));
    find_far_outliers(data, std::ldexp(median, data.exponent));
  } else {
    terms.parameter = loss_parameter(data.x, options.loss, options.beta, {});
  }
  if (options.weights.rows() > 0)
    terms.weights = std::make_shared<Matrix>(entry_weights(options.weights, data));
  Matrix fixed;
  if (options.fixed_w > 0)
    fixed = Matrix(options.init_w.view().block(0, 0, {options.init_w.rows(), options.fixed_w}));
  const double degree = data.fit_scale(working_loss(options)).degree();
  if (options.fixed_w == options.rank && degree <= 1) refuse_uncovered_features(data.x, fixed);
  add_up_terms(data, working_loss(options), options.keeps_negatives);
  terms.w_exponent = w_exponent_for(options, data.exponent);
  scale(entries_of(fixed), 1, terms.w_exponent);
  if (options.fixed_w > 0) terms.fixed_w = std::make_shared<Matrix>(std::move(fixed));
  terms.penalties = penalties_for(options, data.exponent, terms.w_exponent, degree);
  terms.w_sums_to_one = options.w_sums_to_one;
  suit_precision_to(data, working_loss(options));
  return data;
}

}  // namespace snmf
