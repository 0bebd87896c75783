#include "host/uniqueness/local_test.hpp"

#include <fmt/format.h>
#include <lapacke.h>

#include <ClpSimplex.hpp>
#include <algorithm>

#include "host/core/sparseness.hpp"
#include "host/uniqueness/mixing.hpp"
#include "snmf/verdict.hpp"

namespace snmf {
namespace {

/// Singular values come from a Gram matrix, which hides those below about 1e-8.
constexpr double kLeastSingularValue = 1e-6;
constexpr double kSlack = 1e-6;
constexpr int kPivotsPerUnknown = 50;

/// The full linear program is solved only up to rank kMostMixedRank and this many coefficients.
constexpr Index kMostCoefficients = 400'000;
/// The test by components goes up to this rank, and takes at most this many of a vector's zeros.
constexpr Index kMostRank = 100;
constexpr Index kMostZeros = 2000;

/// Adds the conditions from vector k's zeros and sparseness. The vector changes by `sign` times the sum over
/// j of unknown(j) times vector j.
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

/// A sufficient test: each vector of a constrained factor is locally fixed by its own zeros and sparseness.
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

// By Stiemke's lemma the cone is {0} exactly when the rows have full rank and some y >= 1 and z give
// A'y + E'z = 0. One linear program brings that sum, r, as near to zero as it can. Any unit d in the cone has
//   |r| >= <r, d> = <y, A d> >= |A d| >= the least singular value,
// so a smaller |r| is a proof. Otherwise the program's dual is a direction in the cone.

void Cone::add_row(std::span<const int> unknowns, std::span<const double> coefficients, Relation relation) {
  constexpr double kNegligible = 1e-12;
  const double norm = norm_of(coefficients);
  if (!(norm > kNegligible)) return;
  for (std::size_t i = 0; i < unknowns.size(); ++i) {
    if (std::abs(coefficients[i]) <= kNegligible * norm) continue;
    indices_.push_back(unknowns[i]);
    values_.push_back(coefficients[i] / norm);
  }
  starts_.push_back(static_cast<int>(values_.size()));
  relations_.push_back(relation);
}

Cone::WeakestDirection Cone::weakest_direction() const {
  Matrix gram(unknowns_, unknowns_);
  for (int row = 0; row < rows(); ++row) {
    for (int i = starts_[row]; i < starts_[row + 1]; ++i) {
      for (int j = starts_[row]; j < starts_[row + 1]; ++j)
        gram(indices_[j], indices_[i]) += values_[i] * values_[j];
    }
  }
  std::vector<double> eigenvalues(unknowns_);
  std::vector<double> direction(unknowns_);
  lapack_int found = 0;
  lapack_int support[2];
  if (LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'U', unknowns_, gram.data(), unknowns_, 0, 0, 1, 1, 0,
                     &found, eigenvalues.data(), direction.data(), unknowns_, support) != 0) {
    return {0, {}};
  }
  return {std::sqrt(std::max(0.0, eigenvalues[0])), std::move(direction)};
}

bool Cone::holds(const std::vector<double>& direction) const {
  const double slack = kSlack * norm_of(direction);
  for (int row = 0; row < rows(); ++row) {
    double value = 0;
    for (int i = starts_[row]; i < starts_[row + 1]; ++i) value += values_[i] * direction[indices_[i]];
    if (!(value >= -slack && (relations_[row] == Relation::kAtLeastZero || value <= slack))) return false;
  }
  return slack > 0;
}

Cone::Answer Cone::solve() const {
  WeakestDirection weakest = weakest_direction();
  if (weakest.direction.empty()) return {};
  if (weakest.singular_value < kLeastSingularValue)
    return {Answer::Kind::kOpen, std::move(weakest.direction)};

  // The cone's rows are the LP's columns. After them come r's positive and negative parts, at cost 1 each.
  std::vector<int> starts = starts_;
  std::vector<int> indices = indices_;
  std::vector<double> values = values_;
  std::vector<double> lower(rows() + 2 * unknowns_);
  std::vector<double> costs(lower.size(), 1);
  for (int row = 0; row < rows(); ++row) {
    lower[row] = relations_[row] == Relation::kZero ? -COIN_DBL_MAX : 1;
    costs[row] = 0;
  }
  for (int part = 0; part < 2 * unknowns_; ++part) {
    indices.push_back(part / 2);
    values.push_back(part % 2 == 0 ? 1 : -1);
    starts.push_back(static_cast<int>(values.size()));
  }
  const std::vector<double> zeros(unknowns_);
  ClpSimplex program;
  program.setLogLevel(0);
  program.loadProblem(static_cast<int>(lower.size()), unknowns_, starts.data(), indices.data(), values.data(),
                      lower.data(), nullptr, costs.data(), zeros.data(), zeros.data());
  program.scaling(0);
  program.setMaximumIterations(kPivotsPerUnknown * (unknowns_ + 10));
  program.primal();

  std::vector<double> remainder(unknowns_);
  double total_weight = 0;
  for (int row = 0; row < rows(); ++row) {
    const double weight = std::max(lower[row], program.primalColumnSolution()[row]);
    total_weight += std::abs(weight);
    for (int i = starts_[row]; i < starts_[row + 1]; ++i) remainder[indices_[i]] += weight * values_[i];
  }
  // The second term allows for error in the rows, since entries up to kZeroEntry count as zeros.
  if (norm_of(remainder) + kZeroEntry * total_weight < weakest.singular_value / 2)
    return {Answer::Kind::kOnlyZero, {}};
  std::vector<double> direction(program.dualRowSolution(), program.dualRowSolution() + unknowns_);
  scale(direction, -1);
  if (!holds(direction)) return {};
  return {Answer::Kind::kOpen, std::move(direction)};
}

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
