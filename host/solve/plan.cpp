// Picks a factorization's path and its device.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/blas.hpp"
#include "host/core/checks.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/device_choice.hpp"
#include "host/solve/memory_plan.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/variants.hpp"
#include "host/solve/verdict_budget.hpp"
#include "kernels/fused_form.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

bool can_fuse(Shape shape, const Options& options) {
  return kernels::is_least_squares(working_loss(options)) && !extension_in(options) &&
         options.rank <= kernels::kMostFusedRank &&
         std::max(shape.rows, shape.columns) <= kernels::kMostFusedLength;
}

/// A fused restart cannot be interrupted or saved, so it must take at most `most_operations`.
bool suits_fusing(Shape shape, const Options& options, double most_cells, double most_operations) {
  return can_fuse(shape, options) && shape.cells() <= most_cells &&
         4 * shape.cells() * Shape{options.rank, options.max_iter}.cells() <= most_operations;
}

bool takes_blocks_unasked(const DataSize& size, const Options& options) {
  // A smaller matrix is fitted in a moment anyway, and fewer samples leave no room for a ladder.
  constexpr double kLeastCellsInBlocks = 1e7;
  constexpr Index kLeastSamplesPerComponent = 128;
  return options.path == Path::kAuto && size.shape.cells() > kLeastCellsInBlocks &&
         size.shape.columns / kLeastSamplesPerComponent >= options.rank && !obstacle_to_blocks(size, options);
}

/// A card iterates on this much so quickly that the host's part in a ladder would take longer.
bool is_quicker_whole_on_a_card(Shape shape, const Options& options) {
  constexpr double kMostMultiplications = 5e10;
  // A single block works on each of H's rows.
  constexpr Index kMostSamples = Index{1} << 18;
  return kernels::is_least_squares(working_loss(options)) && shape.columns <= kMostSamples &&
         shape.cells() * static_cast<double>(options.rank) <= kMostMultiplications;
}

Workload fit_workload(const DataSize& size, const Options& options) {
  Workload workload;
  add_fit(workload, size, options);
  if (options.bootstrap > 0) {
    Options refit = options;
    refit.restarts = 1;
    add_fit(workload, size, refit, static_cast<double>(options.bootstrap));
  }
  return workload;
}

/// A weight for each sample rules out nothing, if it can be taken into X.
Recasting checked_recasting(const DataSize& size, const Options& options) {
  check_shape(size.shape);
  const Recasting how = recasting_for(size, options);
  how == Recasting::kScaledSamples ? check_options(size.shape, recast_options(how, options))
                                   : check_options(size.shape, options);
  return how;
}

}  // namespace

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

kernels::Problem in_float64(kernels::Problem problem) {
  if (std::exchange(problem.precision, Precision::kFloat64) == Precision::kFloat64) return problem;
  problem.copies = problem.copies > 0 && problem.shape.cells() <= kernels::kMostCellsHeldTwice ? 1 : 0;
  problem.tf32 = false;
  return problem;
}

std::optional<std::string> obstacle_to_blocks(const DataSize& size, const Options& options) {
  const Solver update = method_for(working_loss(options), options.solver).update;
  if (const auto extension = extension_in(options)) return "the model has " + *extension;
  if (options.sparseness_h) return "sparseness_h ties all the samples together";
  if (size.nonzeros > 0) return "the matrix is sparse";
  if (size.missing > 0) return "entries are missing";
  if (update != Solver::kCoordinate && update != Solver::kExtrapolated)
    return "the solver is not the default one";
  if (options.max_iter == 0) return "max_iter is 0";
  return std::nullopt;
}

Path path_for(Shape shape, const Options& options) {
  // A fit's few restarts would leave most lanes idle, or all threads but one. Past these sizes, that costs
  // more than the general path's overhead.
  constexpr double kMostFusedCells = 4096;
  constexpr double kMostOperations = 1e10;
  if (options.path == Path::kFused && !can_fuse(shape, options)) {
    throw InputError(fmt::format(
        "path is fused, which takes the frobenius loss, up to {} rows and columns and rank {}; use auto",
        kernels::kMostFusedLength, kernels::kMostFusedRank));
  }
  if (options.path != Path::kAuto) return options.path;
  return options.rank <= kernels::kMostLaneRank &&
                 suits_fusing(shape, options, kMostFusedCells, kMostOperations)
             ? Path::kFused
             : Path::kGeneral;
}

Path path_of_study(Shape shape, const Options& options) {
  constexpr double kMostOperations = 1e11;
  return options.path == Path::kAuto &&
                 suits_fusing(shape, options, kernels::kMostCachedCells, kMostOperations)
             ? Path::kFused
             : path_for(shape, options);
}

Path path_of_fit(const DataSize& size, const Options& options) {
  if (takes_blocks_unasked(size, options)) return Path::kBlocks;
  return size.missing > 0 ? Path::kGeneral : path_for(size.shape, options);
}

