// Picks a factorization's path, its device and the size of its waves.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/blas.hpp"
#include "host/core/checks.hpp"
#include "host/core/memory.hpp"
#include "host/core/method.hpp"
#include "host/core/sparseness.hpp"
#include "host/core/weights.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/blocks/ladder.hpp"
#include "host/solve/device_choice.hpp"
#include "host/solve/leading_svd.hpp"
#include "host/solve/plan.hpp"
#include "host/solve/refiner.hpp"
#include "host/solve/shrinkage.hpp"
#include "host/solve/variants.hpp"
#include "host/solve/verdict_budget.hpp"
#include "kernels/fused_form.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

double factor_bytes(const kernels::Problem& problem) {
  return Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells() * sizeof(double);
}

/// Past this size a polish could afford too few iterations, and would hold several copies of X.
constexpr double kMostCellsPolished = 1e7;

/// Writing a checkpoint makes two more copies of whatever it saves.
constexpr double kSavedCopies = 3;

/// Whether refinement can run at all: the stopping criterion needs at least one doubling of the iterations.
bool makes_trials(const Options& options) {
  return refines(options) && options.max_iter > 2 * kernels::kFirstCheck;
}

double input_bytes(const kernels::Problem& problem, const DataSize& size) {
  // The list that entries are read into, with room to sort it, is larger than their matrix and its transpose.
  const double lists = 2.5 * sizeof(SparseMatrix::Entry) * static_cast<double>(size.nonzeros + size.missing);
  const double cells = size.shape.cells();
  if (size.nonzeros == 0) {
    // The system maps more of a file than a panel's own entries.
    const double held =
        size.is_paged ? std::min(cells, 2.0 * static_cast<double>(problem.panel_cells)) : cells;
    return lists + held * static_cast<double>(size.entry_bytes);
  }
  return lists + (cells <= kMostCellsCopied ? cells * sizeof(double) : 0) +
         2 * static_cast<double>(size.shape.rows + size.shape.columns) * sizeof(Index);
}

/// A CPU is fastest with X laid out both ways, but a large X gets one working copy, which may be the input
/// itself.
int wanted_copies(const DataSize& size, Device device) {
  if (device == Device::kCuda) return 1;
  if (size.nonzeros > 0 || size.shape.cells() <= kernels::kMostCellsHeldTwice) return 2;
  return size.is_paged || size.entry_bytes < sizeof(float) ? 1 : 0;
}

/// Switches to the next smaller way of holding X. Returns false if there is none.
bool hold_less(kernels::Problem& problem, Device device) {
  if (problem.nonzeros > 0) return false;
  // A GPU's bytes are of little use without its floats, but a CPU's take their place.
  if (problem.suits_steps() && problem.holds_bytes && (device == Device::kCuda || problem.copies == 0))
    return problem.holds_bytes = false, true;
  if (problem.copies > 0) return --problem.copies, true;
  return (problem.panel_cells /= 4) >= kernels::kSmallPanel;
}

/// The factors of finished restarts, of a start and of the result.
double kept_factor_bytes(const kernels::Problem& problem, const Options& options) {
  // The copies made to recheck and to write the best factors.
  constexpr double kResultCopies = 3;
  constexpr double kStartCopies = 2;
  // Three kinds of range with two ends each, as they are found and as they are returned.
  constexpr double kBandCopies = 16;
  const Index groups =
      options.verdict == Judge::kNever ? 0 : most_groups(problem, options.restarts, options.polish);
  const double copies = kResultCopies + kSavedCopies * static_cast<double>(groups + 1) +
                        (options.init == Init::kRandom ? 0 : kStartCopies) +
                        (options.bands.are_wanted ? kBandCopies : 0);
  return factor_bytes(problem) * copies;
}

/// Host memory that does not depend on the device or the wave size.
double host_bytes(const kernels::Problem& problem, const DataSize& size, const Options& options) {
  // The weights are held as given and for every entry. Those of zero take a copy of X for the fit and one for
  // its files, and missing entries a copy of X and of the weights.
  const int whole_copies = (problem.has_weights ? 1 : 0) + (has_weightless_entry(options.weights) ? 2 : 0) +
                           (problem.weighs_missing_entries() ? 2 : 0);
  const double weights =
      (options.weights.shape().cells() + whole_copies * size.shape.cells()) * sizeof(double);
  return input_bytes(problem, size) + kept_factor_bytes(problem, options) + weights +
         (makes_trials(options) ? Refiner::bytes(problem) : 0) +
         (problem.missing > 0 && !options.shrinkage ? shrinkage_bytes(problem) : 0) +
         (options.init == Init::kNndsvd || options.init == Init::kNndsvdar
              ? leading_svd_bytes(problem.shape, options.rank)
              : 0) +
         (options.verdict != Judge::kNever && polishes_as_they_come(problem) ? judge_bytes(problem) : 0);
}

