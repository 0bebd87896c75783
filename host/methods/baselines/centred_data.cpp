#include "host/methods/baselines/centred_data.hpp"

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/checks.hpp"
#include "host/core/scan.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/solution.hpp"
#include "host/solve/sparse_product.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// For each row, the sum of f(row, entry times 2^exponent) over all its entries, a sparse matrix's zeros too.
template <class F>
Matrix row_sums(const DataView& x, int exponent, F f) {
  Matrix sums(x.shape().rows, 1);
  if (x.sparse() != nullptr) {
    std::vector<Index> zeros(sums.rows(), x.shape().columns);
    for_each_stored(x, exponent,
                    [&](Index row, Index, double value) { sums(row, 0) += f(row, value), --zeros[row]; });
    for (Index row = 0; row < sums.rows(); ++row) sums(row, 0) += static_cast<double>(zeros[row]) * f(row, 0);
    return sums;
  }
  Blocks(x.dense(), exponent).fold_strips<char>(1, [&](char, const Block& block) {
    in_wide_loops([f, block, out = sums.data() + block.first_row] {
      for (Index j = 0; j < block.shape.columns; ++j) {
        const double* const values = block.values + j * block.shape.rows;
        Lanes<>::for_each(block.shape.rows,
                          [&](Index, Index i) { out[i] += f(block.first_row + i, values[i]); });
      }
    });
  });
  return sums;
}

}  // namespace

CentredData::CentredData(const DataView& x, const EntryScan& scan)
    : x_(x),
      is_turned_(x.shape().rows < x.shape().columns),
      exponent_(scan.exponent()),
      squares_(scan.squares) {
  if (scan.magnitude() == 0) throw InputError("every entry is zero, so there is nothing to factorize");
  const auto samples = static_cast<double>(x.shape().columns);
  mean_ = row_sums(x, exponent_, [](Index, double value) { return value; });
  scale(entries_of(mean_), 1 / samples);
  variance_ = squares_ - samples * dot_of(mean_.values(), mean_.values());
  // That difference loses digits if the mean is most of the data.
  if (variance_ > squares_ / 64) return;
  const Matrix spreads = row_sums(x, exponent_, [means = mean_.data()](Index row, double value) {
    return (value - means[row]) * (value - means[row]);
  });
  variance_ = std::reduce(spreads.values().begin(), spreads.values().end());
}

void CentredData::for_each_band(Index rows, const std::function<void(Index, Matrix&)>& f) const {
  const SparseMatrix by_rows = is_sparse() && !is_turned_ ? x_.sparse()->transposed() : SparseMatrix();
  const SparseMatrix* const sparse = is_sparse() && !is_turned_ ? &by_rows : x_.sparse();
  const MatrixView wide = is_turned_ ? x_.dense() : x_.dense().transposed();
  const PowerOfTwo unit(exponent_);
  Matrix band;
  for (Index first = 0; first < shape().rows; first += rows) {
    const Shape size{shape().columns, std::min(rows, shape().rows - first)};
    if (size != band.shape() || is_sparse()) band = Matrix(size.rows, size.columns);
    if (!is_sparse()) widen(wide.block(0, first, size), exponent_, band.data());
    for (Index j = 0; j < size.columns; ++j) {
      double* const line = band.column(j);
      if (sparse != nullptr) {
        for (Index i = sparse->starts()[first + j]; i < sparse->starts()[first + j + 1]; ++i)
          line[sparse->rows()[i]] = unit.times(sparse->values()[i]);
      }
      const double* const means = mean_.data();
      const double own = is_turned_ ? 0 : means[first + j];
      in_wide_loops([=, this] {
        if (is_turned_) return Lanes<>::for_each(size.rows, [=](Index, Index i) { line[i] -= means[i]; });
        Lanes<>::for_each(size.rows, [=](Index, Index i) { line[i] -= own; });
      });
    }
    f(first, band);
  }
  kernels::release(wide);
}

Index CentredData::rows_in_cache() const { return std::max<Index>(128, (Index{1} << 16) / shape().columns); }

/// C V or, with `is_transposed`, C'V. The mean is taken out of the product, which keeps X sparse.
Matrix CentredData::sparse_times(const Matrix& v, bool is_transposed) const {
  const bool sums_samples = is_turned_ == is_transposed;
  Matrix result = sparse_product(*x_.sparse(), exponent_, sums_samples ? kW : kH, v);
  for (Index k = 0; k < v.columns(); ++k) {
    const double along =
        sums_samples ? std::reduce(v.column(k), v.column(k + 1)) : dot_of(mean_.values(), column_of(v, k));
    for (Index i = 0; i < result.rows(); ++i) result(i, k) -= along * (sums_samples ? mean_(i, 0) : 1);
  }
  return result;
}

Matrix CentredData::times(const Matrix& v) const {
  if (is_sparse()) return sparse_times(v, false);
  Matrix result(shape().rows, v.columns());
  for_each_band(rows_in_cache(), [&](Index first, const Matrix& band) {
    gemm(CblasTrans, CblasNoTrans, band.columns(), v.columns(), band.rows(), 1, band.data(), band.rows(),
         v.data(), v.rows(), 0, result.data() + first, result.rows());
  });
  return result;
}

Matrix CentredData::gram_times(const Matrix& v) const {
  // One pass is quicker, but the mean then cancels in its square.
  if (is_sparse() && (!is_turned_ || squares_ > 2 * variance_))
    return sparse_times(sparse_times(v, false), true);
  if (is_sparse()) {
    Matrix result = sparse_square_product(*x_.sparse(), exponent_, v);
    add_to(result, -static_cast<double>(x_.shape().columns), matrix_product(mean_, inner_products(mean_, v)));
    return result;
  }
  Matrix result(v.rows(), v.columns());
  for_each_band(rows_in_cache(), [&](Index, const Matrix& band) {
    const Matrix part = inner_products(band, v);
    gemm(CblasNoTrans, CblasNoTrans, v.rows(), v.columns(), part.rows(), 1, band.data(), band.rows(),
         part.data(), part.rows(), 1, result.data(), result.rows());
  });
  return result;
}

}  // namespace snmf
