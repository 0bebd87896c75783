#include "host/solve/line_scales.hpp"

#include "host/core/blocks.hpp"

namespace snmf {
namespace {

using kernels::kH;
using kernels::kW;

/// The ratio of the largest row or column norm to the median, above which the solvers slow down.
constexpr double kUneven = 20;
/// Not even float64 can use anything finer.
constexpr double kFinestDetail = 1e-6;

}  // namespace

LineScales line_scales(const kernels::ScaledData& data) {
  const Shape shape = data.x.shape();
  const LineValues zeros{std::vector<double>(shape.rows), std::vector<double>(shape.columns)};
  LineScales scales{zeros, {}, {}};
  LineValues squares = zeros;
  for_each_stored(data.x, data.exponent, [&](Index row, Index column, double value) {
    if (std::isnan(value)) return;
    scales.sums[kW][row] += value;
    scales.sums[kH][column] += value;
    squares[kW][row] += value * value;
    squares[kH][column] += value * value;
  });

  double least_squares = data.squares - data.sum * data.full_sum() / shape.cells();
  double worst = kUneven;
  for (const kernels::Side side : {kW, kH}) {
    std::vector<double>& norms = squares[side];
    for (double& norm : norms) norm = std::sqrt(norm);
    std::erase(norms, 0.0);
    const auto median = norms.begin() + (std::ssize(norms) - 1) / 2;
    std::ranges::nth_element(norms, median);
    least_squares = std::min(least_squares, *median * *median * static_cast<double>(norms.size()));
    const double ratio = std::ranges::max(norms) / *median;
    scales.is_uneven[side] = ratio > kUneven;
    if (ratio > worst) worst = ratio, scales.uneven_side = side;
  }
  scales.finest_detail = std::max(kFinestDetail, std::sqrt(std::max(0.0, least_squares) / data.squares));
  return scales;
}

}  // namespace snmf
