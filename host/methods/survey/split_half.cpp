// Whether two halves of the samples give the same parts.
#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/weights.hpp"
#include "host/methods/survey/survey.hpp"
#include "host/solve/line_scales.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

/// Leaves what tells a part from the average sample. Its largest entry is ignored, since a component that
/// only fits the noise of one large feature recurs in any half.
void remove_average(std::span<double> part, std::vector<double> average) {
  const auto largest = std::ranges::max_element(part) - part.begin();
  part[largest] = 0;
  average[largest] = 0;
  const double squares = dot_of(average, average);
  const double along = squares > 0 ? dot_of(average, part) / squares : 0;
  std::ranges::transform(part, average, part.begin(),
                         [&](double entry, double mean) { return entry - along * mean; });
}

/// The W fitted to half of the samples, without their average. Empty if that half cannot be fitted.
Matrix parts_in_half(const kernels::ScaledData& data, const Options& options, Index split, Index half,
                     const Monitor& monitor) {
  // Of each pair of neighbours, one goes into each half.
  std::vector<Index> columns(data.x.shape().columns / 2);
  for (Index pair = 0; pair < std::ssize(columns); ++pair)
    columns[pair] = 2 * pair + (part_of({-1 - split, pair}, 2, options.seed) + half) % 2;
  SurveySamples samples(data, options, columns);
  // The halves' averages stray from that of the whole in opposite ways, so removing that one would set their
  // parts against each other.
  std::vector<double> average(data.x.shape().rows);
  bool has_positive = false;
  for_each_stored(samples.x(), data.exponent - exponent_of_copies(data, options),
                  [&](Index row, Index, double value) {
                    average[row] += std::isnan(value) ? 0 : value;
                    has_positive = has_positive || value > 0;
                  });
  if (!has_positive ||
      (options.sparseness_w && first_weightless_column(samples.options.weights.view().transposed())))
    return {};
  // A shared start would make the halves agree wherever the data leaves the fit open.
  samples.options.first_restart = 2 * split + half;
  samples.options.restarts = 1;
  Matrix w = kernels::with_unit_vectors({factorize(samples.x(), samples.options, monitor).w, {}})[kW];
  for (Index k = 0; k < w.columns(); ++k) remove_average(column_of(w, k), average);
  return w;
}

}  // namespace

std::vector<double> split_halves(const DataView& x, const Options& options, const Monitor& monitor) {
  if (options.rank == std::max<Index>(1, options.fixed_w) || x.shape().columns < 4) return {};
  const SerialBlas serial;
  const kernels::ScaledData data = scale_data(x, 1);
  if (std::ranges::count_if(line_scales(data).sums[kW], [](double sum) { return sum != 0; }) < 3) return {};
  std::vector<double> agreements;
  for (Index split = 0; split < kSplits; ++split) {
    const Matrix first = parts_in_half(data, options, split, 0, monitor);
    const Matrix second = parts_in_half(data, options, split, 1, monitor);
    if (first.columns() == 0 || second.columns() == 0) continue;
    agreements.push_back(agreement_of(match({first, first}, {second, second}).cosines, options));
  }
  return agreements;
}

}  // namespace snmf
