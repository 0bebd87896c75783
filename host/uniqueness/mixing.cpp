#include "host/uniqueness/mixing.hpp"

#include <lapacke.h>

#include <algorithm>
#include <numeric>

#include "host/core/sparseness.hpp"

namespace snmf {
namespace {

/// Calls f(side, k, violation, slopes) for each constraint that vector k breaks. slopes[j] is the violation's
/// derivative as vector j is added to vector k.
template <class F>
void for_each_violation(const Factors& factors, const kernels::UnitL1& unit_l1, F f) {
  std::vector<double> row(factors[kW].columns());
  for (const auto side : {kW, kH}) {
    const Matrix& vectors = factors[side];
    for (Index k = 0; k < vectors.columns(); ++k) {
      for (Index i = 0; i < vectors.rows(); ++i) {
        if (vectors(i, k) >= 0) continue;
        for (Index j = 0; j < vectors.columns(); ++j) row[j] = vectors(i, j);
        scale(row, 1 / norm_of(row));
        f(side, k, row[k], row);
      }
      if (unit_l1[side].empty()) continue;
      f(side, k, unit_l1_of(column_of(vectors, k)) - unit_l1[side][k], sparseness_slopes(vectors, k));
    }
  }
}

/// The violations' sum of squares, and its Gauss-Newton model in D.
struct Model {
  double squares = 0;
  Matrix curvature;
  Matrix descent;

  Model(const Factors& factors, const kernels::UnitL1& unit_l1) {
    const Index rank = factors[kW].columns();
    curvature = Matrix(rank * (rank - 1), rank * (rank - 1));
    descent = Matrix(rank * (rank - 1), 1);
    for_each_violation(factors, unit_l1,
                       [&](kernels::Side side, Index k, double violation, const std::vector<double>& slopes) {
                         // Row k of H gains D_kj of row j, and column k of W loses D_jk of column j.
                         const auto unknown = [&](Index j) {
                           return side == kH ? mixing_unknown(rank, k, j) : mixing_unknown(rank, j, k);
                         };
                         squares += violation * violation;
                         for (Index j = 0; j < rank; ++j) {
                           if (j == k) continue;
                           descent(unknown(j), 0) += (side == kH ? -1 : 1) * slopes[j] * violation;
                           for (Index l = 0; l < rank; ++l) {
                             if (l != k) curvature(unknown(l), unknown(j)) += slopes[j] * slopes[l];
                           }
                         }
                       });
  }
};

Matrix plus_identity(Matrix matrix, double multiple) {
  for (Index k = 0; k < matrix.rows(); ++k) matrix(k, k) += multiple;
  return matrix;
}

}  // namespace

bool solve_linear(Matrix a, Matrix& b) {
  const auto size = static_cast<lapack_int>(a.rows());
  std::vector<lapack_int> pivots(size);
  return LAPACKE_dgesv_work(LAPACK_COL_MAJOR, size, static_cast<lapack_int>(b.columns()), a.data(), size,
                            pivots.data(), b.data(), size) == 0;
}

Matrix mixing_change(const std::vector<double>& unknowns, Index rank) {
  Matrix change(rank, rank);
  for (Index row = 0; row < rank; ++row) {
    for (Index column = 0; column < rank; ++column) {
      if (row != column) change(row, column) = unknowns[mixing_unknown(rank, row, column)];
    }
  }
  return change;
}

std::vector<double> sparseness_slopes(const Matrix& vectors, Index k) {
  // The gradient of |v|_1 / |v|_2 is (1 - v |v|_1 / |v|_2^2) / |v|_2.
  const auto own = column_of(vectors, k);
  const double norm = norm_of(own);
  const double tilt = unit_l1_of(own) / norm;
  std::vector<double> slopes(vectors.columns());
  for (Index j = 0; j < vectors.columns(); ++j) {
    slopes[j] = std::transform_reduce(own.begin(), own.end(), vectors.column(j), 0.0, std::plus{},
                                      [&](double mine, double added) { return (1 - tilt * mine) * added; }) /
                norm;
  }
  return slopes;
}

std::optional<Factors> mixed(const Factors& factors, const Matrix& a) {
  Matrix w_rows = factors[kW].transposed();
  if (!solve_linear(a.transposed(), w_rows)) return std::nullopt;
  return Factors{w_rows.transposed(), product_of({factors[kH], a})};
}

Factors sheared(Factors factors, Index k, bool adds) {
  for (Index j = 0; j < factors[kW].columns(); ++j) {
    const std::span<const double> giver = adds ? column_of(factors[kH], j) : column_of(factors[kW], k);
    const std::span<const double> given = adds ? column_of(factors[kH], k) : column_of(factors[kW], j);
    double most = HUGE_VAL;
    for (std::size_t i = 0; i < giver.size(); ++i)
      most = given[i] > 0 ? std::min(most, giver[i] / given[i]) : most;
    if (j == k || !std::isfinite(most)) continue;
    const double amount = adds ? most : -most;
    for (Index i = 0; i < factors[kW].rows(); ++i) factors[kW](i, k) += amount * factors[kW](i, j);
    for (Index i = 0; i < factors[kH].rows(); ++i) factors[kH](i, j) -= amount * factors[kH](i, k);
  }
  return without_negatives(std::move(factors));
}

std::optional<Matrix> nearest_mixing(const Factors& factors, const Factors& other) {
  Matrix transposed = inner_products(factors[kH], other[kH]);
  if (!solve_linear(inner_products(factors[kH], factors[kH]), transposed)) return std::nullopt;
  return transposed.transposed();
}

Factors mixed_until_feasible(Factors factors, const kernels::UnitL1& unit_l1) {
  constexpr int kMostSteps = 150;
  constexpr double kDone = 1e-28;
  constexpr double kLeastDamping = 1e-12;
  constexpr double kMostDamping = 1e4;
  const Index rank = factors[kW].columns();
  factors = balanced(std::move(factors));
  Model model(factors, unit_l1);
  double damping = 1e-2;
  for (int step = 0; step < kMostSteps && model.squares > kDone && damping < kMostDamping; ++step) {
    Matrix unknowns = model.descent;
    std::optional<Factors> trial;
    if (solve_linear(plus_identity(model.curvature, damping), unknowns)) {
      trial = mixed(factors, plus_identity(mixing_change(unknowns.values(), rank), 1));
    }
    if (!trial) break;
    Model there(*trial, unit_l1);
    if (!(there.squares < model.squares)) {
      damping *= 8;
      continue;
    }
    factors = std::move(*trial);
    model = std::move(there);
    damping = std::max(kLeastDamping, damping / 4);
  }
  return without_negatives(std::move(factors));
}

}  // namespace snmf
