#include "host/uniqueness/structure.hpp"

#include <fmt/format.h>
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

Zeros zeros_of(const Matrix& unit_vectors, double conditioning) {
  // Treating an entry e as zero lets the other factor move by about e / conditioning.
  const double tolerance = std::min(kZeroEntry, kSameSolution / 10 * conditioning);
  Zeros zeros(unit_vectors.columns());
  for (Index row = 0; row < unit_vectors.rows(); ++row) {
    double largest = 0;
    for (Index k = 0; k < unit_vectors.columns(); ++k) largest = std::max(largest, unit_vectors(row, k));
    for (Index k = 0; largest > kNegligibleRow && k < unit_vectors.columns(); ++k) {
      if (unit_vectors(row, k) <= tolerance * largest) zeros[k].push_back(row);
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

/// The least and the greatest cosine between two different vectors.
std::pair<double, double> cosine_range(const Matrix& unit_vectors) {
  const Matrix cosines = inner_products(unit_vectors, unit_vectors);
  std::pair range{1.0, 0.0};
  for (Index k = 0; k < cosines.rows(); ++k) {
    for (Index j = 0; j < k; ++j)
      range = {std::min(range.first, cosines(j, k)), std::max(range.second, cosines(j, k))};
  }
  return range;
}

/// Whether the sparseness targets count as equal. A relative difference d lets the vectors mix by about d /
/// (1 - cosine), and the other factor by that over the conditioning. This must be well below kSameSolution.
bool is_one_sparseness(const std::vector<double>& unit_l1, double greatest_cosine, double conditioning) {
  if (unit_l1.empty()) return false;
  const auto [least, most] = std::ranges::minmax(unit_l1);
  return most / least - 1 <=
         std::max(8 * DBL_EPSILON, kSameSolution / 10 * (1 - greatest_cosine) * conditioning);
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
    const auto [least_cosine, greatest_cosine] = cosine_range(unit[side]);
    structure.zeros[side] = zeros_of(unit[side], structure.conditioning);
    structure.is_separable[side] = is_separable(structure.zeros[side], unit[side].rows());
    structure.has_one_sparseness[side] =
        is_one_sparseness(unit_l1[side], greatest_cosine, structure.conditioning);
    if (side == kH) structure.is_degenerate = values.size() > 1 && least_cosine >= kParallel;
  }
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

std::optional<std::string> uniqueness_theorem(const Structure& structure) {
  if (structure.numerical_rank == 1) return "the rank is 1";
  const char* const held = structure.has_one_sparseness[kH]   ? "H's rows"
                           : structure.has_one_sparseness[kW] ? "W's columns"
                                                              : nullptr;
  if (held != nullptr && structure.numerical_rank == 2) {
    return fmt::format("theorem 3.3 (iii) of Theis et al.: the rank is 2, and {} are held at one sparseness",
                       held);
  }
  if (structure.is_separable[kW] && structure.is_separable[kH]) return "W and H are both separable";
  if (held != nullptr && (structure.is_separable[kW] || structure.is_separable[kH])) {
    return fmt::format(
        "theorem 3.3 (i, ii) of Theis et al.: {} is separable, and {} are held at one sparseness",
        structure.is_separable[kW] ? "W" : "H", held);
  }
  return std::nullopt;
}

}  // namespace snmf
