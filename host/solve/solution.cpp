#include "host/solve/solution.hpp"

#include <algorithm>

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/sparse_product.hpp"
#include "kernels/measure.hpp"

namespace snmf {

Factors balanced(Factors factors) {
  for (Index k = 0; k < factors[kW].columns(); ++k) {
    const double shift =
        kernels::balancing_shift(norm_of(column_of(factors[kW], k)), norm_of(column_of(factors[kH], k)));
    scale(column_of(factors[kW], k), shift);
    scale(column_of(factors[kH], k), 1 / shift);
  }
  return factors;
}

Factors without_negatives(Factors factors) {
  for (Matrix& factor : factors)
    std::ranges::transform(factor.values(), factor.data(), [](double entry) { return std::max(0.0, entry); });
  return factors;
}

void move_to_sparseness(std::span<double> vector, double unit_l1) {
  constexpr double kLeastNorm = 1e-140;
  Matrix unit(MatrixView::column_major(vector.data(), {std::ssize(vector), 1}));
  cpus().front()->project_columns(unit, unit_l1, Precision::kFloat64, 1);
  scale(entries_of(unit), std::max(kLeastNorm, dot_of(vector, unit.values())));
  std::ranges::copy(unit.values(), vector.begin());
}

std::vector<double> weights_of(const Factors& factors) {
  std::vector<double> weights(factors[kW].columns());
  for (Index k = 0; k < std::ssize(weights); ++k) {
    weights[k] = norm_of(column_of(factors[kW], k)) * norm_of(column_of(factors[kH], k));
  }
  return weights;
}

Index dead_components(const Factors& factors) {
  return std::ranges::count_if(weights_of(factors),
                               [](double weight) { return kernels::is_dead<double>(weight); });
}

std::vector<double> component_shares(const MatrixView& w, const MatrixView& h) {
  // The wider exponent keeps the product of two sums in range.
  std::vector<long double> sizes(w.columns());
  std::vector<double> code(h.rows());
  for (Index j = 0; j < h.columns(); ++j) {
    h.block(0, j, {h.rows(), 1}).copy_to(code.data(), 0);
    std::ranges::transform(sizes, code, sizes.begin(), std::plus{});
  }
  for (Index k = 0; k < w.columns(); ++k) {
    const Matrix column(w.block(0, k, {w.rows(), 1}));
    sizes[k] *= std::accumulate(column.values().begin(), column.values().end(), 0.0L);
  }
  const long double total = std::reduce(sizes.begin(), sizes.end());
  std::vector<double> shares(sizes.size());
  std::ranges::transform(sizes, shares.begin(),
                         [&](long double size) { return total > 0 ? static_cast<double>(size / total) : 0; });
  return shares;
}

Matrix inner_products(const Matrix& a, const Matrix& b) {
  Matrix result(a.columns(), b.columns());
  gemm(CblasTrans, CblasNoTrans, a.columns(), b.columns(), a.rows(), 1, a.data(), a.rows(), b.data(),
       b.rows(), 0, result.data(), result.rows());
  return result;
}

Matrix matrix_product(const Matrix& a, const Matrix& b) {
  Matrix result(a.rows(), b.columns());
  gemm(CblasNoTrans, CblasNoTrans, a.rows(), b.columns(), a.columns(), 1, a.data(), a.rows(), b.data(),
       b.rows(), 0, result.data(), result.rows());
  return result;
}

Matrix product_of(const Factors& factors) {
  return inner_products(factors[kW].transposed(), factors[kH].transposed());
}

void add_to(Matrix& matrix, double times, const Matrix& other) {
  cblas_daxpy(static_cast<blasint>(matrix.values().size()), times, other.data(), 1, matrix.data(), 1);
}

void add_to(Factors& factors, double times, const Factors& other) {
  for (const auto side : {kW, kH}) add_to(factors[side], times, other[side]);
}

void multiply_entries(Matrix& matrix, const Matrix& by) {
  std::ranges::transform(matrix.values(), by.values(), matrix.data(), std::multiplies{});
}

bool is_feasible(const Factors& factors, const kernels::UnitL1& unit_l1, double rounding) {
  for (const auto side : {kW, kH}) {
    if (!std::ranges::all_of(factors[side].values(),
                             [](double value) { return value >= 0 && std::isfinite(value); })) {
      return false;
    }
    for (Index k = 0; k < std::ssize(unit_l1[side]); ++k) {
      if (!(std::abs(unit_l1_of(column_of(factors[side], k)) / unit_l1[side][k] - 1) <= rounding))
        return false;
    }
  }
  return true;
}

Matrix cosines_between(const Matrix& unit_vectors, const Matrix& others) {
  const auto is_zero = [](const Matrix& vectors, Index k) {
    return std::ranges::all_of(column_of(vectors, k), [](double entry) { return entry == 0; });
  };
  Matrix cosines = inner_products(unit_vectors, others);
  for (Index j = 0; j < cosines.rows(); ++j) {
    if (!is_zero(unit_vectors, j)) continue;
    for (Index k = 0; k < cosines.columns(); ++k) cosines(j, k) = is_zero(others, k) ? 1 : 0;
  }
  return cosines;
}

Match match(const Factors& first, const Factors& second) {
  const Factors ours = kernels::with_unit_vectors(first);
  const Factors theirs = kernels::with_unit_vectors(second);
  const Matrix w_cosines = cosines_between(ours[kW], theirs[kW]);
  const Matrix h_cosines = cosines_between(ours[kH], theirs[kH]);
  Matrix costs(w_cosines.rows(), w_cosines.columns());
  std::ranges::transform(w_cosines.values(), h_cosines.values(), costs.data(), [](double w, double h) {
    return kernels::squared_distance(w) + kernels::squared_distance(h);
  });
  Match result{kernels::optimal_matching(costs), {}, {}, 0};
  for (Index k = 0; k < costs.rows(); ++k) {
    const double w = w_cosines(k, result.partners[k]);
    const double h = h_cosines(k, result.partners[k]);
    result.cosines.push_back(std::min(1.0, (w + h) / 2));
    result.lower_cosines.push_back(std::min({1.0, w, h}));
    result.distance = std::max(result.distance, std::sqrt(kernels::squared_distance(std::min(w, h))));
  }
  return result;
}

double distance_between(const Factors& first, const Factors& second, double within) {
  constexpr double kRounding = 1e-9;
  const kernels::Side shorter = first[kW].rows() <= first[kH].rows() ? kW : kH;
  const auto overlap = [length = static_cast<blasint>(first[shorter].rows())](
                           const double* a, const double* b) { return cblas_ddot(length, a, 1, b, 1); };
  const Matrix& theirs = second[shorter];
  std::vector<double> squares(theirs.columns());
  for (Index j = 0; j < theirs.columns(); ++j) squares[j] = overlap(theirs.column(j), theirs.column(j));
  const double least_cosine = 1 - within * within / 2 - kRounding;
  // No matching is that close if one vector has no partner at all.
  for (Index k = 0; k < theirs.columns(); ++k) {
    const double* const ours = first[shorter].column(k);
    const double norm = std::sqrt(overlap(ours, ours));
    bool has_partner = false;
    for (Index j = 0; j < theirs.columns() && !has_partner; ++j)
      has_partner = !(overlap(ours, theirs.column(j)) < least_cosine * norm * std::sqrt(squares[j]));
    if (!has_partner) return HUGE_VAL;
  }
  return match(first, second).distance;
}

Factors in_matching_order(const Factors& second, const Match& match) {
  Factors result = second;
  for (const auto side : {kW, kH}) {
    for (Index k = 0; k < std::ssize(match.partners); ++k) {
      std::ranges::copy(column_of(second[side], match.partners[k]), result[side].column(k));
    }
  }
  return result;
}

Matrix data_product(const kernels::ScaledData& data, kernels::Side side, const Matrix& b, int threads) {
  const bool is_w = side == kernels::kW;
  const Shape shape = is_w ? data.x.shape() : data.x.shape().transposed();
  const double mean = data.full_sum() / shape.cells();
  if (const SparseMatrix* const sparse = data.x.sparse())
    return sparse_product(*sparse, data.exponent, side, b,
                          data.missing_entries ? std::optional(mean) : std::nullopt);
  Matrix result(shape.rows, b.columns());
  Blocks(is_w ? data.x.dense().transposed() : data.x.dense(), data.exponent)
      .sum(threads, [&](const Block& block) {
        if (data.missing_entries) block.fill_missing(mean);
        gemm(CblasTrans, CblasNoTrans, block.shape.columns, b.columns(), block.shape.rows, 1, block.values,
             block.shape.rows, b.data() + block.first_row, b.rows(), 1, result.data() + block.first_column,
             result.rows());
        return 0.0;
      });
  return result;
}

}  // namespace snmf
