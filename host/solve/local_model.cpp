#include "host/solve/local_model.hpp"

#include <cfloat>

#include "host/core/blocks.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/line_blocks.hpp"
#include "host/solve/solution.hpp"

namespace snmf {
namespace {

using kernels::other_side;
using kernels::Side;

bool holds_unit_norm(const kernels::Problem& problem, Side side, Index k) {
  return kernels::holds_unit_norms(problem.scale, side) && k >= problem.fixed_w;
}

bool is_fixed(const kernels::Problem& problem, Side side, Index k) {
  return side == kW && k < problem.fixed_w;
}

/// Each entry's weighted slope and curvature in its own fit.
struct EntryTerms {
  Matrix slopes;
  /// Absent if all are 1.
  std::optional<Matrix> curvatures;
};

EntryTerms entry_terms(const Factors& factors, const kernels::ScaledData& data, Loss loss) {
  Matrix fitted = product_of(factors);
  if (kernels::is_least_squares(loss) && !data.missing_entries) {
    for_each_stored(data.x, data.exponent,
                    [&](Index row, Index column, double x) { fitted(row, column) -= x; });
    return {std::move(fitted), std::nullopt};
  }
  const kernels::FitScale scale = data.fit_scale(loss);
  constexpr double kLeastFit = 1e-30;
  const double mean = data.full_sum() / fitted.shape().cells();
  Matrix slopes(fitted.rows(), fitted.columns());
  Matrix curvatures = slopes;
  const auto set = [&](Index row, Index column, double x, double weight) {
    if (!kernels::is_least_squares(loss)) weight *= data.terms.weight(row, column);
    const double p = std::max(fitted(row, column), kLeastFit * (x > 0 ? x : mean));
    const double per_residual = loss == Loss::kHuber ? 1 / std::max(1.0, std::abs(p - x) / scale.parameter)
                                                     : std::pow(p, scale.degree() - 2);
    slopes(row, column) = weight * per_residual * (p - x);
    // At a zero of X that would grow without bound as the fit falls, and would pin the fit there.
    curvatures(row, column) =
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
  return {std::move(slopes), std::move(curvatures)};
}

Factors both_ways_round(Matrix entries) {
  Matrix transposed = entries.transposed();
  return {std::move(transposed), std::move(entries)};
}

}  // namespace

LocalModel::LocalModel(Factors around, const kernels::ScaledData& data, const kernels::Problem& problem,
                       Hessian hessian)
    : factors(std::move(around)), has_exact_zeros(problem.solver == Solver::kCoordinate) {
  EntryTerms terms = entry_terms(factors, data, problem.loss);
  const Factors gradients{matrix_product(terms.slopes, factors[kH]),
                          inner_products(terms.slopes, factors[kW])};
  if (hessian == Hessian::kExact) slopes = both_ways_round(std::move(terms.slopes));
  if (terms.curvatures) curvatures = both_ways_round(std::move(*terms.curvatures));
  for (const Side side : {kW, kH}) {
    set_blocks(side);
    set_units(side, gradients[side], data.terms.penalties[side], problem);
    add_constraints(side, problem);
  }
}

void LocalModel::set_blocks(Side side) {
  const Matrix& partner = factors[other_side(side)];
  if (curvatures) {
    blocks[side] = inner_products((*curvatures)[side], outer_blocks(partner));
    return;
  }
  const Matrix gram = inner_products(partner, partner);
  blocks[side] = Matrix(factors[side].rows(), pair_count(gram.rows()));
  for_each_pair(gram.rows(), [&](Index k, Index l, Index pair) {
    std::ranges::fill(column_of(blocks[side], pair), gram(k, l));
  });
}

void LocalModel::set_units(Side side, const Matrix& loss_gradient, Penalty penalty,
                           const kernels::Problem& problem) {
  // Without exact zeros, an entry is left where it is if its own step would take it to zero this many times
  // over.
  constexpr double kPinned = 1000;
  const Matrix& own = factors[side];
  units[side] = descent[side] = Matrix(own.rows(), own.columns());
  for (Index k = 0; k < own.columns(); ++k) {
    if (is_fixed(problem, side, k)) continue;
    for (Index line = 0; line < own.rows(); ++line) {
      double& curvature = blocks[side](line, pair_of(k, k));
      curvature += penalty.l2;
      const double gradient = loss_gradient(line, k) + penalty.l1 + penalty.l2 * own(line, k);
      const bool is_free = has_exact_zeros ? own(line, k) > 0 : kPinned * own(line, k) * curvature > gradient;
      if (!(curvature > 0 && is_free)) continue;
      units[side](line, k) = 1 / std::sqrt(curvature);
      descent[side](line, k) = -gradient;
    }
  }
}

/// For the normal flat + along * vector. Returns its Lagrange multiplier.
double LocalModel::add_constraint(Side side, Index k, double flat, double along) {
  const Index lines = factors[side].rows();
  const auto overlap = [&](std::span<const double> a, std::span<const double> b) {
    double sum = 0;
    for (Index line = 0; line < lines; ++line) sum += a[line] * b[line] * std::pow(units[side](line, k), 2);
    return sum;
  };
  const auto remove_part = [&](std::span<double> from, std::span<const double> normal) {
    const double part = overlap(from, normal);
    for_each_line(lines, [&](Index line) { from[line] -= part * normal[line]; });
    return part;
  };
  std::vector<double> normal(lines);
  for_each_line(lines, [&](Index line) { normal[line] = flat + along * factors[side](line, k); });
  const double whole = std::sqrt(overlap(normal, normal));
  for (const Constraint& earlier : constraints) {
    if (earlier.side == side && earlier.k == k) remove_part(normal, earlier.normal);
  }
  const double norm = std::sqrt(overlap(normal, normal));
  if (!(norm > std::sqrt(DBL_EPSILON) * whole)) return 0;
  scale(normal, 1 / norm);
  const double multiplier = remove_part(column_of(descent[side], k), normal) / norm;
  constraints.push_back({side, k, std::move(normal)});
  return multiplier;
}

void LocalModel::add_constraints(Side side, const kernels::Problem& problem) {
  // Moving a component's size between its two vectors changes nothing, and near a minimum the exact Hessian
  // is indefinite that way. So one of them keeps its norm: the longer, if it has a radial curvature, since
  // that would tie its lines together.
  const Side longer = other_side(shorter_side(problem.shape));
  const bool holds_size = slopes && (side == longer) == !problem.unit_l1[longer].empty();
  radial_curvatures[side].resize(problem.rank);
  for (Index k = 0; k < problem.rank; ++k) {
    if (!problem.unit_l1[side].empty()) {
      // On its support, |v| (sum(v) - L |v|) has the gradient |v| - L v, and the curvature -L across v.
      const double l1 = problem.unit_l1[side][k];
      const double multiplier = add_constraint(side, k, norm_of(column_of(factors[side], k)), -l1);
      radial_curvatures[side][k] = slopes ? multiplier * l1 : 0;
      for (double& curvature : column_of(blocks[side], pair_of(k, k)))
        curvature -= radial_curvatures[side][k];
    }
    if (holds_size || holds_unit_norm(problem, side, k)) add_constraint(side, k, 0, 1);
  }
}

Matrix LocalModel::coupled(Side side, const Matrix& other_move) const {
  const Matrix& partner = factors[other_side(side)];
  Matrix result;
  if (curvatures) {
    Matrix change = matrix_product(other_move, factors[side].transposed());
    multiply_entries(change, (*curvatures)[side]);
    result = inner_products(change, partner);
  } else {
    result = matrix_product(factors[side], inner_products(other_move, partner));
  }
  if (slopes) add_to(result, 1, inner_products((*slopes)[side], other_move));
  return result;
}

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

}  // namespace snmf
