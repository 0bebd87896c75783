// The equations for the minimum of a LocalModel, with Levenberg and Marquardt's damping.
//
// A is the shorter factor, and B the longer. B's lines meet only through A and the constraints, so they are
// eliminated, and then so are the constraints' multipliers. That leaves one small dense system for A.
#pragma once

#include "host/solve/local_model.hpp"

namespace snmf {

class NewtonSystem {
 public:
  /// `model` must outlive the system. A damping is relative to each variable's own curvature.
  NewtonSystem(const LocalModel& model, double b_damping);

  /// Whether the model has a minimum while A is held. If not, no damping of A can help.
  [[nodiscard]] bool is_convex_in_b() const { return is_convex_in_b_; }

  /// Sets A's damping, which costs far less than a new system. Returns whether the model then has a minimum.
  bool damp(double a_damping);

  /// After `damp` has succeeded: the move to that minimum, if the gradient is minus `descent`.
  [[nodiscard]] kernels::Factors move_for(const kernels::Factors& descent) const;

 private:
  [[nodiscard]] Matrix damped_blocks(kernels::Side side, double damping) const;
  void set_own_curvature();
  void eliminate_b();
  void eliminate_residual_terms(const kernels::Factors& slopes);
  Index eliminate_constraints();

  const LocalModel& model_;
  kernels::Side a_;
  kernels::Side b_;
  /// Each turns a descent on one of B's lines into its move, if nothing else moves. See line_blocks.hpp.
  Matrix inverses_;
  /// The curvature among A's entries, in their order and their units, and its Cholesky factor once damped.
  Matrix system_;
  Matrix root_;
  /// What each constraint's multiplier adds to A's gradient, if B follows it.
  Matrix pushes_;
  /// The multipliers that undo a unit move along each normal, if A is held.
  Matrix stiffness_;
  bool is_convex_in_b_ = false;
};

}  // namespace snmf
