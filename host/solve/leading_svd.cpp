#include "host/solve/leading_svd.hpp"

#include <lapacke.h>

#include <random>
#include <stdexcept>

#include "host/core/blas.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

constexpr Index kOversampling = 10;

Index subspace_size(Shape shape, Index rank) {
  return std::min({rank + kOversampling, shape.rows, shape.columns});
}

void check_lapack(lapack_int status) {
  if (status != 0) throw std::runtime_error("LAPACK failed in an SVD: " + std::to_string(status));
}

}  // namespace

Matrix orthonormalized(Matrix basis) {
  const auto rows = static_cast<lapack_int>(basis.rows());
  const auto columns = static_cast<lapack_int>(basis.columns());
  std::vector<double> reflectors(columns);
  check_lapack(LAPACKE_dgeqrf(LAPACK_COL_MAJOR, rows, columns, basis.data(), rows, reflectors.data()));
  check_lapack(
      LAPACKE_dorgqr(LAPACK_COL_MAJOR, rows, columns, columns, basis.data(), rows, reflectors.data()));
  return basis;
}

Svd leading_svd(const kernels::ScaledData& data, Index rank, int power_iterations, int threads) {
  const Index size = subspace_size(data.x.shape(), rank);
  Matrix right(data.x.shape().columns, size);
  std::mt19937_64 random(0);
  std::generate_n(right.data(), right.values().size(),
                  [&] { return 0x1p-63 * static_cast<double>(random()) - 1; });
  Matrix basis;
  for (int i = 0; i < power_iterations; ++i) {
    if (i > 0) right = orthonormalized(std::move(right));
    basis = orthonormalized(data_product(data, kernels::kW, right, threads));
    right = data_product(data, kernels::kH, basis, threads);
  }
  // X is about basis * right'. With right = V S R', that is (basis R) S V'.
  const auto rows = static_cast<lapack_int>(right.rows());
  const auto columns = static_cast<lapack_int>(size);
  Matrix rotation(size, size);
  std::vector<double> values(size);
  check_lapack(LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'O', rows, columns, right.data(), rows, values.data(),
                              nullptr, rows, rotation.data(), columns));
  Matrix left(basis.rows(), size);
  gemm(CblasNoTrans, CblasTrans, left.rows(), size, size, 1, basis.data(), basis.rows(), rotation.data(),
       size, 0, left.data(), left.rows());
  return {{std::move(left), std::move(right)}, std::move(values)};
}

double leading_svd_bytes(Shape shape, Index rank) {
  constexpr double kCopies = 4;
  return kCopies * Shape{shape.rows + shape.columns, subspace_size(shape, rank)}.cells() * sizeof(double);
}

}  // namespace snmf
