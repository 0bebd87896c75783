#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "snmf/export.hpp"

namespace snmf {

using Index = std::int64_t;

struct Shape {
  Index rows = 0;
  Index columns = 0;

  [[nodiscard]] Shape transposed() const { return {columns, rows}; }
  [[nodiscard]] double cells() const { return static_cast<double>(rows) * static_cast<double>(columns); }
  bool operator==(const Shape&) const = default;
};

/// Multiplies by 2^exponent in two steps, because that number itself overflows for subnormal data.
class PowerOfTwo {
 public:
  explicit PowerOfTwo(int exponent)
      : first_(std::ldexp(1.0, exponent / 2)), second_(std::ldexp(1.0, exponent - exponent / 2)) {}
  [[nodiscard]] double times(double value) const { return value * first_ * second_; }

 private:
  double first_;
  double second_;
};

/// A non-owning view of a matrix in any layout. Strides count entries. NaN stands for a missing entry.
class MatrixView {
 public:
  using Pointer = std::variant<const float*, const double*, const std::uint8_t*, const std::uint16_t*>;

  MatrixView(Pointer data, Shape shape, Index row_stride, Index column_stride)
      : data_(data), shape_(shape), row_stride_(row_stride), column_stride_(column_stride) {}
  static MatrixView row_major(Pointer data, Shape shape) { return {data, shape, shape.columns, 1}; }
  static MatrixView column_major(Pointer data, Shape shape) { return {data, shape, 1, shape.rows}; }

  /// Declares that the entries are in a shared memory mapping of a file. They are then read in file order and
  /// their pages released after use, so the matrix may be larger than memory.
  [[nodiscard]] MatrixView paged() const {
    MatrixView result = *this;
    result.is_paged_ = true;
    return result;
  }

  [[nodiscard]] bool is_paged() const { return is_paged_; }
  [[nodiscard]] Pointer data() const { return data_; }
  [[nodiscard]] Index row_stride() const { return row_stride_; }
  [[nodiscard]] Index column_stride() const { return column_stride_; }
  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] Index rows() const { return shape_.rows; }
  [[nodiscard]] Index columns() const { return shape_.columns; }
  [[nodiscard]] std::size_t entry_bytes() const {
    return std::visit([](auto* data) { return sizeof *data; }, data_);
  }

  double operator()(Index row, Index column) const {
    return std::visit([&](auto* data) -> double { return data[offset(row, column)]; }, data_);
  }

  [[nodiscard]] MatrixView transposed() const {
    MatrixView result = *this;
    result.shape_ = shape_.transposed();
    std::swap(result.row_stride_, result.column_stride_);
    return result;
  }

  [[nodiscard]] MatrixView block(Index first_row, Index first_column, Shape shape) const {
    const auto corner = [&](auto* data) -> Pointer { return data + offset(first_row, first_column); };
    MatrixView result = *this;
    result.data_ = std::visit(corner, data_);
    result.shape_ = shape;
    return result;
  }

  /// Writes every entry, times 2^exponent, to out[row + column * out_stride].
  template <class T>
  void copy_to(T* out, Index out_stride, int exponent = 0) const {
    const PowerOfTwo power(exponent);
    const auto copy = [&](auto* data) {
      if (row_stride_ == 1) {
        for (Index column = 0; column < shape_.columns; ++column) {
          std::transform(data + offset(0, column), data + offset(shape_.rows, column),
                         out + column * out_stride,
                         [power](auto entry) { return static_cast<T>(power.times(entry)); });
        }
        return;
      }
      // A row-major source is copied a few rows at a time, so that each cache line is loaded only once.
      const Index together = row_stride_ > column_stride_ ? 8 : shape_.rows;
      for (Index first = 0; first < shape_.rows; first += together) {
        const Index end = std::min(shape_.rows, first + together);
        for (Index column = 0; column < shape_.columns; ++column) {
          for (Index row = first; row < end; ++row)
            out[row + column * out_stride] = static_cast<T>(power.times(data[offset(row, column)]));
        }
      }
    };
    std::visit(copy, data_);
  }

 private:
  [[nodiscard]] Index offset(Index row, Index column) const {
    return row * row_stride_ + column * column_stride_;
  }

  Pointer data_;
  Shape shape_;
  Index row_stride_;
  Index column_stride_;
  bool is_paged_ = false;
};

/// A column-major matrix of doubles that owns its entries.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns) : shape_{rows, columns}, values_(rows * columns) {}
  explicit Matrix(const MatrixView& source, int exponent = 0) : Matrix(source.rows(), source.columns()) {
    source.copy_to(data(), rows(), exponent);
  }

  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] Index rows() const { return shape_.rows; }
  [[nodiscard]] Index columns() const { return shape_.columns; }
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  [[nodiscard]] MatrixView view() const { return MatrixView::column_major(data(), shape_); }
  [[nodiscard]] Matrix transposed() const { return Matrix(view().transposed()); }

  double* data() { return values_.data(); }
  [[nodiscard]] const double* data() const { return values_.data(); }
  double* column(Index index) { return data() + index * rows(); }
  [[nodiscard]] const double* column(Index index) const { return data() + index * rows(); }
  double& operator()(Index row, Index column) { return values_[row + column * rows()]; }
  double operator()(Index row, Index column) const { return values_[row + column * rows()]; }

 private:
  Shape shape_;
  std::vector<double> values_;
};

}  // namespace snmf
