#include <cmath>

#include "host/core/blocks.hpp"
#include "host/core/scan.hpp"
#include "host/core/trace.hpp"
#include "host/core/weights.hpp"
#include "host/solve/plan.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

std::shared_ptr<const SparseMatrix> missing_entries_of(const DataView& x, Index count) {
  std::vector<SparseMatrix::Entry> missing;
  missing.reserve(count);
  for_each_stored(x, 0, [&](Index row, Index column, double value) {
    if (std::isnan(value))
      missing.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(column), 1});
  });
  return std::make_shared<SparseMatrix>(x.shape(), std::move(missing));
}

}  // namespace

kernels::ScaledData scale_data(const DataView& x, const EntryScan& scan) {
  return {x, scan.exponent(), scan.sum, scan.squares,
          scan.missing > 0 ? missing_entries_of(x, scan.missing) : nullptr};
}

kernels::ScaledData scale_data_by(const DataView& x, int exponent, int threads) {
  kernels::ScaledData data = scale_data(x, scan_entries(x, {threads}));
  data.sum = std::ldexp(data.sum, exponent - data.exponent);
  data.squares = std::ldexp(data.squares, 2 * (exponent - data.exponent));
  data.exponent = exponent;
  return data;
}

DataSize size_of(const kernels::ScaledData& data) {
  DataSize size = data.x.size();
  size.missing = data.missing();
  return size;
}

kernels::ScaledData scale_data(const DataView& x, int threads, bool keeps_negatives) {
  const Phase phase("scale");
  return scale_data(x, check_entries(x, {.negative = keeps_negatives, .missing = true}, threads));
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