double expected_operations(Shape shape, const Options& options, Index nonzeros, Index missing) {
  constexpr Index kUsualIterations = 500;
  // The fused path has almost no overhead, but runs at about a third of a matrix product's rate.
  const double per_iteration = missing == 0 && path_for(shape, options) == Path::kFused
                                   ? 1000 + 12 * shape.cells() * static_cast<double>(options.rank)
                                   : iteration_operations(problem_of(shape, options, nonzeros, missing));
  const Index iterations = options.tol > 0 ? std::min(options.max_iter, kUsualIterations) : options.max_iter;
  return per_iteration * Shape{options.restarts, iterations}.cells();
}

Placement place_on(const kernels::Backend& backend, const DataSize& size, const Options& options) {
  if (size.nonzeros > 0 && kernels::needs_every_entry(working_loss(options)))
    throw InputError(fmt::format("a sparse matrix cannot be combined with {}; give it as a dense one",
                                 options.weights.rows() > 0 ? "weights" : "this loss"));
  if (size.missing > 0 && options.path == Path::kFused)
    throw InputError("path is fused, which takes no missing entries; use auto");
  if (const auto obstacle = options.path == Path::kBlocks ? obstacle_to_blocks(size, options) : std::nullopt)
    throw InputError(fmt::format("path is blocks, but {}; use auto", *obstacle));
  const Path path = size.missing > 0 ? Path::kGeneral : path_for(size.shape, options);
  Placement placement = fit_into_memory(backend, problem_of(size.shape, options, size.nonzeros, size.missing),
                                        path, size, options);
  if (options.init == Init::kNndsvdar) placement.init_of_all = options.init;
  placement.init_of_first = options.init;
  return placement;
}

Placement place_on(const Choice& choice, const DataSize& size, const Options& options) {
  const kernels::Backend* tightest = choice.backend;
  for (const kernels::Backend* other : choice.others) {
    if (other->free_bytes() < tightest->free_bytes()) tightest = other;
  }
  Placement placement = place_on(*tightest, size, options);
  placement.backend = choice.backend;
  placement.others = choice.others;
  placement.plan.reason = choice.reason;
  placement.plan.gpus =
      choice.backend->device() == Device::kCuda ? 1 + static_cast<int>(choice.others.size()) : 0;
  return placement;
}

void require_room_on(const kernels::Backend& gpu, const DataSize& size, const Options& options) {
  // The bus is slower than the host's own memory, so a GPU that cannot keep X loses to the CPU.
  if (place_on(gpu, size, options).plan.working_copies == 0)
    throw InputError("X does not fit on the GPU, and would have to be sent there at every iteration");
}

Placement place(const DataSize& size, const Options& wanted) {
  check_options(size.shape, wanted);
  Options options = wanted;
  if (takes_blocks_unasked(size, options)) options.path = Path::kBlocks;
  reserve_blas_buffers(thread_count(options.resources));
  const auto check_fit = [&](const kernels::Backend& gpu) { require_room_on(gpu, size, options); };
  const Choice choice = choose_backend(options.resources, fit_workload(size, options), check_fit);
  if (options.path != wanted.path && choice.backend->device() == Device::kCuda &&
      is_quicker_whole_on_a_card(size.shape, options)) {
    try {
      if (Placement whole = place_on(choice, size, wanted); whole.plan.working_copies > 0) return whole;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): blocks need less memory
    }
  }
  return place_on(choice, size, options);
}

Placement place_fit(const DataSize& size, const Options& options) {
  const Recasting how = checked_recasting(size, options);
  if (how == Recasting::kNone) return place(size, options);
  std::optional<Placement> placement;
  try {
    placement = place(recast_size(how, size), recast_options(how, options));
  } catch (const InputError&) {
    // This refusal has the user's own shape.
    if (how == Recasting::kTurned) return place(size, options);
    throw;
  }
  placement->recasting = how;
  placement->plan.is_turned = how == Recasting::kTurned;
  // Like any other weighted fit, one of a sparse matrix is judged on a dense copy.
  if (size.nonzeros > 0) make_room_to_judge_densely(*placement, options);
  return std::move(*placement);
}

Plan plan_fit_ahead(const DataSize& size, const Options& options) {
  const Recasting how = checked_recasting(size, options);
  const Workload workload = fit_workload(recast_size(how, size), recast_options(how, options));
  return plan_ahead(options.resources, workload, [&](const Resources& resources) {
    Options own = options;
    own.resources = resources;
    own.tf32 = options.tf32 && resources.device != Device::kCpu;
    return plan_factorization(size, own);
  });
}

Plan plan_factorization(const DataSize& size, const Options& options) {
  return place_fit(size, options).plan;
}

}  // namespace snmf
