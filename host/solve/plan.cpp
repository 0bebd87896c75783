// Picks a factorization's device.
#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/blas.hpp"
#include "host/core/checks.hpp"
#include "host/core/method.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/device_choice.hpp"
#include "host/solve/memory_plan.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/verdict_budget.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// A card iterates on this much so quickly that the host's part in a ladder would take longer.
bool is_quicker_whole_on_a_card(const DataSize& size, const Options& options) {
  if (size.nonzeros > 0) return true;
  const Shape shape = size.shape;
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

kernels::Problem in_float64(kernels::Problem problem) {
  if (std::exchange(problem.precision, Precision::kFloat64) == Precision::kFloat64) return problem;
  problem.copies = problem.copies > 0 && problem.shape.cells() <= kernels::kMostCellsHeldTwice ? 1 : 0;
  problem.tf32 = false;
  return problem;
}

double expected_operations(Shape shape, const Options& options, Index nonzeros, Index missing) {
  constexpr Index kUsualIterations = 500;
  // The fused path has almost no overhead, but runs at about a third of a matrix product's rate.
  const Resolved resolved = resolve({shape, sizeof(double), nonzeros, missing}, options);
  const double per_iteration = resolved.path == Path::kFused
                                   ? 1000 + 12 * shape.cells() * static_cast<double>(options.rank)
                                   : iteration_operations(resolved.problem);
  const Index iterations = options.tol > 0 ? std::min(options.max_iter, kUsualIterations) : options.max_iter;
  return per_iteration * Shape{options.restarts, iterations}.cells();
}

Placement place_on(const kernels::Backend& backend, const DataSize& size, const Options& options) {
  const Resolved resolved = resolve(size, options);
  Placement placement = fit_into_memory(backend, resolved.problem, resolved.path, size, options);
  placement.refined_restarts = resolved.refined_restarts;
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
  if (resolve(size, options).prefers_blocks) options.path = Path::kBlocks;
  reserve_blas_buffers(thread_count(options.resources));
  const auto check_fit = [&](const kernels::Backend& gpu) { require_room_on(gpu, size, options); };
  const Choice choice = choose_backend(options.resources, fit_workload(size, options), check_fit);
  if (options.path != wanted.path && choice.backend->device() == Device::kCuda &&
      is_quicker_whole_on_a_card(size, options)) {
    try {
      if (Placement whole = place_on(choice, size, wanted); whole.plan.working_copies > 0) return whole;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): blocks need less memory
    }
  }
  try {
    return place_on(choice, size, options);
  } catch (const InputError&) {
    // One block of all the samples may need more memory than the general path does.
    if (options.path == wanted.path || !resolve(size, options).problem.ties_entries(kernels::kH)) throw;
    return place_on(choice, size, wanted);
  }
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
