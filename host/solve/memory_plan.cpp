#include "host/solve/memory_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/core/memory.hpp"
#include "host/core/method.hpp"
#include "host/core/weights.hpp"
#include "host/solve/blocks/ladder.hpp"
#include "host/solve/cost_model.hpp"
#include "host/solve/leading_svd.hpp"
#include "host/solve/refiner.hpp"
#include "host/solve/shrinkage.hpp"
#include "host/solve/some_samples.hpp"
#include "host/solve/verdict_budget.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

double factor_bytes(const kernels::Problem& problem) {
  return Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells() * sizeof(double);
}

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

/// The input, and what its weights and missing entries add.
double data_bytes(const kernels::Problem& problem, const DataSize& size, const Options& options) {
  // The weights are held as given and for every entry. Those of zero take a copy of X for the fit and one for
  // its files, and missing entries a copy of X and of the weights.
  const int whole_copies = (problem.has_weights ? 1 : 0) + (has_weightless_entry(options.weights) ? 2 : 0) +
                           (problem.weighs_missing_entries() ? 2 : 0);
  return input_bytes(problem, size) +
         (options.weights.shape().cells() + whole_copies * size.shape.cells()) * sizeof(double) +
         (problem.missing > 0 && !options.shrinkage ? shrinkage_bytes(problem) : 0);
}

/// Host memory that does not depend on the device or the wave size.
double host_bytes(const kernels::Problem& problem, const DataSize& size, const Options& options) {
  return data_bytes(problem, size, options) + kept_factor_bytes(problem, options) +
         (makes_trials(options) ? Refiner::bytes(problem) : 0) +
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
  const std::vector<Index> sizes = rung_sizes(problem);
  kernels::Problem first = block_problem(problem, device, sizes.front(), problem.copies > 0);
  first.momentum = problem.momentum;
  const kernels::Footprint of_first = device_footprint(backend, first, Path::kGeneral, options);
  double most = of_first.fixed_bytes + of_first.slot_bytes;
  double kept = 0;
  for (const Index samples : std::span(sizes).subspan(1)) {
    const BlockLayout layout(problem, samples, device);
    const bool is_held = holds_blocks(problem, device, samples);
    const kernels::Footprint one =
        backend.footprint(block_problem(problem, device, layout.most_samples(), is_held));
    const Index open = is_held
                           ? layout.count()
                           : std::min<Index>(layout.count(), device == Device::kCpu ? problem.threads : 1);
    const double bytes = one.fixed_bytes + one.slot_bytes;
    if (samples == sizes.back() && keeps_whole_data(problem, device)) {
      kept = static_cast<double>(open) * bytes;
    } else {
      // A card holds a block's samples twice while it gathers them.
      most = std::max(most, static_cast<double>(open + (keeps_whole_data(problem, device) ? 1 : 0)) * bytes);
    }
  }
  const kernels::Footprint basis = backend.footprint(basis_problem(problem, device));
  // The updater's own copies of W, the trial, and a few sums that wait for their neighbours.
  constexpr double kBasisSlots = 8;
  return kept + most + basis.fixed_bytes + kBasisSlots * basis.slot_bytes;
}

/// The host's memory on the blocks path, besides the device's. The factors are copied only when that is free.
double host_bytes_in_blocks(const kernels::Problem& problem, Device device, const DataSize& size,
                            const Options& options) {
  // A block's entries as they are gathered, and a few sums that wait for their neighbours.
  constexpr double kPendingSums = 8;
  const BlockLayout layout(problem, problem.shape.columns, device);
  const kernels::Problem gathered =
      for_samples(problem, layout.count() > 1 ? layout.most_samples() : rung_sizes(problem).end()[-2]);
  const double each_thread =
      gathered.dense_shape().cells() * (sizeof(float) + (problem.has_weights ? sizeof(double) : 0)) +
      static_cast<double>((gathered.nonzeros + gathered.missing) * sizeof(SparseMatrix::Entry)) +
      kPendingSums * Shape{problem.shape.rows, problem.rank}.cells() * sizeof(double);
  const double running = static_cast<double>(std::min<Index>(problem.threads, layout.count())) * each_thread;
  if (gives_verdict(options, options.restarts) || options.init == Init::kGiven)
    return running + kept_factor_bytes(problem, options) + data_bytes(problem, size, options) +
           kSavedCopies * factor_bytes(problem);
  const double codes = Shape{problem.shape.columns, problem.code_bytes()}.cells();
  return running + data_bytes(problem, size, options) +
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

}  // namespace

Placement fit_into_memory(const kernels::Backend& backend, kernels::Problem problem, Path path,
                          const DataSize& size, const Options& options) {
  problem.copies = path == Path::kBlocks ? 1 : wanted_copies(size, backend.device());
  // A large input that serves as the working copy itself gets no other, not even in bytes.
  problem.holds_bytes = problem.copies > 0;
  while (true) {
    try {
      return fit_on(backend, problem, path, size, options);
    } catch (const InputError&) {
      if (!hold_less(problem, backend.device())) throw;
    }
  }
}

void make_room_to_judge_densely(Placement& placement, const Options& options) {
  const double cells = placement.problem.shape.cells();
  const double judged_bytes = placement.judged_bytes + cells * sizeof(double);
  if (gives_verdict(options, options.restarts) && cells <= kMostCellsPolished &&
      judged_bytes <= host_budget(options.resources).bytes) {
    placement.spare_bytes = judge_bytes(placement.problem);
    placement.plan.host_bytes = std::max(placement.plan.host_bytes, judged_bytes);
  }
}

}  // namespace snmf
