// A quadratic model of the objective around some factors, on the entries that are free to move.
#pragma once

#include <optional>
#include <vector>

#include "kernels/backend.hpp"

namespace snmf {

/// The factor with fewer lines. A line is a row of W or a column of H.
inline kernels::Side shorter_side(Shape shape) {
  return shape.rows <= shape.columns ? kernels::kW : kernels::kH;
}

enum class Hessian {
  /// Leaves out the terms that grow with the residual. It is never indefinite, and is all but exact near an
  /// exact fit.
  kGaussNewton,
  /// Only for least squares without a penalty.
  kExact
};

struct LocalModel {
  /// One vector must move at right angles to `normal`.
  struct Constraint {
    kernels::Side side;
    Index k;
    std::vector<double> normal;
  };

  LocalModel(kernels::Factors around, const kernels::ScaledData& data, const kernels::Problem& problem,
             Hessian hessian);

  /// What a move of the other factor adds to this one's gradient.
  [[nodiscard]] Matrix coupled(kernels::Side side, const Matrix& other_move) const;

  kernels::Factors factors;
  /// Whether the solver can set an entry to zero, which multiplicative updates only approach.
  bool has_exact_zeros;
  /// By Side, with a column for each of its lines: the loss's derivatives in each entry of WH. The slopes are
  /// kept only for the exact Hessian, and the curvatures only if they are not all 1.
  std::optional<kernels::Factors> slopes;
  std::optional<kernels::Factors> curvatures;
  /// By Side: the curvature among each line's own variables. See line_blocks.hpp.
  kernels::Factors blocks;
  /// By Side and component, for the exact Hessian: what a sparseness adds to the curvature along its vector.
  std::array<std::vector<double>, 2> radial_curvatures;
  /// Shaped like the factors: the move that has a curvature of 1, or 0 for an entry that may not move.
  kernels::Factors units;
  /// Minus the gradient, less its part along the normals.
  kernels::Factors descent;
  /// In the units, their normals are orthonormal.
  std::vector<Constraint> constraints;

 private:
  void set_blocks(kernels::Side side);
  void set_units(kernels::Side side, const Matrix& loss_gradient, Penalty penalty,
                 const kernels::Problem& problem);
  double add_constraint(kernels::Side side, Index k, double flat, double along);
  void add_constraints(kernels::Side side, const kernels::Problem& problem);
};

/// The nearest factors that meet the problem's constraints.
kernels::Factors made_feasible(kernels::Factors factors, const kernels::Problem& problem);

}  // namespace snmf
