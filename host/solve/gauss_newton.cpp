// Levenberg and Marquardt's method, on the entries that are free to move. A is the shorter factor, and B the
// longer. B's rows meet only through A and the constraints, so they are eliminated, which leaves one small
// dense system.
#include "host/solve/gauss_newton.hpp"

#include <lapacke.h>

#include "host/core/blas.hpp"
#include "host/core/blocks.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

using kernels::other_side;
using kernels::Side;

Side shorter_side(Shape shape) { return shape.rows <= shape.columns ? kW : kH; }

bool holds_unit_norm(const kernels::Problem& problem, Side side, Index k) {
  return problem.scale == (side == kW ? kernels::Scale::kUnitW : kernels::Scale::kUnitH) &&
         k >= problem.fixed_w;
}

bool is_fixed(const kernels::Problem& problem, Side side, Index k) {
  return side == kW && k < problem.fixed_w;
}

/// Each entry's weighted slope and curvature in its own fit.
struct EntryTerms {
  Matrix slopes;
  Matrix curvatures;
};

EntryTerms entry_terms(const Factors& factors, const kernels::ScaledData& data, Loss loss) {
  const kernels::FitScale scale = data.fit_scale(loss);
  const Matrix fitted = product_of(factors);
  constexpr double kLeastFit = 1e-30;
  const double mean = data.full_sum() / fitted.shape().cells();
  EntryTerms terms{Matrix(fitted.rows(), fitted.columns()), Matrix(fitted.rows(), fitted.columns())};
  const auto set = [&](Index row, Index column, double x, double weight) {
    if (data.terms.weights) weight *= (*data.terms.weights)(row, column);
    const double p = std::max(fitted(row, column), kLeastFit * (x > 0 ? x : mean));
    const double per_residual = loss == Loss::kHuber ? 1 / std::max(1.0, std::abs(p - x) / scale.parameter)
                                                     : std::pow(p, scale.degree() - 2);
    terms.slopes(row, column) = weight * per_residual * (p - x);
    // At a zero of X that would grow without bound as the fit falls, and would pin the fit there.
    terms.curvatures(row, column) =
        weight *
        (x == 0 && scale.degree() < 2 ? std::pow(std::max(p, mean), scale.degree() - 2) : per_residual);
  };
  for (Index column = 0; data.x.sparse() != nullptr && column < fitted.columns(); ++column) {
    for (Index row = 0; row < fitted.rows(); ++row) set(row, column, 0, 1);
  }
  for_each_stored(data.x, data.exponent, [&](Index row, Index column, double x) { set(row, column, x, 1); });
  if (data.missing_entries) {
    data.missing_entries->for_each(
        [&](Index row, Index column, double typical) { set(row, column, typical, data.shrinkage); });
  }
  return terms;
}

/// The objective around some factors, in variables that are scaled to a curvature of 1.
class LocalModel {
 public:
  LocalModel(const Factors& factors, const kernels::ScaledData& data, const kernels::Problem& problem)
      : factors_(factors), rank_(problem.rank), a_(shorter_side(problem.shape)), b_(other_side(a_)) {
    const EntryTerms terms = entry_terms(factors, data, problem.loss);
    curvatures_ = {terms.curvatures.transposed(), terms.curvatures};
    const Factors slopes{terms.slopes.transposed(), terms.slopes};
    for (const Side side : {kW, kH}) {
      set_units(side, inner_products(slopes[side], factors[other_side(side)]), data.terms.penalties[side],
                problem);
      add_constraints(side, problem);
    }
  }

