// A proof that a factorization is the only one of its product, and its check. docs/proofs.md has the
// theorems.
//
// Nothing in this folder includes anything else of host/, so no fault of the search can hide in the check.
#pragma once

#include <array>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "snmf/matrix.hpp"

namespace snmf::checker {

/// W, and H transposed: the sides 0 and 1. Each has a vector in each column. Its rows are called lines.
using Sides = std::array<Matrix, 2>;
/// By side: whether a second solution must keep the vectors' sparseness.
using Held = std::array<bool, 2>;

struct WeightedPair {
  int first = 0;
  int second = 0;
  double weight = 0;
};

/// Shows where the non-negative mixtures of one side's vectors can lie. One of the three is given.
struct Enclosure {
  /// For each component, a line in which it stands alone.
  std::vector<int> pure = {};
  /// Bases of rank - 1 lines, end to end.
  std::vector<int> fan = {};
  std::vector<WeightedPair> pairs = {};
};

/// Shows that every solution has one vector.
struct VectorProof {
  int side = 0;
  int component = 0;
  /// A line of the other side.
  int line = 0;
  /// If this is empty, `fan` is one basis. Otherwise the cut is numbered as the line after the last.
  std::vector<double> cut = {};
  std::vector<int> fan = {};
};

enum class Theorem { kRankOne, kRankTwo, kPurePartner, kSphere, kScattered, kVectors };

struct Certificate {
  Theorem theorem = Theorem::kRankOne;
  int side = 0;
  /// For kSphere and kScattered.
  Enclosure own = {};
  /// Of the other side, for kPurePartner and kScattered.
  Enclosure partner = {};
  /// For kScattered: the sums to which the side's vectors are scaled.
  std::vector<double> sums = {};
  std::vector<VectorProof> vectors = {};
};

/// Bounds on the distance between unit vectors. Infinite where nothing is proved.
struct Radii {
  /// Of every solution from this one.
  double whole = HUGE_VAL;
  /// By side and component: of each vector from the nearest in any solution.
  std::array<std::vector<double>, 2> vectors = {};
};

/// Says why a certificate or a witness does not hold.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Every rounding is taken to be `caution` times what it can be. Throws Refusal.
Radii check(const Sides& factors, const Certificate& certificate, Held held, double caution = 1);

std::string to_text(const Certificate& certificate, Index rank);
/// Throws Refusal.
Certificate from_text(const std::string& text, Index rank);

}  // namespace snmf::checker
