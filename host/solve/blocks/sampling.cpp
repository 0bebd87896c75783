#include "host/solve/blocks/sampling.hpp"

#include <random>

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/leading_svd.hpp"
#include "host/solve/some_samples.hpp"

namespace snmf {

bool draws_by_leverage(const kernels::Problem& problem) {
  return !kernels::needs_every_entry(problem.loss) && problem.missing == 0 &&
         problem.unit_l1[kernels::kH].empty() &&
         (kernels::is_least_squares(problem.loss) || problem.scale == kernels::Scale::kFree);
}

Subsample draw_subsample(const kernels::Problem& problem, const std::vector<double>& importance, Index count,
                         Index restart) {
  // Every sample keeps a chance, which bounds its weight.
  constexpr double kEvenShare = 0.1;
  const auto samples = static_cast<double>(problem.shape.columns);
  const double total = std::accumulate(importance.begin(), importance.end(), 0.0);
  std::seed_seq key{problem.seed, problem.seed >> 32, static_cast<std::uint64_t>(problem.instance),
                    static_cast<std::uint64_t>(restart), static_cast<std::uint64_t>(count)};
  std::mt19937 random(key);
  const auto point_in = [&](Index slice) {
    return (static_cast<double>(slice) + 0x1p-32 * static_cast<double>(random())) /
           static_cast<double>(count);
  };
  Subsample subsample;
  Index slice = 0;
  double point = point_in(slice);
  double passed = 0;
  for (Index column = 0; column < problem.shape.columns; ++column) {
    const double chance =
        total > 0 ? kEvenShare / samples + (1 - kEvenShare) * importance[column] / total : 1 / samples;
    passed += chance;
    double weight = 0;
    for (; slice < count && point < passed; point = point_in(++slice)) weight += 1 / (samples * chance);
    if (weight == 0) continue;
    subsample.columns.push_back(column);
    subsample.scales.push_back(
        total > 0 ? std::pow(weight, 1 / kernels::FitScale{problem.loss, 0, 0}.degree()) : 1);
  }
  return subsample;
}

Pilot pilot_of(const kernels::ScaledData& data, const kernels::Problem& problem, Index samples) {
  constexpr int kPowerIterations = 2;
  const SerialBlas serial;
  const Subsample even = draw_subsample(problem, {}, samples, 0);
  const SomeSamples some(data, even.columns, even.scales, problem.precision);
  const kernels::ScaledData part = some.alone(Loss::kFrobenius, problem.threads);
  const Svd svd = leading_svd(part, problem.rank, kPowerIterations, problem.threads);
  const Index rank = std::min(problem.rank, std::ssize(svd.values));
  const double left =
      std::max(0.0, part.squares - std::inner_product(svd.values.begin(), svd.values.begin() + rank,
                                                      svd.values.begin(), 0.0));
  // The floor keeps what the directions leave above float32's rounding.
  const double ridge = std::max(left, 1e-4 * part.squares) / static_cast<double>(problem.rank);
  Pilot pilot{Matrix(problem.shape.rows, problem.rank),
              part.squares > 0 && !data.missing_entries ? std::sqrt(left / part.squares) : 1};
  for (Index k = 0; k < rank && svd.values[k] > 0; ++k) {
    std::ranges::copy(column_of(svd.vectors[kernels::kW], k), pilot.directions.column(k));
    scale(column_of(pilot.directions, k), svd.values[k] / std::sqrt(svd.values[k] * svd.values[k] + ridge));
  }
  return pilot;
}

}  // namespace snmf