  /// The factors after one step, which may be negative. Absent if the system is singular.
  [[nodiscard]] std::optional<Factors> moved(double damping) const {
    const Index size = std::ssize(descent_[a_].values()) + std::ssize(constraints_);
    Matrix system = system_for_a(size, damping);
    Matrix coupling = coupling_to_b(size);
    std::vector<double> a_move(descent_[a_].values().begin(), descent_[a_].values().end());
    a_move.resize(size);
    Matrix b_move = descent_[b_];
    const auto rank = static_cast<blasint>(rank_);
    const auto rows = static_cast<blasint>(size);
    const auto columns = static_cast<blasint>(coupling.columns());

    std::vector<Matrix> roots;
    for (Index line = 0; line < b_move.columns(); ++line) {
      Matrix& root = roots.emplace_back(own_block(b_, line, damping));
      if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', rank, root.data(), rank) != 0) return std::nullopt;
      cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, rows, rank, 1, root.data(),
                  rank, coupling.column(line * rank_), rows);
      cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, rank, root.data(), rank,
                  b_move.column(line), 1);
    }
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, rows, columns, -1, coupling.data(), rows, 1,
                system.data(), rows);
    cblas_dgemv(CblasColMajor, CblasNoTrans, rows, columns, -1, coupling.data(), rows, b_move.data(), 1, 1,
                a_move.data(), 1);
    std::vector<lapack_int> pivots(size);
    if (LAPACKE_dsysv(LAPACK_COL_MAJOR, 'L', rows, 1, system.data(), rows, pivots.data(), a_move.data(),
                      rows) != 0)
      return std::nullopt;
    cblas_dgemv(CblasColMajor, CblasTrans, rows, columns, -1, coupling.data(), rows, a_move.data(), 1, 1,
                b_move.data(), 1);
    for (Index line = 0; line < b_move.columns(); ++line)
      cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, rank, roots[line].data(), rank,
                  b_move.column(line), 1);

    Factors result = factors_;
    for (const auto& [side, move] : {std::pair(a_, a_move.data()), std::pair(b_, b_move.data())}) {
      for (Index line = 0; line < result[side].rows(); ++line) {
        for (Index k = 0; k < rank_; ++k)
          result[side](line, k) += move[line * rank_ + k] * units_[side](k, line);
      }
    }
    return result;
  }

 private:
  /// One vector must move at right angles to `normal`.
  struct Constraint {
    Side side;
    Index k;
    std::vector<double> normal;
  };

  void set_units(Side side, const Matrix& loss_gradient, Penalty penalty, const kernels::Problem& problem) {
    // An entry is left where it is if its own step would take it to zero this many times over.
    constexpr double kPinned = 1000;
    const Matrix& own = factors_[side];
    Matrix squares = factors_[other_side(side)];
    for (double& entry : entries_of(squares)) entry *= entry;
    const Matrix diagonal = inner_products(curvatures_[side], squares);
    units_[side] = descent_[side] = Matrix(rank_, own.rows());
    for (Index line = 0; line < own.rows(); ++line) {
      for (Index k = 0; k < rank_; ++k) {
        const double curvature = diagonal(line, k) + penalty.l2;
        const double gradient = loss_gradient(line, k) + penalty.l1 + penalty.l2 * own(line, k);
        if (is_fixed(problem, side, k) || !(curvature > 0 && kPinned * own(line, k) * curvature > gradient))
          continue;
        units_[side](k, line) = 1 / std::sqrt(curvature);
        descent_[side](k, line) = -gradient * units_[side](k, line);
      }
    }
  }

  void add_constraints(Side side, const kernels::Problem& problem) {
    for (Index k = 0; k < rank_; ++k) {
      const std::span<const double> vector = column_of(factors_[side], k);
      const auto add = [&](double flat, double along) {
        std::vector<double> normal(vector.size());
        for (Index i = 0; i < std::ssize(normal); ++i)
          normal[i] = (flat + along * vector[i]) * units_[side](k, i);
        const double norm = norm_of(normal);
        if (!(norm > 0)) return;
        scale(normal, 1 / norm);
        constraints_.push_back({side, k, std::move(normal)});
      };
      if (!problem.unit_l1[side].empty()) add(norm_of(vector), -problem.unit_l1[side][k]);
      if (holds_unit_norm(problem, side, k)) add(0, 1);
    }
  }

  /// The curvature among one line's own variables.
  [[nodiscard]] Matrix own_block(Side side, Index line, double damping) const {
    const Matrix& partner = factors_[other_side(side)];
    Matrix block(rank_, rank_);
    for (Index k = 0; k < rank_; ++k) {
      block(k, k) = 1 + damping;
      for (Index l = k + 1; l < rank_; ++l) {
        double sum = 0;
        for (Index j = 0; j < partner.rows(); ++j)
          sum += curvatures_[side](j, line) * partner(j, k) * partner(j, l);
        block(l, k) = sum * units_[side](k, line) * units_[side](l, line);
      }
    }
    return block;
  }

  /// Its lower triangle. The unknowns are A's variables, line by line, and then a multiplier for each
  /// constraint.
  [[nodiscard]] Matrix system_for_a(Index size, double damping) const {
    Matrix system(size, size);
    for (Index line = 0; line < factors_[a_].rows(); ++line)
      own_block(a_, line, damping).view().copy_to(system.column(line * rank_) + line * rank_, size);
    add_normals(a_, system);
    return system;
  }

  /// A row for each of those unknowns, and a column for each of B's variables.
  [[nodiscard]] Matrix coupling_to_b(Index size) const {
    Matrix coupling(size, factors_[b_].rows() * rank_);
    for (Index column = 0; column < coupling.columns(); ++column) {
      const Index j = column / rank_;
      const Index l = column % rank_;
      for (Index i = 0; i < factors_[a_].rows(); ++i) {
        const double shared = curvatures_[b_](i, j) * factors_[a_](i, l) * units_[b_](l, j);
        for (Index k = 0; k < rank_; ++k)
          coupling(i * rank_ + k, column) = shared * factors_[b_](j, k) * units_[a_](k, i);
      }
    }
    add_normals(b_, coupling);
    return coupling;
  }

  /// Fills the last rows of a matrix whose first columns are this side's variables.
  void add_normals(Side side, Matrix& matrix) const {
    Index row = matrix.rows() - std::ssize(constraints_);
    for (const Constraint& constraint : constraints_) {
      for (Index line = 0; constraint.side == side && line < std::ssize(constraint.normal); ++line)
        matrix(row, line * rank_ + constraint.k) = constraint.normal[line];
      ++row;
    }
  }

  const Factors& factors_;
  Index rank_;
  Side a_;
  Side b_;
  /// By Side, with a column for each of its lines: the entries' curvatures, each variable's unit, which is 0
  /// if it may not move, and minus the gradient.
  Factors curvatures_;
  Factors units_;
  Factors descent_;
  std::vector<Constraint> constraints_;
};

