#include "host/solve/resolve.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/core/method.hpp"
#include "host/core/names.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/blocks/ladder.hpp"
#include "host/solve/variants.hpp"
#include "kernels/fused_form.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

using Obstacle = std::optional<std::string>;

void check_solver(const Options& options) {
  const kernels::LossTraits loss = loss_traits(working_loss(options));
  if ((options.sparseness_w || options.sparseness_h) && loss.is_least_squares &&
      options.solver == Solver::kMultiplicative)
    throw InputError(
        "the multiplicative solver cannot hold a sparseness under least squares; use coordinate or hoyer");
  if (options.solver == Solver::kAuto || std::ranges::count(loss.solvers, options.solver) > 0) return;
  std::vector<std::string_view> choices{"auto"};
  for (const Solver solver : loss.solvers) {
    if (solver != Solver::kAuto) choices.emplace_back(name_of(solver));
  }
  throw InputError(fmt::format("the {} solver is not for the {} loss{}; use one of: {}",
                               name_of(options.solver), name_of(options.loss),
                               options.weights.rows() > 0 ? " with weights" : "", fmt::join(choices, ", ")));
}

void check_model(const DataSize& size, const Options& options) {
  const Loss loss = working_loss(options);
  const auto refuse_if = [&](bool is_asked, std::string_view what) {
    if (const Obstacle extension = is_asked ? extension_in(options) : std::nullopt)
      throw InputError(fmt::format("{} cannot be combined with {}", what, *extension));
  };
  const bool is_penalised = scale_for(options) != kernels::Scale::kFree;
  refuse_if(is_penalised && options.w_sums_to_one, "scale_w sum");
  refuse_if((is_penalised || options.fixed_w > 0) && options.bands.are_wanted, "bands");
  refuse_if(kernels::is_least_squares(loss) && method_for(loss, options.solver).update == Solver::kHoyer,
            fmt::format("the {} solver for least squares", name_of(options.solver)));
  if ((options.sparseness_w == 1 || options.sparseness_h == 1) && beta_of(options.loss, options.beta) <= 1)
    throw InputError(
        "a sparseness of 1 leaves fits of zero, at which this divergence is infinite; use a lower one");
  check_solver(options);
  if (size.nonzeros > 0 && kernels::needs_every_entry(loss))
    throw InputError(fmt::format("a sparse matrix cannot be combined with {}; give it as a dense one",
                                 options.weights.rows() > 0 ? "weights" : "this loss"));
}

/// The fused path is the fast case of small least squares.
Obstacle obstacle_to_fusing(const kernels::Problem& problem) {
  if (problem.has_weights) return "weights";
  if (!kernels::is_least_squares(problem.loss)) return "loss but frobenius";
  if (problem.missing > 0) return "missing entries";
  if (problem.fixed_w > 0) return "fixed columns of W";
  if (problem.rank > kernels::kMostFusedRank ||
      std::max(problem.shape.rows, problem.shape.columns) > kernels::kMostFusedLength)
    return fmt::format("more than {} rows and columns and rank {}", kernels::kMostFusedLength,
                       kernels::kMostFusedRank);
  return std::nullopt;
}

/// A pass solves the codes anew, so it is neither the papers' own iteration nor a way to return a start.
Obstacle obstacle_to_blocks(const kernels::Problem& problem) {
  if (problem.solver != Solver::kCoordinate && problem.solver != Solver::kExtrapolated)
    return "the solver is not the default one";
  if (problem.stop.max_iter == 0) return "max_iter is 0";
  return std::nullopt;
}

/// A fused restart cannot be interrupted or saved, so it must take at most `most_operations`.
bool suits_fusing(const kernels::Problem& problem, double most_cells, double most_operations) {
  return !obstacle_to_fusing(problem) && problem.shape.cells() <= most_cells &&
         4 * problem.shape.cells() * Shape{problem.rank, problem.stop.max_iter}.cells() <= most_operations;
}

