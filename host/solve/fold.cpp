#include "host/solve/fold.hpp"

#include <random>

#include "host/core/blocks.hpp"
#include "host/core/method.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/shrinkage.hpp"
#include "host/solve/some_samples.hpp"

namespace snmf {
namespace {

/// Every second sample has between 1/10 and 1/4 of its known entries held out.
constexpr Index kLeastLostOneIn = 10;
constexpr Index kMostLostOneIn = 4;
/// Holding out never leaves a row or column with fewer known entries than this.
constexpr Index kLeastKnown = 2;

Shape fold_shape(Shape shape, Index missing, Index rank) {
  // Enough known entries to determine each of W's well, within these bounds.
  constexpr Index kKnownForEachOfW = 16;
  constexpr double kCheapKnown = 2.5e5;
  constexpr double kMostKnown = 2e6;
  const double enough =
      std::clamp(Shape{kKnownForEachOfW * rank, shape.rows}.cells(), kCheapKnown, kMostKnown);
  const double known_in_a_sample =
      (shape.cells() - static_cast<double>(missing)) / static_cast<double>(shape.columns);
  return {shape.rows,
          std::min(shape.columns, std::max(8 * rank, static_cast<Index>(enough / known_in_a_sample)))};
}

/// The missing rows of a randomly chosen sample, rotated to start at a random one.
std::vector<Index> borrowed_pattern(const SparseMatrix& missing, std::mt19937_64& random) {
  const auto place = static_cast<Index>(random() % missing.nonzeros());
  const auto end = std::ranges::upper_bound(missing.starts(), place);
  std::vector<Index> rows(missing.rows().begin() + place, missing.rows().begin() + *end);
  rows.insert(rows.end(), missing.rows().begin() + *(end - 1), missing.rows().begin() + place);
  return rows;
}

}  // namespace

double Fold::bytes(const kernels::Problem& problem) {
  const Shape shape = fold_shape(problem.shape, problem.missing, problem.rank);
  const double missing = static_cast<double>(problem.missing) * shape.cells() / problem.shape.cells();
  const double hidden = (shape.cells() - missing) / (2 * kMostLostOneIn);
  // The entries and a working copy, plus the host's and the device's lists of missing and held-out entries.
  // A loss that needs every entry adds three matrices of doubles.
  const double entry_bytes = 2 * sizeof(float) + (problem.weighs_missing_entries() ? 3 * sizeof(double) : 0);
  return shape.cells() * entry_bytes + (2 * missing + 5 * hidden) * sizeof(SparseMatrix::Entry);
}

Fold::Fold(const kernels::ScaledData& data, const Options& options, std::uint64_t seed)
    : shape_(fold_shape(data.x.shape(), data.missing(), options.rank)),
      entries_(shape_.rows * shape_.columns),
      seen_{MatrixView::column_major(entries_.data(), shape_)} {
  const std::vector<Index> places = evenly_sampled(data.x.shape().columns, shape_.columns);
  std::vector<Index> known_in_row(shape_.rows, shape_.columns);
  std::vector<Index> known_in_column(shape_.columns, shape_.rows);
  for_each_stored(data.x, data.exponent, [&](Index row, Index column, double value) {
    if (places[column] < 0) return;
    entries_[row + places[column] * shape_.rows] = static_cast<float>(value);
    if (std::isnan(value)) --known_in_row[row], --known_in_column[places[column]];
  });

  std::mt19937_64 random(seed);
  for (auto column = static_cast<Index>(seed % 2); column < shape_.columns; column += 2) {
    const Index known = known_in_column[column];
    Index& left = known_in_column[column];
    const auto hide = [&](Index row, Index one_in) {
      float& entry = entries_[row + column * shape_.rows];
      if ((known - left) * one_in >= known || std::isnan(entry) ||
          std::min(left, known_in_row[row]) <= kLeastKnown)
        return;
      held_out_.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), entry});
      entry = NAN;
      --left, --known_in_row[row];
    };
    for (const Index row : borrowed_pattern(*data.missing_entries, random)) hide(row, kMostLostOneIn);
    for (Index draw = 0; draw < shape_.rows; ++draw)
      hide(static_cast<Index>(random() % shape_.rows), kLeastLostOneIn);
  }
  seen_ = scale_data_by(seen_.x, 0, 1);
  seen_.terms = data.terms;
  std::vector<Index> columns;
  for (Index column = 0; column < std::ssize(places); ++column) {
    if (places[column] >= 0) columns.push_back(column);
  }
  seen_.terms.weights = columns_of(data.terms.weights, columns);
  Penalty& on_w = seen_.terms.penalties[kernels::kW];
  on_w = penalty_for_share(on_w, scale_for(options), shape_.cells() / data.x.shape().cells());
  add_up_terms(seen_, working_loss(options), options.keeps_negatives);
  if (seen_.missing_entries) seen_ = with_typical_values(std::move(seen_));
}

}  // namespace snmf