Factors made_feasible(Factors factors, const kernels::Problem& problem) {
  for (const Side side : {kW, kH}) {
    for (Index k = 0; k < problem.rank; ++k) {
      if (is_fixed(problem, side, k)) continue;
      const std::span<double> vector = column_of(factors[side], k);
      for (double& entry : vector) entry = kernels::positive_part(entry);
      if (!problem.unit_l1[side].empty()) move_to_sparseness(vector, problem.unit_l1[side][k]);
      if (holds_unit_norm(problem, side, k)) scale(vector, 1 / norm_of(vector));
    }
  }
  return factors;
}

}  // namespace

bool suits_gauss_newton(const kernels::Problem& problem) {
  // A step costs about the shorter side times rank^2 / 12 iterations.
  constexpr double kMostRelativeCost = 4000;
  constexpr double kMostBytes = 32e6;
  return !kernels::is_least_squares(problem.loss) && gauss_newton_bytes(problem) <= kMostBytes &&
         Shape{problem.length(shorter_side(problem.shape)), problem.rank * problem.rank}.cells() <=
             kMostRelativeCost;
}

double gauss_newton_bytes(const kernels::Problem& problem) {
  // The coupling and the system, and a few matrices of X's size.
  return problem.shape.cells() * (2 * Shape{problem.rank, problem.rank}.cells() + 8) * sizeof(double);
}

std::optional<Factors> gauss_newton(Factors factors, const kernels::ScaledData& data,
                                    const kernels::Problem& problem, double to_beat) {
  constexpr int kMostSteps = 40;
  constexpr double kLeastDamping = 1e-13;
  constexpr double kMostDamping = 1e4;
  // A step may gain little only because it is damped, so the damping then falls fast, and it gets a few more.
  constexpr int kMostIdleSteps = 5;
  // Of the gain that is needed. Steps along a plateau gain this little before they pick up.
  constexpr double kIdleShare = 0.002;
  const auto misfit_of = [&](const Factors& some) {
    return measure_fit(some, data, 1, problem.loss).misfit();
  };
  double misfit = misfit_of(factors);
  const double idle_gain = kIdleShare * (misfit - to_beat);
  double damping = 1e-3;
  for (int step = 0, idle = 0; step < kMostSteps && idle < kMostIdleSteps; ++step) {
    const double before = misfit;
    std::optional<Factors> better;
    const LocalModel model(factors, data, problem);
    const double first_damping = damping;
    for (; damping<kMostDamping; damping *= idle> 0 ? 100 : 10) {
      std::optional<Factors> moved = model.moved(damping);
      if (!moved) continue;
      Factors trial = made_feasible(std::move(*moved), problem);
      const double reached = misfit_of(trial);
      if (!(reached < misfit)) continue;
      misfit = reached;
      better = std::move(trial);
      break;
    }
    if (!better) break;
    factors = std::move(*better);
    idle = before - misfit < idle_gain ? idle + 1 : 0;
    // Less damping has just failed, so that is not what holds the steps back.
    if (idle > 2 && damping > first_damping) break;
    damping = std::max(kLeastDamping, damping / (idle > 0 ? 300 : 10));
  }
  return misfit < to_beat ? std::optional(std::move(factors)) : std::nullopt;
}

}  // namespace snmf
