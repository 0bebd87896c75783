// Lists of a dense X's known entries, with which the work follows their number where most are missing.
#pragma once

#include "host/core/blocks.hpp"
#include "kernels/problem.hpp"

namespace snmf {

/// Has f(row, column, entry in solver units) at each known entry.
template <class F>
SparseMatrix at_known_entries(const kernels::ScaledData& data, F f) {
  // SparseMatrix would drop a zero, and this is lost in any sum.
  constexpr double kNearlyZero = 1e-100;
  std::vector<SparseMatrix::Entry> entries;
  entries.reserve(data.x.shape().rows * data.x.shape().columns - data.missing());
  for_each_stored(data.x, data.exponent, [&](Index row, Index column, double entry) {
    if (std::isnan(entry)) return;
    const double value = f(row, column, entry);
    entries.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(column),
                       value != 0 ? value : kNearlyZero});
  });
  return {data.x.shape(), std::move(entries)};
}

/// The data with its `known_entries` at the shrinkage that it has, if the problem is solved from those.
inline kernels::ScaledData with_known_entries(kernels::ScaledData data, const kernels::Problem& problem) {
  if (!data.missing_entries || !problem.lists_known_entries()) return data;
  data.known_entries =
      std::make_shared<SparseMatrix>(at_known_entries(data, [&](Index row, Index column, double entry) {
        if (data.shrinkage == 0) return entry;
        const auto& [of_rows, of_columns] = *data.typical_effects;
        return entry - data.shrinkage * of_rows[row] * of_columns[column];
      }));
  return data;
}

}  // namespace snmf
