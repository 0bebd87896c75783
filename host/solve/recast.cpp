#include "host/solve/recast.hpp"

#include <algorithm>

#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

bool scales_samples(const DataSize& size, const Options& options) {
  // Beyond this, float32 would lose the lightest samples.
  constexpr double kMostWeightRatio = 1e8;
  const std::span<const double> weights = options.weights.values();
  if (options.weights.shape() != Shape{1, size.shape.columns} || weights.empty()) return false;
  const double least = std::ranges::max(weights) / kMostWeightRatio;
  // Scaling would change H's sparseness or norm, the penalties, and the typical values of missing entries.
  return least > 0 && std::isfinite(least) &&
         std::ranges::all_of(weights, [&](double weight) { return weight >= least; }) &&
         kernels::is_least_squares(working_loss(options.loss, options.beta, false)) &&
         options.solver != Solver::kExtrapolated && options.solver != Solver::kMultiplicative &&
         !options.sparseness_h && scale_for(options) == kernels::Scale::kFree && size.missing == 0;
}

/// A smaller matrix's restarts may be polished to float64's rounding, and wider entries might overflow.
Precision precision_of_copy(const DataSize& size, const Options& options) {
  return size.shape.cells() > kMostCellsPolished && size.entry_bytes <= sizeof(float) && size.nonzeros == 0
             ? options.precision
             : Precision::kFloat64;
}

bool is_better_turned(const DataSize& size, const Options& options) {
  constexpr Index kLeastRowsPerColumn = 16;
  // The blocks path could make no use of a given W.
  return size.shape.rows / kLeastRowsPerColumn >= size.shape.columns && options.path == Path::kAuto &&
         options.init != Init::kGiven && options.weights.rows() == 0 && size.nonzeros == 0 &&
         resolve(recast_size(Recasting::kTurned, size), recast_options(Recasting::kTurned, options))
             .prefers_blocks;
}

/// None is above 1, so no entry overflows.
std::vector<double> scales_for(const Matrix& weights) {
  const double most = std::ranges::max(weights.values());
  std::vector<double> scales(weights.columns());
  std::ranges::transform(weights.values(), scales.begin(),
                         [&](double weight) { return std::sqrt(weight / most); });
  return scales;
}

void scale_columns(Matrix& matrix, const std::vector<double>& scales) {
  for (Index j = 0; j < matrix.columns(); ++j) scale(column_of(matrix, j), scales[j]);
}

Factors shifted(Factors factors, int w_shift) {
  if (w_shift != 0) scale(entries_of(factors[kW]), 1, w_shift), scale(entries_of(factors[kH]), 1, -w_shift);
  return factors;
}

template <class Operation>
Factors mapped(Factors factors, const FactorMap& map, Operation operation) {
  if (map.is_turned) std::swap(factors[kW], factors[kH]);
  for (Index k = 0; !map.sample_scales.empty() && k < factors[kH].columns(); ++k)
    std::ranges::transform(column_of(factors[kH], k), map.sample_scales, factors[kH].column(k), operation);
  return factors;
}

}  // namespace

Recasting recasting_for(const DataSize& size, const Options& options) {
  if (scales_samples(size, options)) return Recasting::kScaledSamples;
  return is_better_turned(size, options) ? Recasting::kTurned : Recasting::kNone;
}

DataSize recast_size(Recasting how, DataSize size) {
  if (how == Recasting::kTurned) size.shape = size.shape.transposed();
  if (how != Recasting::kScaledSamples) return size;
  // The scaled copy, and the user's matrix beside it.
  size.entry_bytes = sizeof(double) + (size.is_paged ? 0 : size.entry_bytes);
  size.is_paged = false;
  return size;
}

Options recast_options(Recasting how, Options options) {
  if (how == Recasting::kTurned) {
    std::swap(options.sparseness_w, options.sparseness_h);
    std::swap(options.penalty_w, options.penalty_h);
  }
  if (how != Recasting::kScaledSamples) return options;
  // Any other shape is refused later.
  if (options.init_h.columns() == options.weights.columns())
    scale_columns(options.init_h, scales_for(options.weights));
  options.weights = {};
  return options;
}

Factors FactorMap::into(Factors factors) const {
  return mapped(shifted(std::move(factors), w_shift), *this, std::multiplies{});
}
Factors FactorMap::back(Factors factors) const {
  return shifted(mapped(std::move(factors), *this, std::divides{}), -w_shift);
}

Recast::Recast(Recasting how, const DataView& x, const Options& options)
    : how_(how), given_options_(options), x_(x) {
  if (how == Recasting::kNone) return;
  own_options_ = recast_options(how, options);
  if (how == Recasting::kTurned) {
    x_ = x.dense().transposed();
    return;
  }
  std::vector<Index> columns(x.shape().columns);
  std::iota(columns.begin(), columns.end(), 0);
  x_ = scaled_
           .emplace(kernels::ScaledData{x}, columns, scales_for(options.weights),
                    precision_of_copy(x.size(), options))
           .part()
           .x;
}

kernels::ScaledData Recast::scaled(kernels::ScaledData given, int threads) const {
  if (how_ == Recasting::kScaledSamples) return scale_data(x_, threads);
  if (how_ == Recasting::kTurned) given.x = x_;
  return given;
}

FactorMap Recast::factor_map(const kernels::ScaledData& given, const kernels::ScaledData& own) const {
  if (how_ == Recasting::kNone) return {};
  if (how_ == Recasting::kTurned)
    return {true,
            {},
            given.terms.is_penalised() ? own.exponent - own.terms.w_exponent - given.terms.w_exponent : 0};
  FactorMap map{false, scales_for(given_options_.weights)};
  scale(map.sample_scales, 1, own.exponent - given.exponent);
  return map;
}

}  // namespace snmf
