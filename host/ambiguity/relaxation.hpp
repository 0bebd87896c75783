// A linear program that every labelled solution satisfies, and bounds from it that do not trust its solver.
//
// For each component k its unknowns are q (row k of Q), u (column k of inv Q), Z for the product u q, and
// under a sparseness on H, X for q'q. The product of any two conditions on q and u is linear in these. This
// is Sherali and Adams's reformulation-linearisation.
#pragma once

#include <memory>

#include "host/ambiguity/feasible_set.hpp"

class ClpSimplex;

namespace snmf {

class Relaxation {
 public:
  /// With all the components, it bounds the labelled solutions. With one, it bounds any solution's rows that
  /// are nearest to that one. `known` solutions show which walls matter. The set must have full rank.
  Relaxation(const FeasibleSet& set, std::vector<Index> components, const std::vector<Mixing>& known);
  ~Relaxation();
  Relaxation(const Relaxation&) = delete;
  Relaxation& operator=(const Relaxation&) = delete;

  /// Whether it could bound the unknowns at all. If not, nothing else may be called.
  [[nodiscard]] bool is_bounded() const { return program_ != nullptr; }
  /// Shrinks the unknowns' box, which tightens the products, until that gains little.
  void tighten(int most_rounds);

  /// A lower bound on `direction` times the coefficients of a vector. `place` counts in `components`.
  double least(kernels::Side side, Index place, std::span<const double> direction);
  /// The same, from the box alone.
  [[nodiscard]] double least_in_box(kernels::Side side, Index place, std::span<const double> direction) const;
  /// The coefficients at which the last `least` ended.
  [[nodiscard]] Point last_point(kernels::Side side, Index place) const;
  /// Bounds the relative error of the numbers that the conditions are made of.
  [[nodiscard]] double rounding() const { return rounding_; }

 private:
  /// The sum of the terms is at least `value`.
  struct Condition {
    std::vector<std::pair<Index, double>> terms;
    double value = 0;
  };

  [[nodiscard]] Index first_of(kernels::Side side, Index place) const {
    return place * size_ + (side == kH ? 0 : rank_);
  }
  /// Of the product of that side's coefficient i and q's coefficient j.
  [[nodiscard]] Index product_at(kernels::Side side, Index place, Index i, Index j) const;
  [[nodiscard]] std::vector<Point> normals_for(kernels::Side side, Index place) const;
  /// As two inequalities, since Clp gives huge multipliers to equations that depend on each other.
  void add_equation(Condition condition);
  void add_products(Index place);
  void add_identities(Index place);
  void build();

  const FeasibleSet& set_;
  std::vector<Index> components_;
  Index rank_;
  /// Unknowns for each component.
  Index size_;
  double rounding_;
  /// By place and Side.
  std::vector<std::array<std::vector<Index>, 2>> chosen_walls_;
  Point low_;
  Point high_;
  std::vector<Condition> conditions_;
  std::unique_ptr<ClpSimplex> program_;
};

}  // namespace snmf
