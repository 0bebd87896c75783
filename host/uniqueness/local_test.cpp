#include "host/uniqueness/local_test.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/uniqueness/cone.hpp"
#include "host/uniqueness/mixing.hpp"

namespace snmf {
namespace {

/// The whole program is solved up to kMostMixedRank and this many coefficients.
constexpr Index kMostCoefficients = 400'000;
/// The test by components goes up to this rank, and takes at most this many of a vector's zeros.
constexpr Index kMostRank = 100;
constexpr Index kMostZeros = 2000;

/// The conditions on one vector. It changes by the sum over j of unknown(j) times vector j, times `sign`.
template <class Unknown>
void add_conditions(Cone& cone, const Matrix& vectors, Index k, const std::vector<Index>& zeros,
                    Index most_zeros, bool is_fixed, double sign, Unknown unknown) {
  std::vector<int> unknowns;
  std::vector<double> coefficients;
  const auto add = [&](Cone::Relation relation, auto coefficient) {
    unknowns.clear();
    coefficients.clear();
    for (Index j = 0; j < vectors.columns(); ++j) {
      if (j == k) continue;
      unknowns.push_back(static_cast<int>(unknown(j)));
      coefficients.push_back(sign * coefficient(j));
    }
    cone.add_row(unknowns, coefficients, relation);
  };
  const Index count = std::min(most_zeros, std::ssize(zeros));
  for (Index i = 0; i < count; ++i) {
    const Index row = zeros[i * std::ssize(zeros) / count];
    add(Cone::Relation::kAtLeastZero, [&](Index j) { return vectors(row, j); });
  }
  if (!is_fixed) return;
  const std::vector<double> slopes = sparseness_slopes(vectors, k);
  add(Cone::Relation::kZero, [&](Index j) { return slopes[j]; });
}

/// A sufficient test: each vector of a constrained factor is held by its own zeros and sparseness.
bool is_held_by_components(const Matrix& vectors, const Zeros& zeros) {
  for (Index k = 0; k < vectors.columns(); ++k) {
    Cone cone(static_cast<int>(vectors.columns() - 1));
    add_conditions(cone, vectors, k, zeros[k], kMostZeros, true, 1,
                   [&](Index j) { return j - (j > k ? 1 : 0); });
    if (cone.solve().kind != Cone::Answer::Kind::kOnlyZero) return false;
  }
  return true;
}

LocalOutcome test_whole(const Factors& factors, const kernels::UnitL1& unit_l1, const Structure& structure) {
  const Index rank = factors[kW].columns();
  Cone cone(static_cast<int>(rank * (rank - 1)));
  for (Index k = 0; k < rank; ++k) {
    add_conditions(cone, factors[kH], k, structure.zeros[kH][k], kMostCoefficients, !unit_l1[kH].empty(), 1,
                   [&](Index j) { return mixing_unknown(rank, k, j); });
    add_conditions(cone, factors[kW], k, structure.zeros[kW][k], kMostCoefficients, !unit_l1[kW].empty(), -1,
                   [&](Index j) { return mixing_unknown(rank, j, k); });
  }
  const Cone::Answer answer = cone.solve();
  if (answer.kind == Cone::Answer::Kind::kOnlyZero) return {LocalTest::kPassed, {}, ""};
  if (answer.kind == Cone::Answer::Kind::kUnknown) {
    return {LocalTest::kNotRun, {}, "its linear program was too close to call"};
  }
  return {LocalTest::kFailed, mixing_change(answer.direction, rank), ""};
}

}  // namespace

LocalOutcome local_test(const Factors& factors, const kernels::UnitL1& unit_l1, const Structure& structure) {
  const Index rank = factors[kW].columns();
  if (rank == 1) return {LocalTest::kPassed, {}, ""};
  const Factors even = balanced(factors);
  Index coefficients = 0;
  for (const Zeros& zeros : structure.zeros) {
    for (const auto& of_vector : zeros) coefficients += std::ssize(of_vector) * rank;
  }
  if (rank <= kMostMixedRank && coefficients <= kMostCoefficients)
    return test_whole(even, unit_l1, structure);
  for (const auto side : {kW, kH}) {
    if (rank <= kMostRank && !unit_l1[side].empty() &&
        is_held_by_components(even[side], structure.zeros[side])) {
      return {LocalTest::kPassed, {}, ""};
    }
  }
  return {LocalTest::kNotRun,
          {},
          fmt::format("its linear program, with {} unknowns and {} zeros, is past the limit",
                      rank * (rank - 1), coefficients / rank)};
}

}  // namespace snmf
