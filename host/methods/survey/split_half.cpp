// Whether two halves of the samples give the same parts.
#include <numeric>

#include "host/core/blas.hpp"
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
template <class T>
Matrix parts_in_half(const kernels::ScaledData& data, Options options, Index split, Index half,
                     const Monitor& monitor) {
  // Of each pair of neighbours, one goes into each half.
  const Shape shape{data.x.shape().rows, data.x.shape().columns / 2};
  std::vector<T> entries(shape.rows * shape.columns);
  Matrix weights(options.weights.rows(), options.weights.rows() > 0 ? shape.columns : 0);
  for (Index pair = 0; pair < shape.columns; ++pair) {
    const Index column = 2 * pair + (part_of({-1 - split, pair}, 2, options.seed) + half) % 2;
    data.x.dense()
        .block(0, column, {shape.rows, 1})
        .copy_to(entries.data() + pair * shape.rows, 0, exponent_of_copies(data, options));
    if (weights.rows() > 0) std::ranges::copy(column_of(options.weights, column), weights.column(pair));
  }
  if (std::ranges::none_of(entries, [](T value) { return value > 0; })) return {};
  if (options.sparseness_w && first_weightless_column(weights.view().transposed())) return {};
  const MatrixView x = MatrixView::column_major(entries.data(), shape);
  // A shared start would make the halves agree wherever the data leaves the fit open.
  options.first_restart = 2 * split + half;
  options.restarts = 1;
  options.weights = std::move(weights);
  // W's penalty is set against the loss of all the samples.
  options.penalty_w = {options.penalty_w.l1 / 2, options.penalty_w.l2 / 2};
  options.verdict = Judge::kNever;
  Matrix w = kernels::with_unit_vectors({factorize(x, options, monitor).w, {}})[kW];
  // The halves' averages stray from that of the whole in opposite ways, so removing that one would set their
  // parts against each other.
  std::vector<double> average(shape.rows);
  for (Index i = 0; i < std::ssize(entries); ++i)
    average[i % shape.rows] += std::isnan(entries[i]) ? 0 : entries[i];
  scale(average, 1, data.exponent - exponent_of_copies(data, options));
  for (Index k = 0; k < w.columns(); ++k) remove_average(column_of(w, k), average);
  return w;
}

}  // namespace

std::vector<double> split_halves(const MatrixView& x, const Options& options, const Monitor& monitor) {
  if (options.rank == 1 || x.columns() < 4) return {};
  const SerialBlas serial;
  const kernels::ScaledData data = scale_data(x, 1);
  if (std::ranges::count_if(line_scales(data).sums[kW], [](double sum) { return sum != 0; }) < 3) return {};
  const auto parts = copies_in_float32(options) ? parts_in_half<float> : parts_in_half<double>;
  std::vector<double> agreements;
  for (Index split = 0; split < kSplits; ++split) {
    const Matrix first = parts(data, options, split, 0, monitor);
    const Matrix second = parts(data, options, split, 1, monitor);
    if (first.columns() == 0 || second.columns() == 0) continue;
    const std::vector<double> cosines = match({first, first}, {second, second}).cosines;
    agreements.push_back(std::reduce(cosines.begin(), cosines.end()) / static_cast<double>(options.rank));
  }
  return agreements;
}

}  // namespace snmf
