#include "host/solve/data_product.hpp"

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"

namespace snmf {

Matrix data_product(const kernels::ScaledData& data, kernels::Side side, const Matrix& b, int threads) {
  const bool is_w = side == kernels::kW;
  const Shape shape = is_w ? data.x.shape() : data.x.shape().transposed();
  const double mean = data.full_sum() / shape.cells();
  if (const SparseMatrix* const sparse = data.x.sparse()) {
    const Matrix rows = b.transposed();
    const PowerOfTwo unit(data.exponent);
    Matrix sums(b.columns(), shape.rows);
    sparse->for_each([&](Index row, Index column, double value) {
      cblas_daxpy(static_cast<blasint>(b.columns()), std::isnan(value) ? mean : unit.times(value),
                  rows.column(is_w ? column : row), 1, sums.column(is_w ? row : column), 1);
    });
    return sums.transposed();
  }
  Matrix result(shape.rows, b.columns());
  Blocks(is_w ? data.x.dense().transposed() : data.x.dense(), data.exponent)
      .sum(threads, [&](const Block& block) {
        if (data.gaps)
          std::replace_if(
              block.values, block.values + block.size(), [](double x) { return std::isnan(x); }, mean);
        gemm(CblasTrans, CblasNoTrans, block.shape.columns, b.columns(), block.shape.rows, 1, block.values,
             block.shape.rows, b.data() + block.first_row, b.rows(), 1, result.data() + block.first_column,
             result.rows());
        return 0.0;
      });
  return result;
}

}  // namespace snmf
