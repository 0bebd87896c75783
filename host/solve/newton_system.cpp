#include "host/solve/newton_system.hpp"

#include <lapacke.h>

#include "host/core/blas.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/line_blocks.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

blasint rows_of(const Matrix& matrix) { return static_cast<blasint>(matrix.rows()); }

/// sum += times * op(matrix) * vector.
void add_image(double* sum, double times, CBLAS_TRANSPOSE op, const Matrix& matrix, const double* vector) {
  if (matrix.values().empty()) return;
  cblas_dgemv(CblasColMajor, op, rows_of(matrix), static_cast<blasint>(matrix.columns()), times,
              matrix.data(), rows_of(matrix), vector, 1, 1, sum, 1);
}

}  // namespace

NewtonSystem::NewtonSystem(const LocalModel& model, double b_damping)
    : model_(model),
      a_(shorter_side({model.factors[kW].rows(), model.factors[kH].rows()})),
      b_(kernels::other_side(a_)),
      inverses_(damped_blocks(b_, b_damping)) {
  const Index negatives = invert_blocks(inverses_, model.factors[b_].columns());
  scale_blocks(inverses_, model.units[b_]);
  set_own_curvature();
  eliminate_b();
  if (model.slopes) eliminate_residual_terms(*model.slopes);
  // A line may curve downward at a minimum, if the constraints stop it. They then have as many negative
  // eigenvalues as the lines (Haynsworth's formula).
  is_convex_in_b_ = eliminate_constraints() == negatives;
}

/// For moves that are measured in their units.
Matrix NewtonSystem::damped_blocks(kernels::Side side, double damping) const {
  const Matrix& units = model_.units[side];
  Matrix blocks = model_.blocks[side];
  scale_blocks(blocks, units);
  for (Index k = 0; k < units.columns(); ++k) {
    double* const diagonal = blocks.column(pair_of(k, k));
    for_each_line(units.rows(), [&](Index line) { diagonal[line] += units(line, k) > 0 ? damping : 1; });
  }
  return blocks;
}

void NewtonSystem::set_own_curvature() {
  const Index lines = model_.factors[a_].rows();
  const Index rank = model_.factors[a_].columns();
  const Matrix blocks = damped_blocks(a_, 0);
  system_ = Matrix(lines * rank, lines * rank);
  for_each_pair(rank, [&](Index k, Index l, Index pair) {
    for (Index i = 0; i < lines; ++i) system_(k * lines + i, l * lines + i) = blocks(i, pair);
  });
  Matrix radial = model_.factors[a_];
  multiply_entries(radial, model_.units[a_]);
  for (Index k = 0; k < rank; ++k) {
    if (model_.radial_curvatures[a_][k] == 0) continue;
    const double norm = norm_of(column_of(model_.factors[a_], k));
    cblas_dsyr(CblasColMajor, CblasLower, rows_of(radial), model_.radial_curvatures[a_][k] / (norm * norm),
               radial.column(k), 1, &system_(k * lines, k * lines), rows_of(system_));
  }
}

/// With curvatures c, and E_j for the inverse block of B's line j, the block between A's lines i and h loses
///   sum_j c_ij c_hj (a_i' E_j a_h) b_j b_j'.
void NewtonSystem::eliminate_b() {
  const Matrix& a = model_.factors[a_];
  const Matrix& units = model_.units[a_];
  const Index lines = a.rows();
  const Matrix b_blocks = outer_blocks(model_.factors[b_]);
  // Without curvatures, one sum over j serves every i and h.
  const Matrix summed = model_.curvatures ? Matrix() : inner_products(inverses_, b_blocks);
  for (Index i = 0; i < lines; ++i) {
    // Row h times a block E is a_i' E a_h.
    Matrix forms(i + 1, inverses_.columns());
    for_each_pair(a.columns(), [&](Index k, Index l, Index pair) {
      const double half = k == l ? 0.5 : 1;
      for_each_line(i + 1, [&](Index h) { forms(h, pair) = half * (a(i, k) * a(h, l) + a(i, l) * a(h, k)); });
    });
    Matrix lost;
    if (model_.curvatures) {
      const Matrix& c = (*model_.curvatures)[a_];
      Matrix weights = matrix_product(inverses_, forms.transposed());
      for (Index h = 0; h <= i; ++h)
        for_each_line(c.rows(), [&](Index j) { weights(j, h) *= c(j, i) * c(j, h); });
      lost = inner_products(weights, b_blocks);
    } else {
      lost = matrix_product(forms, summed);
    }
    for_each_pair(a.columns(), [&](Index k, Index l, Index pair) {
      for (Index h = 0; h <= i; ++h)
        system_(k * lines + i, l * lines + h) -= lost(h, pair) * units(i, k) * units(h, l);
      for (Index h = 0; l < k && h < i; ++h)
        system_(k * lines + h, l * lines + i) -= lost(h, pair) * units(h, k) * units(i, l);
    });
  }
}

