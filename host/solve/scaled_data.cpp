#include <cmath>

#include "host/core/blocks.hpp"
#include "host/core/checks.hpp"
#include "host/core/trace.hpp"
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

void add_block(Strip& strip, const Block& block) {
  double* const end = block.values + block.size();
  double sum = std::reduce(block.values, end);
  if (std::isnan(sum)) {
    for (Index i = 0; i < block.size(); ++i) {
      if (!std::isnan(block.values[i])) continue;
      strip.missing.push_back(missing_at(block.row_of(i), block.column_of(i)));
      block.values[i] = 0;
    }
    sum = std::reduce(block.values, end);
  }
  strip.sum += sum;
  strip.squares += std::transform_reduce(block.values, end, block.values, 0.0);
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

kernels::ScaledData scale_data(const DataView& x, int threads) {
  return scale_data_by(x, -std::ilogb(check_factorizable(x, {.missing = true}, threads).largest), threads);
}

}  // namespace snmf
