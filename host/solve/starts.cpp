#include "host/solve/starts.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include "host/core/sparseness.hpp"
#include "host/solve/nndsvd.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

double sum_of(std::span<const double> vector) { return std::accumulate(vector.begin(), vector.end(), 0.0); }

/// Factors in other units than the data's are brought to the data's total.
kernels::Factors given_start(const kernels::ScaledData& data, const Options& options) {
  kernels::Factors start{options.init_w, options.init_h.transposed()};
  const int heaviest = take_out_scale(start);
  double total = 0;
  for (Index k = 0; k < options.rank; ++k)
    total += sum_of(column_of(start[kW], k)) * sum_of(column_of(start[kH], k));
  if (total == 0) return start;
  constexpr double kFarOff = 1e6;
  const double as_given = std::ldexp(1.0, heaviest + data.exponent);
  const double to_match = data.full_sum() / total;
  const bool same_units = as_given < to_match * kFarOff && as_given > to_match / kFarOff;
  for (Index k = 0; k < options.rank; ++k) scale(column_of(start[kH], k), same_units ? as_given : to_match);
  return start;
}

/// To a share of their row's mean, or in a row of zeros of the factor's.
void lift_small_entries(Matrix& factor, double share) {
  const double overall = sum_of(factor.values()) / factor.shape().cells();
  for (Index row = 0; row < factor.rows(); ++row) {
    double mean = 0;
    for (Index k = 0; k < factor.columns(); ++k)
      mean += factor(row, k) / static_cast<double>(factor.columns());
    for (Index k = 0; k < factor.columns(); ++k)
      factor(row, k) = std::max(factor(row, k), (mean > 0 ? mean : overall) * share);
  }
}

}  // namespace

kernels::Factors suited_to(Solver solver, kernels::Factors start, double misfit) {
  if (solver == Solver::kCoordinate) return start;
  start = balanced(std::move(start));
  for (Matrix& factor : start) lift_small_entries(factor, std::min(0.01, misfit));
  return start;
}

int take_out_scale(kernels::Factors& factors) {
  const Index rank = factors[kW].columns();
  std::vector<ScaledNorm> weights(rank, ScaledNorm{1, 0});
  int heaviest = INT_MIN / 2;
  for (Index k = 0; k < rank; ++k) {
    for (Matrix& factor : factors) {
      const ScaledNorm norm = scaled_norm(column_of(factor, k));
      if (norm.mantissa > 0) scale(column_of(factor, k), 1 / norm.mantissa, -norm.exponent);
      weights[k] = {weights[k].mantissa * norm.mantissa, weights[k].exponent + norm.exponent};
    }
    if (weights[k].mantissa > 0) heaviest = std::max(heaviest, weights[k].exponent);
  }
  for (Index k = 0; k < rank; ++k) {
    if (weights[k].mantissa == 0) continue;
    scale(column_of(factors[kH], k), std::ldexp(weights[k].mantissa, weights[k].exponent - heaviest));
  }
  return heaviest;
}

std::optional<kernels::Factors> chosen_start(const kernels::ScaledData& data, const Options& options,
                                             const kernels::Problem& problem) {
  if (options.init == Init::kRandom) return std::nullopt;
  if (options.init == Init::kGiven) return given_start(data, options);
  return suited_to(problem.solver, nndsvd(data, options.rank, problem.threads));
}

}  // namespace snmf
