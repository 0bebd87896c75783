#include "host/solve/recheck.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/trace.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/solution.hpp"
#include "snmf/project.hpp"

namespace snmf {
namespace {

using kernels::FitSums;

constexpr double kSparsenessTolerance = 1e-5;
/// Far above float32's rounding, and far below any real disagreement.
constexpr double kErrorTolerance = 1e-4;

[[noreturn]] void fail(const std::string& what) {
  throw std::runtime_error("the device's result failed its float64 check: " + what);
}

void check_factor(const Matrix& factor, std::optional<double> target, const char* name, Index fixed = 0) {
  if (!std::ranges::all_of(factor.values(),
                           [](double value) { return value >= 0 && std::isfinite(value); })) {
    fail(fmt::format("{} has a negative or non-finite entry", name));
  }
  for (Index k = fixed; target && k < factor.columns(); ++k) {
    const double actual = sparseness(column_of(factor, k));
    if (!(std::abs(actual - *target) <= kSparsenessTolerance)) {
      fail(fmt::format("component {} of {} has sparseness {}, not {}", k + 1, name, actual, *target));
    }
  }
}

/// A penalty can shrink a vector until the floor under its entries changes its sparseness.
void restore_sparseness(Matrix& factor, double target, Index fixed) {
  constexpr double kNearTheFloor = 1e-7;
  for (Index k = fixed; k < factor.columns(); ++k) {
    if (norm_of(column_of(factor, k)) < kNearTheFloor)
      move_to_sparseness(column_of(factor, k), unit_l1(factor.rows(), target));
  }
}

std::vector<FitSums> dense_sums(const kernels::Factors& factors, const kernels::ScaledData& data, int threads,
                                Loss loss) {
  std::vector<FitSums> samples(data.x.shape().columns);
  const kernels::FitScale scale = data.fit_scale(loss);
  Blocks(data.x.dense(), data.exponent).fold_strips<char>(threads, [&](char, const Block& block) {
    const Index rows = block.shape.rows;
    const auto fitted = std::make_unique_for_overwrite<double[]>(block.size());
    gemm(CblasNoTrans, CblasTrans, rows, block.shape.columns, factors[kW].columns(), 1,
         factors[kW].data() + block.first_row, factors[kW].rows(), factors[kH].data() + block.first_column,
         factors[kH].rows(), 0, fitted.get(), rows);
    for (Index i = 0; data.missing_entries && i < block.size(); ++i) {
      if (std::isnan(block.values[i])) block.values[i] = fitted[i] = 0;
    }
    for (Index j = 0; j < block.shape.columns; ++j) {
      const double* const x = block.values + j * rows;
      const double* const p = fitted.get() + j * rows;
      FitSums& sums = samples[block.first_column + j];
      sums.squares += squared_distance({x, x + rows}, {p, p + rows});
      if (kernels::is_least_squares(loss)) continue;
      const auto term = [&](double value, double fit) { return scale.entry<double>(value, fit); };
      if (!data.terms.weights)
        sums.divergence += std::transform_reduce(x, x + rows, p, 0.0, std::plus{}, term);
      for (Index i = 0; data.terms.weights && i < rows; ++i)
        sums.divergence += data.terms.weight(block.first_row + i, block.first_column + j) * term(x[i], p[i]);
    }
  });
  return samples;
}

/// Each sample's residual sums: those for an all-zero X, corrected at each non-zero.
std::vector<FitSums> sparse_sums(const kernels::Factors& factors, const kernels::ScaledData& data,
                                 int threads, Loss loss) {
  std::vector<FitSums> samples(data.x.shape().columns);
  const Matrix& h = factors[kH];
  const Matrix h_times_gram = inner_products(h.transposed(), inner_products(factors[kW], factors[kW]));
  for (Index k = 0; k < h.columns(); ++k) {
    const double w_sum = std::reduce(factors[kW].column(k), factors[kW].column(k + 1));
    for (Index j = 0; j < h.rows(); ++j)
      samples[j] = samples[j] + FitSums{h_times_gram(j, k) * h(j, k), w_sum * h(j, k)};
  }
  const FittedEntries fitted(factors);
  const SparseMatrix& sparse = *data.x.sparse();
  const PowerOfTwo unit(data.exponent);
  constexpr Index kColumnsAtOnce = 256;
  in_parallel(kernels::divide_up(h.rows(), kColumnsAtOnce), threads, [&](Index part) {
    in_wide_loops([&] {
      for (Index j = part * kColumnsAtOnce; j < std::min(h.rows(), (part + 1) * kColumnsAtOnce); ++j) {
        FitSums sums = samples[j];
        for (Index i = sparse.starts()[j]; i < sparse.starts()[j + 1]; ++i) {
          const double x = unit.times(sparse.values()[i]);
          sums = sums + kernels::sparse_correction(loss, x, fitted(sparse.rows()[i], j), std::isnan(x));
        }
        samples[j] = sums;
      }
    });
  });
  return samples;
}

/// A sample has its own code's penalty, and an even share of W's.
void add_penalties(const kernels::Factors& factors, const kernels::ModelTerms& terms,
                   std::vector<Fit>& fits) {
  const auto penalty = [&](kernels::Side side, double entry) {
    return fits.front().scale.total_per_loss() * entry *
           (terms.penalties[side].l1 + terms.penalties[side].l2 * entry / 2);
  };
  double on_w = 0;
  for (const double entry : factors[kW].values()) on_w += penalty(kW, entry);
  for (Index j = 0; j < std::ssize(fits); ++j) {
    fits[j].penalty_term = on_w / static_cast<double>(fits.size());
    for (Index k = 0; k < factors[kH].columns(); ++k) fits[j].penalty_term += penalty(kH, factors[kH](j, k));
  }
}

/// Each sample's fit, relative to the size of the whole data.
std::vector<Fit> sample_fits(const kernels::Factors& factors, const kernels::ScaledData& data, int threads,
                             Loss loss) {
  const SerialBlas serial;
  // With a weight for each sample, least squares follows from each one's squared error, which a sparse X can
  // give too.
  const bool weighs_squares = loss == Loss::kBeta && data.terms.parameter == 2 && data.terms.weights &&
                              data.terms.weights->rows() == 1;
  std::vector<Fit> fits;
  for (FitSums sums : (data.x.sparse() != nullptr ? sparse_sums : dense_sums)(
           factors, data, threads, weighs_squares ? Loss::kFrobenius : loss)) {
    if (weighs_squares) sums.divergence = data.terms.weight(0, std::ssize(fits)) * sums.squares / 2;
    fits.push_back({sums, data.fit_scale(loss)});
  }
  if (data.terms.is_penalised()) add_penalties(factors, data.terms, fits);
  if (data.shrinkage == 0) return fits;
  const FittedEntries fitted(factors);
  data.missing_entries->for_each([&](Index row, Index column, double typical) {
    const double weight = data.shrinkage * data.terms.weight(row, column);
    if (weight > 0)
      fits[column].shrinkage_term += weight * fits[column].scale.entry<double>(typical, fitted(row, column));
  });
  return fits;
}

}  // namespace

Fit measure_fit(const kernels::Factors& factors, const kernels::ScaledData& data, int threads, Loss loss) {
  Fit whole{{}, data.fit_scale(loss)};
  for (const Fit& sample : sample_fits(factors, data, threads, loss)) {
    whole.sums = whole.sums + sample.sums;
    whole.shrinkage_term += sample.shrinkage_term;
    whole.penalty_term += sample.penalty_term;
  }
  return whole;
}

std::vector<double> sample_losses(const kernels::Factors& factors, const kernels::ScaledData& data,
                                  int threads, Loss loss) {
  std::vector<double> losses;
  for (const Fit& sample : sample_fits(factors, data, threads, loss))
    losses.push_back(sample.misfit() * sample.misfit());
  return losses;
}

Fit no_predictions(const kernels::ScaledData& data, Loss loss) {
  // Below a beta of 1 the loss hardly notices a prediction that is far too large, so KL judges them.
  const bool is_lenient = data.fit_scale(loss).degree() < 1;
  return {{}, {loss, 0, 0, is_lenient ? 1 : data.terms.parameter}};
}

double add_predictions(const kernels::Factors& factors, std::span<const SparseMatrix::Entry> held_out,
                       double mean, Fit& fit, const kernels::ModelTerms& terms) {
  // Under a divergence, one positive count predicted as zero would outweigh all other entries.
  const double least_fit = fit.scale.degree() < 2 ? 1e-3 * mean : 0;
  const FittedEntries fitted(factors);
  double squared_terms = 0;
  for (const auto& [row, column, value] : held_out) {
    const double predicted = std::max(least_fit, fitted(row, column));
    const double weight = terms.weight(row, column);
    const double term = weight * fit.scale.entry<double>(value, predicted);
    fit.sums = fit.sums + FitSums{(value - predicted) * (value - predicted), term};
    squared_terms += term * term;
    fit.scale.data_squares += value * value;
    fit.scale.data_sum += value;
    fit.scale.data_powers += weight * std::pow(std::abs(value), fit.scale.degree());
  }
  return squared_terms;
}

int share_for_w(int exponent) {
  constexpr int kSafeExponent = 800;
  return std::abs(exponent) > kSafeExponent ? exponent / 2 : 0;
}

kernels::Factors in_data_units(kernels::Factors factors, const kernels::ScaledData& data) {
  const int exponent = -data.exponent;
  const int for_w = share_for_w(exponent);
  const kernels::ModelTerms& terms = data.terms;
  const Index fixed = terms.fixed_w ? terms.fixed_w->columns() : 0;
  // A device may have rounded them.
  if (fixed > 0) std::ranges::copy(terms.fixed_w->values(), factors[kW].data());
  for (Index k = 0; k < factors[kW].columns(); ++k) {
    if (k < fixed || terms.is_penalised()) {
      scale(column_of(factors[kW], k), 1, -terms.w_exponent);
      scale(column_of(factors[kH], k), 1, exponent + terms.w_exponent);
      continue;
    }
    ScaledNorm norm = scaled_norm(column_of(factors[kW], k));
    if (terms.w_sums_to_one && norm.mantissa > 0) norm.mantissa *= unit_l1_of(column_of(factors[kW], k));
    if (norm.mantissa > 0) scale(column_of(factors[kW], k), 1 / norm.mantissa, for_w - norm.exponent);
    // A dead component's zero column leaves its row of H free, and that row keeps its sparseness.
    scale(column_of(factors[kH], k), norm.mantissa > 0 ? norm.mantissa : 1, exponent - for_w + norm.exponent);
  }
  return factors;
}

void finish_result(kernels::Factors factors, const kernels::ScaledData& data, const Options& options,
                   Result& result) {
  const Phase phase("recheck");
  const Fit fit = measure_fit(factors, data, result.plan.threads, working_loss(options));
  const double error = fit.error();
  if (!(std::abs(error - result.best.relative_error) <= kErrorTolerance * std::max(1.0, error))) {
    fail(fmt::format("its relative error is {}, not {}", error, result.best.relative_error));
  }
  if (!(std::abs(fit.misfit() - result.best.misfit) <= kErrorTolerance * std::max(1.0, fit.misfit()))) {
    fail(fmt::format("its misfit is {}, not {}", fit.misfit(), result.best.misfit));
  }
  if (options.sparseness_w) restore_sparseness(factors[kW], *options.sparseness_w, options.fixed_w);
  if (options.sparseness_h) restore_sparseness(factors[kH], *options.sparseness_h, 0);
  factors = in_data_units(std::move(factors), data);
  check_factor(factors[kW], options.sparseness_w, "W", options.fixed_w);
  check_factor(factors[kH], options.sparseness_h, "H");
  result.best.relative_error = error;
  result.best.misfit = fit.misfit();
  const double unit_loss = fit.scale.data_size() / 2;
  const double exponent = -fit.scale.degree() * data.exponent;
  result.unit_loss = times_power_of_two(unit_loss, exponent);
  result.loss = times_power_of_two(unit_loss * std::pow(fit.scale.misfit(fit.sums), 2), exponent);
  result.penalty = times_power_of_two(fit.penalty_term / fit.scale.total_per_loss(), exponent);
  if (options.loss == Loss::kHuber) result.huber_delta = std::ldexp(data.terms.parameter, -data.exponent);
  result.shrinkage = data.shrinkage;
  result.h = factors[kH].transposed();
  result.w = std::move(factors[kW]);
}

}  // namespace snmf
