#include "snmf/sparse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "host/core/wide_loops.hpp"
#include "snmf/errors.hpp"

namespace snmf {

namespace {

[[noreturn]] void refuse_place(Shape shape, Index row, Index column) {
  throw InputError(fmt::format("row {}, column {} lies outside a matrix of {} x {}", row + 1, column + 1,
                               shape.rows, shape.columns));
}

inline void check_within(Shape shape, Index row, Index column) {
  if (row < 0 || row >= shape.rows || column < 0 || column >= shape.columns) refuse_place(shape, row, column);
}

/// Equal rows keep their order, and so does their sum.
void sort_by_row(std::span<std::int32_t> rows, double* values) {
  if (std::ranges::is_sorted(rows)) return;
  std::vector<std::pair<std::int32_t, double>> entries(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) entries[i] = {rows[i], values[i]};
  std::ranges::stable_sort(entries, {}, &std::pair<std::int32_t, double>::first);
  for (std::size_t i = 0; i < rows.size(); ++i) std::tie(rows[i], values[i]) = entries[i];
}

/// Whether each column's rows rise within the shape, and no value is zero. Most matrices come so.
bool is_tidy(const SparseMatrix& x) {
  return in_wide_loops([&, rows = x.rows().data(), values = x.values().data()] {
    int faults = 0;
    for (Index column = 0; column < x.shape().columns && faults == 0; ++column) {
      const Index first = x.starts()[column];
      const Index end = x.starts()[column + 1];
      if (first < end && (rows[first] < 0 || rows[end - 1] >= x.shape().rows)) return false;
#pragma omp simd reduction(| : faults)
      for (Index i = first + 1; i < end; ++i) faults |= rows[i] <= rows[i - 1] ? 1 : 0;
    }
    double zeros = 0;
#pragma omp simd reduction(+ : zeros)
    for (Index i = 0; i < x.nonzeros(); ++i) zeros += values[i] == 0 ? 1 : 0;
    return faults == 0 && zeros == 0;
  });
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the entries are freed as soon as this returns
SparseMatrix::SparseMatrix(Shape shape, std::vector<Entry> entries)
    : shape_(shape), starts_(shape.columns + 1), rows_(entries.size()), values_(entries.size()) {
  for (const Entry& entry : entries) {
    check_within(shape, entry.row, entry.column);
    ++starts_[entry.column];
  }
  // Each column is filled from its end, which leaves its start.
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    const Index place = --starts_[entry->column];
    rows_[place] = entry->row;
    values_[place] = entry->value;
  }
  tidy_columns();
}

SparseMatrix::SparseMatrix(Shape shape, std::vector<Index> starts, std::vector<std::int32_t> rows,
                           std::vector<double> values)
    : shape_(shape), starts_(std::move(starts)), rows_(std::move(rows)), values_(std::move(values)) {
  if (shape.columns < 0 || std::ssize(starts_) != shape.columns + 1 || starts_.front() != 0 ||
      !std::ranges::is_sorted(starts_) || starts_.back() > std::ssize(rows_) ||
      rows_.size() != values_.size())
    throw InputError("the sparse matrix's arrays do not agree with each other, or with its shape");
  if (starts_.back() == nonzeros() && is_tidy(*this)) return;
  for_each([&](Index row, Index column, double /*value*/) { check_within(shape, row, column); });
  tidy_columns();
}

/// Sorts each column, sums its duplicates and drops its zeros, in place.
void SparseMatrix::tidy_columns() {
  Index kept = 0;
  for (Index column = 0, next = 0; column < shape_.columns; ++column) {
    const Index end = starts_[column + 1];
    sort_by_row({rows_.data() + next, rows_.data() + end}, values_.data() + next);
    while (next < end) {
      const std::int32_t row = rows_[next];
      double sum = values_[next];
      while (++next < end && rows_[next] == row) sum += values_[next];
      rows_[kept] = row;
      values_[kept] = sum;
      kept += sum != 0 ? 1 : 0;
    }
    starts_[column + 1] = kept;
  }
  rows_.resize(kept);
  values_.resize(kept);
}

Matrix SparseMatrix::dense() const {
  Matrix result(shape_.rows, shape_.columns);
  for_each([&](Index row, Index column, double value) { result(row, column) = value; });
  return result;
}

}  // namespace snmf
