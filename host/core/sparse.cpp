#include "snmf/sparse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "snmf/errors.hpp"

namespace snmf {

SparseMatrix::SparseMatrix(Shape shape, std::vector<Entry> entries)
    : shape_(shape), starts_(shape.columns + 1) {
  for (const Entry& entry : entries) {
    if (entry.row < 0 || entry.row >= shape.rows || entry.column < 0 || entry.column >= shape.columns) {
      throw InputError(fmt::format("row {}, column {} lies outside a matrix of {} x {}", Index{entry.row} + 1,
                                   Index{entry.column} + 1, shape.rows, shape.columns));
    }
  }
  const auto place = [](const Entry& entry) { return std::pair(entry.column, entry.row); };
  if (!std::ranges::is_sorted(entries, {}, place)) std::ranges::stable_sort(entries, {}, place);
  rows_.reserve(entries.size());
  values_.reserve(entries.size());
  for (auto next = entries.begin(); next != entries.end();) {
    Entry sum = *next;
    while (++next != entries.end() && place(*next) == place(sum)) sum.value += next->value;
    if (sum.value == 0) continue;
    rows_.push_back(sum.row);
    values_.push_back(sum.value);
    ++starts_[Index{sum.column} + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

Matrix SparseMatrix::dense() const {
  Matrix result(shape_.rows, shape_.columns);
  for_each([&](Index row, Index column, double value) { result(row, column) = value; });
  return result;
}

}  // namespace snmf
