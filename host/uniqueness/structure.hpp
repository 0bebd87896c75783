// What the theorems ask of a factorization: full rank, zeros, separability, and one sparseness.
#pragma once

#include "host/solve/solution.hpp"

namespace snmf {

/// The singular values, largest first, of a factor that has a vector in each column.
struct Spectrum {
  std::vector<double> values;
  /// The right singular vectors, in rows.
  Matrix directions;
};
Spectrum spectrum_of(const Matrix& factor);

/// For each vector of a factor, the positions of its zeros among the telling lines.
using Zeros = std::vector<std::vector<Index>>;

struct Structure {
  Index numerical_rank = 0;
  /// WH's last singular value over its first.
  double conditioning = 0;
  bool is_degenerate = false;
  /// By Side. A line, which is a feature or a sample, tells nothing if it is negligible in every vector,
  /// since its zeros may be due to rounding.
  std::array<std::vector<int>, 2> telling_lines;
  std::array<Zeros, 2> zeros;
  std::array<bool, 2> is_separable{};
  /// Whether all vectors are held at so nearly one sparseness that a proof may be worth a try.
  std::array<bool, 2> has_one_sparseness{};
};
Structure structure_of(const Factors& factors, const kernels::UnitL1& unit_l1);

/// Whether X's numerical rank is at least this, judged by a few random mixtures of its columns.
bool has_rank(const kernels::ScaledData& data, Index rank);

}  // namespace snmf
