// One sample's non-zero entries beside their rows of W, laid out for matrix products.
#pragma once

#include <span>
#include <vector>

#include "host/core/blas.hpp"
#include "snmf/matrix.hpp"

namespace snmf {

class SampleFeatures {
 public:
  using Vector = std::vector<double>;

  /// `all` is W transposed, and must outlive this. If the sample has many of its rows, it gets zeros for the
  /// rest.
  SampleFeatures(const Matrix& all, std::span<const Index> rows, const Vector& values)
      : all_(all), values_(3 * std::ssize(rows) > all.columns() ? rows.back() + 1 : 0) {
    if (values_.size() > rows.size()) {
      for (std::size_t i = 0; i < rows.size(); ++i) values_[rows[i]] = values[i];
      return;
    }
    const bool has_first_rows = values_.size() == rows.size();
    values_ = values;
    if (has_first_rows) return;
    own_ = Matrix(all.rows(), std::ssize(rows));
    for (Index i = 0; i < own_.columns(); ++i) std::copy_n(all.column(rows[i]), all.rows(), own_.column(i));
  }

  [[nodiscard]] const Vector& values() const { return values_; }
  /// W' times the values.
  [[nodiscard]] Vector overlaps() const {
    Vector result(all_.rows());
    const auto rank = static_cast<blasint>(all_.rows());
    cblas_dgemv(CblasColMajor, CblasNoTrans, rank, static_cast<blasint>(values_.size()), 1, entries(), rank,
                values_.data(), 1, 0, result.data(), 1);
    return result;
  }

  /// The Gram matrix of W with each row multiplied by its weight.
  [[nodiscard]] Matrix weighted_gram(const Vector& weights) const {
    constexpr Index kTogether = 64;
    const Index rank = all_.rows();
    Matrix gram(rank, rank);
    Matrix part(rank, kTogether);
    for (Index first = 0; first < std::ssize(values_); first += kTogether) {
      const Index count = std::min(kTogether, std::ssize(values_) - first);
      for (Index j = 0; j < count; ++j) {
        const double* const row = entries() + (first + j) * rank;
        std::transform(row, row + rank, part.column(j),
                       [weight = weights[first + j]](double w) { return w * weight; });
      }
      gemm(CblasNoTrans, CblasTrans, rank, rank, count, 1, part.data(), rank, part.data(), rank, 1,
           gram.data(), rank);
    }
    return gram;
  }

 private:
  [[nodiscard]] const double* entries() const { return own_.rows() > 0 ? own_.data() : all_.data(); }

  const Matrix& all_;
  Vector values_;
  Matrix own_;
};

}  // namespace snmf
