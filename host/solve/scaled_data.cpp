#include <array>
#include <cmath>

#include "host/core/blocks.hpp"
#include "host/core/checks.hpp"
#include "host/core/trace.hpp"
#include "host/core/weights.hpp"
#include "host/solve/plan.hpp"

namespace snmf {
namespace {

struct Strip {
  double sum = 0;
  double squares = 0;
  std::vector<SparseMatrix::Entry> missing;
};

SparseMatrix::Entry missing_at(Index row, Index column) {
  return {static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), 1};
}

/// The sum of the positive entries, and the sum of squares.
std::array<double, 2> sums_of(const Block& block) {
  return in_wide_loops([values = block.values, count = block.size()] {
    Lanes sums;
    Lanes squares;
    Lanes<>::for_each(count, [&](Index lane, Index i) {
      sums[lane] += (values[i] + std::abs(values[i])) / 2;
      squares[lane] += values[i] * values[i];
    });
    return std::array{sums.sum(), squares.sum()};
  });
}

void add_block(Strip& strip, const Block& block) {
  std::array sums = sums_of(block);
  if (std::isnan(sums[1])) {
    for (Index i = 0; i < block.size(); ++i) {
      if (!std::isnan(block.values[i])) continue;
      strip.missing.push_back(missing_at(block.row_of(i), block.column_of(i)));
      block.values[i] = 0;
    }
    sums = sums_of(block);
  }
  strip.sum += sums[0];
  strip.squares += sums[1];
}

}  // namespace

kernels::ScaledData scale_data_by(const DataView& x, int exponent, int threads) {
  const Phase phase("scale");
  kernels::ScaledData data{x, exponent};
  std::vector<SparseMatrix::Entry> missing;
  for (const Strip& strip : Blocks(x.stored(), exponent).fold_strips<Strip>(threads, add_block)) {
    data.sum += strip.sum;
    data.squares += strip.squares;
    missing.insert(missing.end(), strip.missing.begin(), strip.missing.end());
  }
  if (missing.empty()) return data;
  if (x.sparse() != nullptr) {
    missing.clear();
    x.sparse()->for_each([&](Index row, Index column, double value) {
      if (std::isnan(value)) missing.push_back(missing_at(row, column));
    });
  }
  data.missing_entries = std::make_shared<SparseMatrix>(x.shape(), std::move(missing));
  return data;
}

DataSize size_of(const kernels::ScaledData& data) {
  DataSize size = data.x.size();
  size.missing = data.missing();
  return size;
}

kernels::ScaledData scale_data(const DataView& x, int threads, bool keeps_negatives) {
  const EntryScan scan = check_factorizable(x, {.negative = keeps_negatives, .missing = true}, threads);
  return scale_data_by(x, -std::ilogb(scan.magnitude()), threads);
}

kernels::ScaledData scale_weighted_data(const DataView& x, const Options& options, int threads) {
  if (!has_weightless_entry(options.weights)) return scale_data(x, threads, options.keeps_negatives);
  const auto masked = std::make_shared<const Matrix>(without_weightless(x.dense(), options.weights));
  if (std::ranges::none_of(masked->values(), [](double value) { return value > 0; }))
    throw InputError("weights: every positive entry of the data has a weight of zero");
  kernels::ScaledData data = scale_data(masked->view(), threads, options.keeps_negatives);
  data.own_x = masked;
  return data;
}

}  // namespace snmf