/// Host memory per slot: distances and a record (fused), or final factors and their checkpoint (general).
double host_slot_bytes(const kernels::Problem& problem, const Options& options, Path path) {
  if (path == Path::kBlocks) return 0;
  // A restart that is being refined has its best factors besides those of its stage.
  if (path == Path::kGeneral) {
    // Products by steps add its followers and its products: as doubles, and twice as floats when they are
    // saved.
    constexpr double kStepCopies = 4;
    return factor_bytes(problem) * (kSavedCopies + (problem.suits_steps() ? kStepCopies : 0)) +
           (makes_trials(options) ? kSavedCopies * factor_bytes(problem) + Refiner::slot_bytes(problem) : 0);
  }
  return static_cast<double>(most_groups(problem, options.restarts, options.polish) * sizeof(double) +
                             sizeof(RestartRecord)) +
         (options.init == Init::kNndsvdar ? factor_bytes(problem) : 0);
}

/// The device's memory, including refinement. A float64 stage reuses the memory of the float32 ones.
kernels::Footprint device_footprint(const kernels::Backend& backend, const kernels::Problem& problem,
                                    Path path, const Options& options) {
  if (path == Path::kFused) return backend.fused_footprint(problem);
  kernels::Footprint footprint = backend.footprint(problem);
  if (backend.device() == Device::kCuda) {
    footprint.useful_slots =
        std::min(footprint.useful_slots, most_slots_in_a_launch(problem, as_gpu(backend).peaks()));
  }
  if (!makes_trials(options) && !extension_in(options)) return footprint;
  const kernels::Footprint fine = backend.footprint(in_float64(problem));
  footprint.fixed_bytes =
      std::max(footprint.fixed_bytes, fine.fixed_bytes + fine.slot_bytes - footprint.slot_bytes);
  return footprint;
}

/// The host refines fused restarts, whatever the device.
double fused_refining_bytes(const kernels::Problem& problem, const Options& options) {
  if (!makes_trials(options)) return 0;
  const kernels::Footprint fine = cpus().front()->footprint(in_float64(problem));
  return fine.fixed_bytes + static_cast<double>(std::min(options.restarts, kFusedRefiningSlots)) *
                                (fine.slot_bytes + host_slot_bytes(problem, options, Path::kGeneral));
}

/// The device's memory on the blocks path: that of the rung which needs most.
double device_bytes_in_blocks(const kernels::Backend& backend, const kernels::Problem& problem,
                              const Options& options) {
  const Device device = backend.device();
  const std::vector<Index> sizes = rung_sizes(problem.shape, problem.rank);
  kernels::Problem first = block_problem(problem, device, sizes.front(), problem.copies > 0);
  first.momentum = problem.momentum;
  const kernels::Footprint of_first = device_footprint(backend, first, Path::kGeneral, options);
  double most = of_first.fixed_bytes + of_first.slot_bytes;
  for (const Index samples : std::span(sizes).subspan(1)) {
    const BlockLayout layout({problem.shape.rows, samples}, device);
    const bool is_held = holds_blocks(problem, device, samples);
    const kernels::Footprint one =
        backend.footprint(block_problem(problem, device, layout.most_samples(), is_held));
    const Index open = is_held
                           ? layout.count()
                           : std::min<Index>(layout.count(), device == Device::kCpu ? problem.threads : 1);
    most = std::max(most, static_cast<double>(open) * (one.fixed_bytes + one.slot_bytes));
  }
  return most;
}

/// The host's memory on the blocks path, besides the device's. The factors are copied only when that is free.
double host_bytes_in_blocks(const kernels::Problem& problem, Device device, const DataSize& size,
                            const Options& options) {
  // A block's entries as they are gathered, and a few sums that wait for their neighbours.
  constexpr double kPendingSums = 8;
  const BlockLayout layout(problem.shape, device);
  const double each_thread = Shape{problem.shape.rows, layout.most_samples()}.cells() * sizeof(float) +
                             kPendingSums * Shape{problem.shape.rows, problem.rank}.cells() * sizeof(double);
  const double running = static_cast<double>(std::min<Index>(problem.threads, layout.count())) * each_thread;
  if (gives_verdict(options, options.restarts) || options.init == Init::kGiven)
    return running + kept_factor_bytes(problem, options) + input_bytes(problem, size) +
           kSavedCopies * factor_bytes(problem);
  const double codes = Shape{problem.shape.columns, problem.code_bytes()}.cells();
  return running + input_bytes(problem, size) +
         std::max((kSavedCopies + 1) * codes, factor_bytes(problem) * (options.restarts > 1 ? 3 : 2));
}

