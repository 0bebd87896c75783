#include "host/solve/verdict_budget.hpp"

#include <algorithm>
#include <cfloat>

#include "host/core/method.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/gauss_newton.hpp"
#include "kernels/polish.hpp"

namespace snmf {

kernels::Problem for_polishing(kernels::Problem problem) {
  problem.solver = Solver::kCoordinate;
  problem.loss = Loss::kFrobenius;
  problem.has_weights = false;
  problem.nonzeros = 0;
  problem.copies = 2;
  problem.momentum = false;
  problem.precision = Precision::kFloat64;
  return problem;
}

double iteration_operations(const kernels::Problem& problem) {
  // What a tiny problem costs in overhead alone.
  constexpr double kLeast = 1e5;
  const double factor_entries = Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells();
  // A non-zero costs several times what a cell of a dense product does.
  const double cells =
      problem.nonzeros > 0 ? 8 * static_cast<double>(problem.nonzeros) : problem.shape.cells();
  const auto rank = static_cast<double>(problem.rank);
  const kernels::LossTraits loss = loss_traits(problem.loss);
  // For least squares, each listed entry corrects a Gram matrix.
  const double for_missing =
      static_cast<double>(problem.listed_entries()) * rank * (loss.is_least_squares ? 4 * rank + 64 : 32);
  return kLeast + for_missing + loss.operations_per_entry * cells * static_cast<double>(problem.rank) +
         factor_entries * static_cast<double>(6 * problem.rank + 200);
}

bool polishes_as_they_come(const kernels::Problem& problem) {
  constexpr double kLeastIterations = 1000;
  kernels::Problem dense = problem;
  dense.nonzeros = 0;
  return problem.depends_only_on_product() &&
         iteration_operations(dense) * kLeastIterations <= kOperationsPerPolish;
}

bool affords_newton_steps(const kernels::Problem& problem, double operations) {
  constexpr double kLeastSteps = 10;
  constexpr double kMostBytes = 32e6;
  return kLeastSteps * newton_operations(problem) <= operations && newton_bytes(problem) <= kMostBytes;
}

Index most_contenders(Shape shape, Index rank) {
  constexpr double kMostBytes = 32e6;
  // Comparing a restart with every contender must cost much less than running the restart.
  constexpr double kCellsForEach = 64;
  const double fitting = kMostBytes / (Shape{shape.rows + shape.columns, rank}.cells() * sizeof(double));
  return static_cast<Index>(std::clamp(std::min(fitting, shape.cells() / kCellsForEach), 16.0, 240.0));
}

Index most_groups(const kernels::Problem& problem, Index restarts, Index polish) {
  const Index polished = polishes_as_they_come(problem) ? 2 * (polish + 1) : 0;
  return 1 + std::min(2 * restarts,
                      polished + std::min(restarts,
                                          kStabilitySample + most_contenders(problem.shape, problem.rank)));
}

int threads_with_own_factors(const kernels::Problem& problem, double spare_bytes) {
  constexpr double kCopiesEach = 3;
  const double each =
      kCopiesEach * Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells() * sizeof(double);
  return static_cast<int>(std::clamp<double>(spare_bytes / each, 1, problem.threads));
}

double polish_bytes(const kernels::Problem& problem) {
  constexpr double kFactorCopies = 2 * kernels::kPolishHistory + 10;
  const kernels::Footprint footprint = cpus().front()->footprint(for_polishing(problem));
  return footprint.fixed_bytes + footprint.slot_bytes +
         kFactorCopies * Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells() *
             sizeof(double) +
         (affords_newton_steps(problem, HUGE_VAL) ? newton_bytes(problem) : 0);
}

double judge_bytes(const kernels::Problem& problem) {
  // Two products, and their transposes, when a witness is checked.
  constexpr double kProductCopies = 4;
  return polish_bytes(problem) + kProductCopies * problem.shape.cells() * sizeof(double);
}

}  // namespace snmf
