#include "host/uniqueness/structure.hpp"

#include <lapacke.h>

#include <algorithm>
#include <random>
#include <stdexcept>

#include "host/core/sparseness.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

constexpr double kNegligibleRow = 1e-8;

/// R with R'R = F'F, for the factor F.
Matrix root_of_gram(const Matrix& factor) {
  Spectrum spectrum = spectrum_of(factor);
  for (Index k = 0; k < factor.columns(); ++k) {
    for (Index j = 0; j < factor.columns(); ++j) spectrum.directions(j, k) *= spectrum.values[j];
  }
  return std::move(spectrum.directions);
}

double largest_in_line(const Matrix& vectors, Index line) {
  double largest = 0;
  for (Index k = 0; k < vectors.columns(); ++k) largest = std::max(largest, vectors(line, k));
  return largest;
}

Zeros zeros_of(const Matrix& unit_vectors, const std::vector<int>& lines, double conditioning) {
  // Treating an entry e as zero lets the other factor move by about e / conditioning.
  const double tolerance = std::min(kZeroEntry, kSameSolution / 10 * conditioning);
  Zeros zeros(unit_vectors.columns());
  for (const Index line : lines) {
    const double largest = largest_in_line(unit_vectors, line);
    for (Index k = 0; k < unit_vectors.columns(); ++k) {
      if (unit_vectors(line, k) <= tolerance * largest) zeros[k].push_back(line);
    }
  }
  return zeros;
}

/// Whether each vector has a row in which it is the only non-zero.
bool is_separable(const Zeros& zeros, Index length) {
  const Index rank = std::ssize(zeros);
  std::vector<Index> zero_count(length);
  std::vector<Index> missing(length, rank * (rank - 1) / 2);
  for (Index k = 0; k < rank; ++k) {
    for (const Index row : zeros[k]) ++zero_count[row], missing[row] -= k;
  }
  std::vector<bool> is_anchored(rank);
  for (Index row = 0; row < length; ++row) {
    if (zero_count[row] == rank - 1) is_anchored[missing[row]] = true;
  }
  return std::ranges::all_of(is_anchored, std::identity{});
}

bool is_one_sparseness(const std::vector<double>& unit_l1) {
  if (unit_l1.empty()) return false;
  const auto [least, most] = std::ranges::minmax(unit_l1);
  return most / least - 1 <= kSameSolution / 10;
}

}  // namespace

Spectrum spectrum_of(const Matrix& factor) {
  const auto rows = static_cast<lapack_int>(factor.rows());
  const auto rank = static_cast<lapack_int>(factor.columns());
  Matrix overwritten = factor;
  Spectrum spectrum{std::vector<double>(rank), Matrix(rank, rank)};
  std::vector<double> unconverged(rank);
  if (LAPACKE_dgesvd(LAPACK_COL_MAJOR, 'N', 'A', rows, rank, overwritten.data(), rows, spectrum.values.data(),
                     nullptr, 1, spectrum.directions.data(), rank, unconverged.data()) != 0) {
    throw std::runtime_error("a singular value decomposition did not converge");
  }
  return spectrum;
}

Structure structure_of(const Factors& factors, const kernels::UnitL1& unit_l1) {
  constexpr double kParallel = 1 - 1e-12;
  const Factors even = balanced(factors);
  const std::vector<double> values =
      spectrum_of(product_of({root_of_gram(even[kW]), root_of_gram(even[kH])})).values;
  Structure structure;
  structure.numerical_rank =
      std::ranges::count_if(values, [&](double value) { return value > kRankTolerance * values[0]; });
  structure.conditioning = values.back() / values[0];
  const Factors unit = kernels::with_unit_vectors(even);
  for (const auto side : {kW, kH}) {
    for (int line = 0; line < unit[side].rows(); ++line) {
      if (largest_in_line(unit[side], line) > kNegligibleRow) structure.telling_lines[side].push_back(line);
    }
    structure.zeros[side] = zeros_of(unit[side], structure.telling_lines[side], structure.conditioning);
    structure.is_separable[side] = is_separable(structure.zeros[side], unit[side].rows());
    structure.has_one_sparseness[side] = is_one_sparseness(unit_l1[side]);
  }
  structure.is_degenerate =
      values.size() > 1 && std::ranges::min(inner_products(unit[kH], unit[kH]).values()) >= kParallel;
  return structure;
}

bool has_rank(const kernels::ScaledData& data, Index rank) {
  const Index width = rank + 8;
  std::minstd_rand random(1);
  Matrix weights(data.x.shape().columns, width);
  std::generate_n(weights.data(), weights.values().size(),
                  [&] { return static_cast<double>(random()) / std::minstd_rand::max() - 0.5; });
  const std::vector<double> values = spectrum_of(data_product(data, kW, weights, 1)).values;
  return values[rank - 1] > kRankTolerance * values[0];
}

}  // namespace snmf