/// With slopes s, that block also loses the following, and the one between h and i loses its transpose:
///   sum_j s_hj (c_ij b_j a_i' E_j + s_ij E_j / 2).
void NewtonSystem::eliminate_residual_terms(const Factors& slopes) {
  const Matrix& a = model_.factors[a_];
  const Matrix& b = model_.factors[b_];
  const Matrix& units = model_.units[a_];
  const Matrix& s = slopes[a_];
  const Index lines = a.rows();
  const Index rank = a.columns();
  Matrix terms(b.rows(), rank * rank);
  for (Index i = 0; i < lines; ++i) {
    Matrix a_line(b.rows(), rank);
    for (Index k = 0; k < rank; ++k) {
      for_each_line(b.rows(), [&](Index j) {
        a_line(j, k) = a(i, k) * (model_.curvatures ? (*model_.curvatures)[a_](j, i) : 1);
      });
    }
    const Matrix moves = times_blocks(inverses_, a_line);
    for (Index k = 0; k < rank; ++k) {
      for (Index l = 0; l < rank; ++l) {
        const double* const e = inverses_.column(pair_of(k, l));
        for_each_line(b.rows(),
                      [&](Index j) { terms(j, k * rank + l) = b(j, k) * moves(j, l) + s(j, i) * e[j] / 2; });
      }
    }
    const Matrix lost = matrix_product(slopes[b_], terms);
    for (Index k = 0; k < rank; ++k) {
      for (Index l = 0; l < rank; ++l) {
        for (Index h = 0; h < lines; ++h) {
          const double amount = lost(h, k * rank + l) * units(i, k) * units(h, l);
          system_(k * lines + i, l * lines + h) -= amount;
          system_(l * lines + h, k * lines + i) -= amount;
        }
      }
    }
  }
}

/// Returns how many negative eigenvalues their stiffness has.
Index NewtonSystem::eliminate_constraints() {
  // Each constraint gives this much, so that one on A can be eliminated like one on B. The step is then off
  // by about this share, and no minimum moves.
  constexpr double kGive = 1e-4;
  const std::vector<LocalModel::Constraint>& constraints = model_.constraints;
  const Index count = std::ssize(constraints);
  stiffness_ = Matrix(count, count);
  pushes_ = Matrix(system_.rows(), count);
  if (count == 0) return 0;
  // How far each multiplier moves the factors along each normal, as a single block.
  Matrix yielding(1, pair_count(count));
  for (Index c = 0; c < count; ++c) {
    const auto& [side, k, normal] = constraints[c];
    Matrix push(model_.factors[a_].rows(), model_.factors[a_].columns());
    if (side == a_) {
      std::ranges::copy(normal, push.column(k));
      yielding(0, pair_of(c, c)) = kGive;
    } else {
      Matrix move(model_.factors[b_].rows(), push.columns());
      add_block_columns(inverses_, k, normal, move);
      add_to(push, -1, model_.coupled(a_, move));
      for (Index d = c; d < count; ++d) {
        if (constraints[d].side == b_)
          yielding(0, pair_of(d, c)) = dot_of(constraints[d].normal, column_of(move, constraints[d].k));
      }
    }
    multiply_entries(push, model_.units[a_]);
    std::ranges::copy(push.values(), pushes_.column(c));
  }
  const Index negatives = invert_blocks(yielding, count);
  for_each_pair(
      count, [&](Index c, Index d, Index pair) { stiffness_(c, d) = stiffness_(d, c) = yielding(0, pair); });
  const Matrix resisted = matrix_product(pushes_, stiffness_);
  const Index size = system_.rows();
  gemm(CblasNoTrans, CblasTrans, size, size, count, 1, resisted.data(), size, pushes_.data(), size, 1,
       system_.data(), size);
  return negatives;
}

bool NewtonSystem::damp(double a_damping) {
  root_ = system_;
  for (Index v = 0; v < root_.rows(); ++v) root_(v, v) += a_damping;
  return is_convex_in_b_ &&
         LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', rows_of(root_), root_.data(), rows_of(root_)) == 0;
}

Factors NewtonSystem::move_for(const Factors& descent) const {
  const std::vector<LocalModel::Constraint>& constraints = model_.constraints;
  const Matrix b_alone = times_blocks(inverses_, descent[b_]);
  std::vector<double> strains(constraints.size());
  std::ranges::transform(constraints, strains.begin(), [&](const LocalModel::Constraint& constraint) {
    return constraint.side == b_ ? dot_of(constraint.normal, column_of(b_alone, constraint.k)) : 0;
  });
  std::vector<double> multipliers(constraints.size());
  add_image(multipliers.data(), 1, CblasNoTrans, stiffness_, strains.data());

  Factors move;
  move[a_] = descent[a_];
  add_to(move[a_], -1, model_.coupled(a_, b_alone));
  multiply_entries(move[a_], model_.units[a_]);
  add_image(move[a_].data(), -1, CblasNoTrans, pushes_, multipliers.data());
  for (const CBLAS_TRANSPOSE op : {CblasNoTrans, CblasTrans})
    cblas_dtrsv(CblasColMajor, CblasLower, op, CblasNonUnit, rows_of(root_), root_.data(), rows_of(root_),
                move[a_].data(), 1);

  std::ranges::fill(strains, 0);
  add_image(strains.data(), 1, CblasTrans, pushes_, move[a_].data());
  add_image(multipliers.data(), 1, CblasNoTrans, stiffness_, strains.data());
  multiply_entries(move[a_], model_.units[a_]);
  Matrix b_descent = descent[b_];
  add_to(b_descent, -1, model_.coupled(b_, move[a_]));
  for (std::size_t c = 0; c < constraints.size(); ++c) {
    const auto& [side, k, normal] = constraints[c];
    if (side == b_)
      cblas_daxpy(rows_of(b_descent), -multipliers[c], normal.data(), 1, b_descent.column(k), 1);
  }
  move[b_] = times_blocks(inverses_, b_descent);
  return move;
}

}  // namespace snmf
