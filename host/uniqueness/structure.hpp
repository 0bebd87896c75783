// What the theorems ask of a factorization: full rank, zeros, separability, and one sparseness.
#pragma once

#include <optional>
#include <string>

#include "host/solve/solution.hpp"

namespace snmf {

/// The singular values, largest first, of a factor that has a vector in each column.
struct Spectrum {
  std::vector<double> values;
  /// The right singular vectors, in rows.
  Matrix directions;
};
Spectrum spectrum_of(const Matrix& factor);

/// For each vector of a factor, the positions of its zeros. A feature or sample that is negligible in every
/// vector is skipped, since its zeros may be due to rounding.
using Zeros = std::vector<std::vector<Index>>;

struct Structure {
  Index numerical_rank = 0;
  /// WH's last singular value over its first.
  double conditioning = 0;
  bool is_degenerate = false;
  /// By Side.
  std::array<Zeros, 2> zeros;
  std::array<bool, 2> is_separable{};
  /// Whether all vectors are held at one sparseness.
  std::array<bool, 2> has_one_sparseness{};
};
Structure structure_of(const Factors& factors, const kernels::UnitL1& unit_l1);

/// Whether X's numerical rank is at least this, judged by a few random mixtures of its columns.
bool has_rank(const kernels::ScaledData& data, Index rank);

/// The theorem by which a factorization of full rank is the only one of its product, if there is one.
std::optional<std::string> uniqueness_theorem(const Structure& structure);

}  // namespace snmf