/// Throws InputError if not even one restart fits.
Placement fit_on(const kernels::Backend& backend, const kernels::Problem& problem, Path path,
                 const DataSize& size, const Options& options) {
  const Shape shape = size.shape;
  const bool is_in_blocks = path == Path::kBlocks;
  Placement placement{&backend, {}, problem};
  Plan& plan = placement.plan;
  plan.device = backend.device();
  plan.device_description = backend.description();
  plan.path = path;
  plan.working_copies = problem.nonzeros > 0 || path == Path::kFused ? 1 : problem.copies;
  if (is_in_blocks && !holds_blocks(problem, plan.device, shape.columns)) plan.working_copies = 0;
  plan.threads = problem.threads;

  const kernels::Footprint device =
      is_in_blocks ? kernels::Footprint{device_bytes_in_blocks(backend, problem, options)}
                   : device_footprint(backend, problem, path, options);
  const std::optional<double> gpu_free = free_bytes_on(backend, options.resources);
  const double kept = is_in_blocks ? host_bytes_in_blocks(problem, plan.device, size, options)
                                   : host_bytes(problem, size, options);
  const double refining = path == Path::kFused ? fused_refining_bytes(problem, options) : 0;
  const kernels::Footprint host{
      kept + refining +
          (gpu_free ? std::min(problem.dense_shape().cells(), static_cast<double>(problem.panel_cells)) *
                          static_cast<double>(size.entry_bytes)
                    : device.fixed_bytes),
      host_slot_bytes(problem, options, plan.path) + (gpu_free ? 0 : device.slot_bytes)};
  plan.wave_size = std::min(options.restarts, device.useful_slots);
  const auto fit = [&](const kernels::Footprint& footprint, const Budget& budget) {
    budget.require(footprint.fixed_bytes + footprint.slot_bytes,
                   fmt::format("{} x {} at rank {}", shape.rows, shape.columns, options.rank));
    if (plan.wave_size == 1) return;
    const double fitting =
        std::max(1.0, std::floor((budget.bytes - footprint.fixed_bytes) / footprint.slot_bytes));
    plan.wave_size = static_cast<Index>(std::min(fitting, static_cast<double>(plan.wave_size)));
  };
  const Budget on_host = host_budget(options.resources);
  fit(host, on_host);
  if (gpu_free) fit(device, gpu_budget(options.resources, *gpu_free));
  placement.rival = options.rival;
  placement.refines = refines(options);
  placement.general_slots = path == Path::kFused ? kFusedRefiningSlots : plan.wave_size;
  placement.float64_slots = path == Path::kFused ? kFusedRefiningSlots : (plan.wave_size + 1) / 2;
  const auto slots = static_cast<double>(plan.wave_size);
  plan.host_bytes = host.fixed_bytes + host.slot_bytes * slots;
  plan.gpu_bytes = gpu_free ? device.fixed_bytes + device.slot_bytes * slots : 0;

  const bool is_judged = options.verdict != Judge::kNever &&
                         shape.cells() <= (size.nonzeros == 0 ? kMostCellsPolished : kMostCellsCopied);
  placement.judged_bytes = kept + (polishes_as_they_come(problem) ? 0 : judge_bytes(problem));
  placement.spare_bytes = is_judged && placement.judged_bytes <= on_host.bytes ? judge_bytes(problem) : 0;
  if (placement.spare_bytes > 0 && gives_verdict(options, options.restarts)) {
    plan.host_bytes = std::max(plan.host_bytes, placement.judged_bytes);
  }
  return placement;
}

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
  kernels::Problem problem = problem_of(size.shape, options, size.nonzeros, size.missing);
  problem.copies = path == Path::kBlocks ? 1 : wanted_copies(size, backend.device());
  // A large input that serves as the working copy itself gets no other, not even in bytes.
  problem.holds_bytes = problem.copies > 0;
  while (true) {
    try {
      Placement placement = fit_on(backend, problem, path, size, options);
      if (options.init == Init::kNndsvdar) placement.init_of_all = options.init;
      placement.init_of_first = options.init;
      return placement;
    } catch (const InputError&) {
      if (!hold_less(problem, backend.device())) throw;
    }
  }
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
  const double judged_bytes = placement->judged_bytes + size.shape.cells() * sizeof(double);
  if (size.nonzeros > 0 && gives_verdict(options, options.restarts) &&
      size.shape.cells() <= kMostCellsPolished && judged_bytes <= host_budget(options.resources).bytes) {
    placement->spare_bytes = judge_bytes(placement->problem);
    placement->plan.host_bytes = std::max(placement->plan.host_bytes, judged_bytes);
  }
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
