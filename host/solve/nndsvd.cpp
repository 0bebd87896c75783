#include "host/solve/nndsvd.hpp"

#include <lapacke.h>

#include <algorithm>
#include <random>
#include <stdexcept>

#include "host/core/blas.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/data_product.hpp"

namespace snmf {
namespace {

// The singular vectors come from randomised subspace iteration (Halko, Martinsson and Tropp 2011), whose cost
// is that of a few iterations of the solver.
constexpr Index kOversampling = 10;
constexpr int kPowerIterations = 6;

Index subspace_size(Shape shape, Index rank) {
  return std::min({rank + kOversampling, shape.rows, shape.columns});
}

void check_lapack(lapack_int status) {
  if (status != 0) throw std::runtime_error("LAPACK failed in the NNDSVD start: " + std::to_string(status));
}

Matrix orthonormalized(Matrix basis) {
  const auto rows = static_cast<lapack_int>(basis.rows());
  const auto columns = static_cast<lapack_int>(basis.columns());
  std::vector<double> reflectors(columns);
  check_lapack(LAPACKE_dgeqrf(LAPACK_COL_MAJOR, rows, columns, basis.data(), rows, reflectors.data()));
  check_lapack(
      LAPACKE_dorgqr(LAPACK_COL_MAJOR, rows, columns, columns, basis.data(), rows, reflectors.data()));
  return basis;
}

struct Svd {
  /// By Side.
  kernels::Factors vectors;
  std::vector<double> values;
};

Svd leading_svd(const kernels::ScaledData& data, Index size, int threads) {
  Matrix right(data.x.shape().columns, size);
  std::mt19937_64 random(0);
  std::generate_n(right.data(), right.values().size(),
                  [&] { return 0x1p-63 * static_cast<double>(random()) - 1; });
  Matrix basis;
  for (int i = 0; i < kPowerIterations; ++i) {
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

double norm_of_part(std::span<const double> vector, double sign) {
  double squares = 0;
  for (const double value : vector) squares += sign * value > 0 ? value * value : 0;
  return std::sqrt(squares);
}

}  // namespace

kernels::Factors nndsvd(const kernels::ScaledData& data, Index rank, int threads) {
  const SerialBlas serial;
  const Index size = subspace_size(data.x.shape(), rank);
  const Svd svd = leading_svd(data, size, threads);
  kernels::Factors start{Matrix(data.x.shape().rows, rank), Matrix(data.x.shape().columns, rank)};
  for (Index k = 0; k < std::min(rank, size); ++k) {
    const auto norm = [&](kernels::Side side, double sign) {
      return norm_of_part(column_of(svd.vectors[side], k), sign);
    };
    const auto weight = [&](double sign) { return norm(kernels::kW, sign) * norm(kernels::kH, sign); };
    const double sign = weight(1) >= weight(-1) ? 1 : -1;
    if (weight(sign) == 0) continue;
    for (const kernels::Side side : {kernels::kW, kernels::kH}) {
      const double factor = sign * std::sqrt(svd.values[k] * weight(sign)) / norm(side, sign);
      std::ranges::transform(column_of(svd.vectors[side], k), start[side].column(k),
                             [&](double value) { return std::max(0.0, factor * value); });
    }
  }
  return start;
}

double nndsvd_bytes(Shape shape, Index rank) {
  constexpr double kCopies = 4;
  return kCopies * Shape{shape.rows + shape.columns, subspace_size(shape, rank)}.cells() * sizeof(double);
}

}  // namespace snmf
