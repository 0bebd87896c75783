#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf {

/// A matrix that holds only its non-zero entries, column by column.
class SNMF_API SparseMatrix {
 public:
  struct Entry {
    std::int32_t row;
    std::int32_t column;
    double value;
  };

  SparseMatrix() = default;
  /// Entries may come in any order, with indices from 0. Duplicates are summed, and zeros are dropped.
  /// Throws InputError if an entry lies outside the shape.
  SparseMatrix(Shape shape, std::vector<Entry> entries);
  /// The same from compressed columns, as `starts`, `rows` and `values` give them. This needs no sorting.
  SparseMatrix(Shape shape, std::vector<Index> starts, std::vector<std::int32_t> rows,
               std::vector<double> values);

  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] Index nonzeros() const { return std::ssize(values_); }
  /// Column j has the entries from starts()[j] up to starts()[j + 1], by row.
  [[nodiscard]] const std::vector<Index>& starts() const { return starts_; }
  [[nodiscard]] const std::vector<std::int32_t>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<double>& values() const { return values_; }

  /// Calls f(row, column, value), column by column.
  template <class F>
  void for_each(F f) const {
    for (Index column = 0; column < shape_.columns; ++column) {
      for (Index i = starts_[column]; i < starts_[column + 1]; ++i) f(Index{rows_[i]}, column, values_[i]);
    }
  }

  [[nodiscard]] SparseMatrix transposed() const {
    SparseMatrix result;
    result.shape_ = shape_.transposed();
    result.starts_.resize(shape_.rows + 1);
    result.rows_.resize(rows_.size());
    result.values_.resize(values_.size());
    for (const Index row : rows_) ++result.starts_[row + 1];
    std::partial_sum(result.starts_.begin(), result.starts_.end(), result.starts_.begin());
    std::vector<Index> next = result.starts_;
    for_each([&](Index row, Index column, double value) {
      result.rows_[next[row]] = static_cast<std::int32_t>(column);
      result.values_[next[row]++] = value;
    });
    return result;
  }
  [[nodiscard]] Matrix dense() const;

 private:
  void tidy_columns();

  Shape shape_;
  std::vector<Index> starts_{0};
  std::vector<std::int32_t> rows_;
  std::vector<double> values_;
};

/// What a job's plan needs to know of its matrix.
struct DataSize {
  Shape shape;
  std::size_t entry_bytes = sizeof(double);
  /// 0 for a dense matrix.
  Index nonzeros = 0;
  Index missing = 0;
  /// See MatrixView::paged.
  bool is_paged = false;
};

/// A non-owning view of a dense or sparse matrix.
class DataView {
 public:
  DataView(const MatrixView& dense) : dense_(dense) {}
  DataView(const SparseMatrix& sparse) : dense_(Matrix().view()), sparse_(&sparse) {}

  [[nodiscard]] Shape shape() const { return sparse_ != nullptr ? sparse_->shape() : dense_.shape(); }
  /// Empty if the matrix is sparse.
  [[nodiscard]] const MatrixView& dense() const { return dense_; }
  /// Null if the matrix is dense.
  [[nodiscard]] const SparseMatrix* sparse() const { return sparse_; }
  /// Every entry that is stored: a sparse matrix's as one column.
  [[nodiscard]] MatrixView stored() const {
    return sparse_ == nullptr ? dense_
                              : MatrixView::column_major(sparse_->values().data(), {sparse_->nonzeros(), 1});
  }
  /// Does not scan the entries, so `missing` is 0.
  [[nodiscard]] DataSize size() const {
    return {shape(), dense_.entry_bytes(), sparse_ != nullptr ? sparse_->nonzeros() : 0, 0,
            dense_.is_paged()};
  }

 private:
  MatrixView dense_;
  const SparseMatrix* sparse_ = nullptr;
};

}  // namespace snmf
