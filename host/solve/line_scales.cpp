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
    const double square = value * value * (data.terms.weights ? (*data.terms.weights)(row, column) : 1);
    squares[kW][row] += square;
    squares[kH][column] += square;
  });

  const double all_squares = std::reduce(squares[kW].begin(), squares[kW].end());
  double least_share = 1 - data.sum * data.full_sum() / shape.cells() / data.squares;
  double worst = kUneven;
  for (const kernels::Side side : {kW, kH}) {
    std::vector<double>& norms = squares[side];
    for (double& norm : norms) norm = std::sqrt(norm);
    std::erase(norms, 0.0);
    const auto median = norms.begin() + (std::ssize(norms) - 1) / 2;
    std::ranges::nth_element(norms, median);
    least_share = std::min(least_share, *median * *median * static_cast<double>(norms.size()) / all_squares);
    const double ratio = std::ranges::max(norms) / *median;
    scales.is_uneven[side] = ratio > kUneven;
    if (ratio > worst) worst = ratio, scales.uneven_side = side;
  }
  scales.finest_detail = std::max(kFinestDetail, std::sqrt(std::max(0.0, least_share)));
  return scales;
}

}  // namespace snmf
