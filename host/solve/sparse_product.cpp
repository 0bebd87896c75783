#include "host/solve/sparse_product.hpp"

#include "host/core/wide_loops.hpp"

namespace snmf {
namespace {

/// A pass takes this many of B's columns, whose entries lie side by side.
constexpr Index kColumnsTogether = 4;
using ShortRow [[gnu::vector_size(kColumnsTogether * sizeof(double)), gnu::aligned(alignof(double))]] =
    double;

/// X times 2^exponent, with any missing entries filled.
class Columns {
 public:
  Columns(const SparseMatrix& x, int exponent, std::optional<double> filling)
      : starts_(x.starts().data()), rows_(x.rows().data()), values_(x.values().data()), exponent_(exponent) {
    // The other operand takes the exponent, unless that could overflow.
    constexpr int kMostMovedExponent = 200;
    if (!filling && std::abs(exponent) <= kMostMovedExponent) return;
    const PowerOfTwo unit(std::exchange(exponent_, 0));
    for (const double value : x.values())
      own_.push_back(std::isnan(value) ? filling.value_or(0) : unit.times(value));
    values_ = own_.data();
  }

  /// What the two products below leave to their caller.
  [[nodiscard]] int exponent() const { return exponent_; }

  void add_to_rows(Index column, const ShortRow& times, ShortRow* sums) const {
    const ShortRow term = times;
#pragma GCC unroll 4
    for (Index i = starts_[column], end = starts_[column + 1]; i < end; ++i)
      sums[rows_[i]] += values_[i] * term;
  }

  void sum_rows(Index column, const ShortRow* terms, ShortRow& sum) const {
    // Two sums, so that a term need not wait for the one before.
    ShortRow even{};
    ShortRow odd{};
    Index i = starts_[column];
    const Index end = starts_[column + 1];
    for (; i + 1 < end; i += 2)
      even += values_[i] * terms[rows_[i]], odd += values_[i + 1] * terms[rows_[i + 1]];
    if (i < end) even += values_[i] * terms[rows_[i]];
    sum = even + odd;
  }

 private:
  const Index* starts_;
  const std::int32_t* rows_;
  const double* values_;
  int exponent_;
  std::vector<double> own_;
};

/// Calls f(rows of B times 2^exponent, rows of the result) for each few columns.
template <class F>
Matrix in_short_rows(const Matrix& b, int exponent, Index result_rows, F f) {
  Matrix result(result_rows, b.columns());
  for (Index first = 0; first < b.columns(); first += kColumnsTogether) {
    const Index width = std::min(kColumnsTogether, b.columns() - first);
    Matrix terms(kColumnsTogether, b.rows());
    Matrix sums(kColumnsTogether, result_rows);
    b.view()
        .block(0, first, {b.rows(), width})
        .transposed()
        .copy_to(terms.data(), kColumnsTogether, exponent);
    in_wide_loops([&] {
      f(reinterpret_cast<const ShortRow*>(terms.data()), reinterpret_cast<ShortRow*>(sums.data()));
    });
    sums.view().block(0, 0, {width, result_rows}).transposed().copy_to(result.column(first), result_rows);
  }
  return result;
}

}  // namespace

Matrix sparse_product(const SparseMatrix& x, int exponent, kernels::Side side, const Matrix& b,
                      std::optional<double> filling) {
  const Columns columns(x, exponent, filling);
  const Shape shape = x.shape();
  return in_short_rows(b, columns.exponent(), side == kernels::kW ? shape.rows : shape.columns,
                       [&](const ShortRow* terms, ShortRow* sums) {
                         for (Index j = 0; j < shape.columns; ++j)
                           side == kernels::kW ? columns.add_to_rows(j, terms[j], sums)
                                               : columns.sum_rows(j, terms, sums[j]);
                       });
}

Matrix sparse_square_product(const SparseMatrix& x, int exponent, const Matrix& b) {
  const Columns columns(x, exponent, {});
  return in_short_rows(b, 2 * columns.exponent(), b.rows(), [&](const ShortRow* terms, ShortRow* sums) {
    for (Index j = 0; j < x.shape().columns; ++j) {
      ShortRow overlaps;
      columns.sum_rows(j, terms, overlaps);
      columns.add_to_rows(j, overlaps, sums);
    }
  });
}

}  // namespace snmf
