#include "host/solve/sparse_product.hpp"

#include "host/core/wide_loops.hpp"

namespace snmf {
namespace {

/// A pass takes this many of B's columns, whose entries lie side by side.
constexpr Index kColumnsTogether = 4;
using ShortRow = std::array<double, kColumnsTogether>;

void add_multiple(ShortRow& sum, double times, const ShortRow& term) {
#pragma omp simd
  for (Index k = 0; k < kColumnsTogether; ++k) sum[k] += times * term[k];
}

/// `entry` gives the value at a place in X's arrays.
template <class Entry>
void add_to_rows(const SparseMatrix& x, Entry entry, const ShortRow* terms, ShortRow* sums) {
  const std::int32_t* const rows = x.rows().data();
  for (Index column = 0; column < x.shape().columns; ++column) {
    const ShortRow term = terms[column];
    for (Index i = x.starts()[column], end = x.starts()[column + 1]; i < end; ++i)
      add_multiple(sums[rows[i]], entry(i), term);
  }
}

template <class Entry>
void sum_columns(const SparseMatrix& x, Entry entry, const ShortRow* terms, ShortRow* sums) {
  const std::int32_t* const rows = x.rows().data();
  for (Index column = 0; column < x.shape().columns; ++column) {
    // Two sums, so that a term need not wait for the one before.
    ShortRow even{};
    ShortRow odd{};
    for (Index i = x.starts()[column], end = x.starts()[column + 1]; i < end; i += 2) {
      add_multiple(even, entry(i), terms[rows[i]]);
      if (i + 1 < end) add_multiple(odd, entry(i + 1), terms[rows[i + 1]]);
    }
    add_multiple(even, 1, odd);
    sums[column] = even;
  }
}

}  // namespace

Matrix sparse_product(const SparseMatrix& x, int exponent, kernels::Side side, const Matrix& b,
                      double filling) {
  const auto entry = [values = x.values().data(), unit = PowerOfTwo(exponent), filling](Index place) {
    return std::isnan(values[place]) ? filling : unit.times(values[place]);
  };
  Matrix result(side == kernels::kW ? x.shape().rows : x.shape().columns, b.columns());
  for (Index first = 0; first < b.columns(); first += kColumnsTogether) {
    const Index width = std::min(kColumnsTogether, b.columns() - first);
    std::vector<ShortRow> terms(b.rows());
    std::vector<ShortRow> sums(result.rows());
    for (Index i = 0; i < b.rows(); ++i) {
      for (Index k = 0; k < width; ++k) terms[i][k] = b(i, first + k);
    }
    in_wide_loops([&] {
      side == kernels::kW ? add_to_rows(x, entry, terms.data(), sums.data())
                          : sum_columns(x, entry, terms.data(), sums.data());
    });
    for (Index i = 0; i < result.rows(); ++i) {
      for (Index k = 0; k < width; ++k) result(i, first + k) = sums[i][k];
    }
  }
  return result;
}

}  // namespace snmf