bool suits_blocks(const kernels::Problem& problem) {
  // A smaller matrix is fitted in a moment anyway, and fewer samples leave no room for a ladder.
  constexpr double kLeastCells = 1e7;
  constexpr Index kLeastNonzeros = 2'000'000;
  constexpr Index kLeastSamplesPerComponent = 128;
  // An even subsample could lack a rare kind of sample. Under `sparseness_h` no component is left to one.
  const bool finds_rare_kinds =
      draws_by_leverage(problem) || (!problem.unit_l1[kernels::kH].empty() && problem.missing == 0 &&
                                     kernels::is_least_squares(problem.loss));
  // A sparse matrix's first rung may be much of it.
  const bool is_large = problem.nonzeros == 0
                            ? problem.shape.cells() > kLeastCells
                            : problem.nonzeros > kLeastNonzeros && rung_sizes(problem).size() > 2;
  return is_large && finds_rare_kinds && problem.shape.columns / kLeastSamplesPerComponent >= problem.rank &&
         !obstacle_to_blocks(problem);
}

}  // namespace

std::optional<std::string> extension_in(const Options& options) {
  if (scale_for(options) != kernels::Scale::kFree) return "penalties";
  if (options.fixed_w > 0) return "fixed columns of W";
  if (options.weights.rows() > 0) return "weights";
  const Loss loss = working_loss(options);
  if (kernels::needs_every_entry(loss)) return std::string("the ") + loss_traits(options.loss).name + " loss";
  if (loss == Loss::kKl && (options.sparseness_w || options.sparseness_h)) return "a sparseness under kl";
  return std::nullopt;
}

kernels::Problem problem_of(Shape shape, const Options& options, Index nonzeros, Index missing) {
  const Method method =
      method_for(working_loss(options), options.solver, options.momentum && options.fixed_w < options.rank);
  const auto l1 = [&](Index length, std::optional<double> target) {
    return target ? std::vector(options.rank, unit_l1(length, *target)) : std::vector<double>{};
  };
  kernels::Problem problem{
      shape,
      options.rank,
      {l1(shape.rows, options.sparseness_w), l1(shape.columns, options.sparseness_h)},
      method.update,
      options.precision,
      {options.max_iter, options.tol, options.precision == Precision::kFloat32 ? FLT_EPSILON : DBL_EPSILON},
      options.seed,
      options.instance,
      thread_count(options.resources),
      working_loss(options),
      nonzeros,
      method.has_momentum,
      options.tf32,
      missing};
  problem.scale = scale_for(options);
  problem.variants = chosen_variants();
  problem.fixed_w = options.fixed_w;
  problem.has_weights = options.weights.rows() > 0;
  return problem;
}

Resolved resolve(const DataSize& size, const Options& options) {
  // A fit's few restarts would leave most lanes idle, or all threads but one. Past these sizes, that costs
  // more than the general path's overhead.
  constexpr double kMostSmallCells = 4096;
  constexpr double kMostOperations = 1e10;
  check_model(size, options);
  const kernels::Problem problem = problem_of(size.shape, options, size.nonzeros, size.missing);
  if (const Obstacle obstacle = options.path == Path::kFused ? obstacle_to_fusing(problem) : std::nullopt)
    throw InputError(fmt::format("path is fused, which takes no {}; use auto", *obstacle));
  if (const Obstacle obstacle = options.path == Path::kBlocks ? obstacle_to_blocks(problem) : std::nullopt)
    throw InputError(fmt::format("path is blocks, but {}; use auto", *obstacle));
  const bool is_auto = options.path == Path::kAuto;
  const bool is_small = options.rank <= kernels::kMostLaneRank && size.shape.cells() <= kMostSmallCells;
  Path path = options.path;
  if (is_auto)
    path =
        is_small && suits_fusing(problem, kMostSmallCells, kMostOperations) ? Path::kFused : Path::kGeneral;
  return {problem, path, is_auto && suits_blocks(problem),
          path == Path::kFused || (is_auto && is_small) ? kRefinedSmallRestarts : INT64_MAX};
}

Path path_of_study(const DataSize& size, const Options& options) {
  constexpr double kMostOperations = 1e11;
  const Resolved resolved = resolve(size, options);
  return options.path == Path::kAuto &&
                 suits_fusing(resolved.problem, kernels::kMostCachedCells, kMostOperations)
             ? Path::kFused
             : resolved.path;
}

}  // namespace snmf
