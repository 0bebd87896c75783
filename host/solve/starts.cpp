#include "host/solve/starts.hpp"

#include <algorithm>
#include <climits>
#include <numeric>
#include <random>

#include "host/core/blas.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/encoder.hpp"
#include "host/solve/leading_svd.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

double norm_of_part(std::span<const double> vector, double sign) {
  double squares = 0;
  for (const double value : vector) squares += sign * value > 0 ? value * value : 0;
  return std::sqrt(squares);
}

double sum_of(std::span<const double> vector) { return std::accumulate(vector.begin(), vector.end(), 0.0); }

bool has_own_scale(const Options& options) {
  return options.fixed_w > 0 || scale_for(options) != kernels::Scale::kFree;
}

/// The user's W, with random columns for those that it lacks, and its least-squares codes.
kernels::Factors start_from_w(const kernels::ScaledData& data, const Options& options,
                              const kernels::Problem& problem) {
  Matrix w(options.init_w.rows(), options.rank);
  const std::span<const double> given = options.init_w.values();
  std::ranges::copy(given, w.data());
  for (Index k = 0; k < options.init_w.columns(); ++k)
    scale(column_of(w, k), 1,
          has_own_scale(options) ? data.terms.w_exponent : -scaled_norm(column_of(w, k)).exponent);
  const double mean = sum_of(w.values()) / static_cast<double>(given.size());
  std::mt19937_64 random(options.seed);
  for (double& entry : entries_of(w).subspan(given.size()))
    entry = 0x1p-63 * static_cast<double>(random()) * mean;
  Matrix h = best_partners(data, w, kW, problem.threads, [] {});
  if (problem.solver != Solver::kCoordinate) kernels::lift_small_entries(h, kernels::kMostLift);
  return {std::move(w), std::move(h)};
}

/// The user's start in solver units. If its scale is far from the data's, WH is rescaled to the sum of X.
kernels::Factors given_start(const kernels::ScaledData& data, const Options& options) {
  kernels::Factors start{options.init_w, options.init_h.transposed()};
  if (has_own_scale(options)) {
    scale(entries_of(start[kW]), 1, data.terms.w_exponent);
    scale(entries_of(start[kH]), 1, data.exponent - data.terms.w_exponent);
    return start;
  }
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

}  // namespace

kernels::Factors nndsvd(const kernels::ScaledData& data, Index rank, int threads) {
  if (data.terms.has_far_outliers()) {
    Matrix clipped(data.x.dense(), data.exponent);
    for (double& entry : entries_of(clipped))
      entry = std::clamp(entry, -data.terms.most_typical, data.terms.most_typical);
    return nndsvd(scale_data_by(clipped.view(), 0, threads), rank, threads);
  }
  const SerialBlas serial;
  constexpr int kPowerIterations = 6;
  const Svd svd = leading_svd(data, rank, kPowerIterations, threads);
  kernels::Factors start{Matrix(data.x.shape().rows, rank), Matrix(data.x.shape().columns, rank)};
  for (Index k = 0; k < std::min(rank, std::ssize(svd.values)); ++k) {
    const auto norm = [&](kernels::Side side, double sign) {
      return norm_of_part(column_of(svd.vectors[side], k), sign);
    };
    const auto weight = [&](double sign) { return norm(kernels::kW, sign) * norm(kernels::kH, sign); };
    const double sign = weight(1) >= weight(-1) ? 1 : -1;
    if (weight(sign) == 0) continue;
    for (const kernels::Side side : {kernels::kW, kernels::kH}) {
      const double factor = sign * std::sqrt(svd.values[k] * weight(sign)) / norm(side, sign);
      std::ranges::transform(column_of(svd.vectors[side], k), start[side].column(k),
                             [&](double value) { return std::max(0.0, factor * value); });
    }
  }
  return start;
}

kernels::Factors suited_to(Solver solver, kernels::Factors start, double misfit) {
  if (solver == Solver::kCoordinate) return start;
  start = balanced(std::move(start));
  for (Matrix& factor : start) kernels::lift_small_entries(factor, std::min(kernels::kMostLift, misfit));
  return start;
}

kernels::Factors at_scale_of_fixed(kernels::Factors start, const kernels::ScaledData& data) {
  for (Index k = 0; data.terms.fixed_w && k < data.terms.fixed_w->columns(); ++k) {
    const std::span<const double> fixed = column_of(*data.terms.fixed_w, k);
    scale(column_of(start[kH], k), norm_of(column_of(start[kW], k)) / norm_of(fixed));
    std::ranges::copy(fixed, start[kW].column(k));
  }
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
  if (options.init == Init::kRandom || options.init == Init::kNndsvdar) return std::nullopt;
  if (options.init != Init::kGiven) return NndsvdStarts(data, problem, options.init).of(0);
  if (options.init_h.rows() > 0) return given_start(data, options);
  // Every restart gets the fixed columns.
  if (options.init_w.columns() == options.fixed_w && options.fixed_w < options.rank) return std::nullopt;
  return start_from_w(data, options, problem);
}

NndsvdStarts::NndsvdStarts(const kernels::ScaledData& data, const kernels::Problem& problem, Init init)
    : shared_(nndsvd(data, problem.rank, problem.threads)),
      fills_zeros_(init == Init::kNndsvdar),
      seed_(problem.seed),
      instance_(problem.instance) {
  if (!fills_zeros_) shared_ = suited_to(problem.solver, std::move(shared_));
}

kernels::Factors NndsvdStarts::of(Index restart) const {
  kernels::Factors start = shared_;
  std::seed_seq key{seed_, seed_ >> 32, static_cast<std::uint64_t>(instance_),
                    static_cast<std::uint64_t>(restart)};
  std::mt19937 random(key);
  for (Matrix& factor : start) {
    // As Boutsidis and Gallopoulos do, up to a hundredth of the mean.
    const double most =
        std::reduce(factor.values().begin(), factor.values().end()) / factor.shape().cells() / 100;
    for (double& entry : entries_of(factor))
      entry = fills_zeros_ && entry == 0 ? most * 0x1p-32 * (static_cast<double>(random()) + 1) : entry;
  }
  return start;
}

void NndsvdStarts::append(Index first, Index count, std::vector<kernels::Factors>& starts) const {
  for (Index restart = first; restart < first + count; ++restart) starts.push_back(of(restart));
}

}  // namespace snmf
