#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "host/core/blas.hpp"
#include "host/core/memory.hpp"
#include "host/core/method.hpp"
#include "host/methods/study/study.hpp"
#include "host/solve/backends.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/number_range.hpp"
#include "host/solve/shrinkage.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// A planted matrix has two copies: on the device that generated it, and on the host.
constexpr std::size_t kPlantedEntryBytes = 2 * sizeof(double);
/// The fused solvers hold it by rows and by columns.
constexpr std::size_t kLaidOutEntryBytes = 2 * sizeof(double);
constexpr Index kMostUnitInstances = 128;

double block_count(const Study& study) {
  double blocks = 0;
  for (const Cell& cell : study.cells) {
    blocks += std::ceil(static_cast<double>(study.work_per_instance()) /
                        static_cast<double>(restarts_per_block(cell)));
  }
  return blocks * static_cast<double>(study.instances);
}

/// Holds enough fused units for a launch by each feeder, and one more for each GPU, as far as `bytes` allow.
void plan_launches(const Study& study, double bytes, StudyPlan& plan) {
  constexpr double kMostUnits = 4096;
  // On the device and on the host, as a restart ended and polished, and in its tally.
  constexpr double kFactorCopies = 4;
  double units = 0;
  double unit_bytes = 0;
  for (std::size_t i = 0; i < study.cells.size(); ++i) {
    const Placement& placement = plan.placements[i];
    if (placement.plan.path != Path::kFused) continue;
    const kernels::Problem& problem = placement.problem;
    const kernels::Footprint footprint = placement.backend->fused_footprint(problem);
    const Index restarts =
        std::min({study.restarts, restarts_per_block(study.cells[i]), placement.plan.wave_size});
    const Index instances = std::min(study.instances, instances_per_unit(placement, restarts));
    const double factor_bytes =
        Shape{problem.shape.rows + problem.shape.columns, problem.rank}.cells() * sizeof(double);
    const double instance_bytes =
        problem.shape.cells() * (kPlantedEntryBytes + kLaidOutEntryBytes) +
        static_cast<double>(restarts) * footprint.slot_bytes +
        kFactorCopies * factor_bytes * static_cast<double>(fetched_slots(1, restarts));
    const Index launch_slots = footprint.useful_slots / kMostFullLaunches;
    plan.launch_slots = std::max(plan.launch_slots, launch_slots);
    units = std::max(units, (feeders_per_card(study) + 1) *
                                Shape{launch_slots, std::ssize(plan.backends)}.cells() /
                                Shape{instances, restarts}.cells());
    unit_bytes = std::max(unit_bytes, static_cast<double>(instances) * instance_bytes);
  }
  if (units == 0) return;
  units = std::min({std::max(units, 2.0 * plan.workers), kMostUnits, bytes / unit_bytes});
  plan.units_at_once = std::max(plan.workers, static_cast<int>(units));
  const double all_units =
      block_count(study) / static_cast<double>(std::min(study.instances, kMostUnitInstances));
  const double more_bytes =
      std::min(static_cast<double>(plan.units_at_once - plan.workers), all_units) * unit_bytes;
  plan.total.host_bytes += more_bytes;
  plan.total.gpu_bytes += more_bytes;
}

StudyPlan plan_for(const Study& study, const Choice& choice, const Resources& resources, int workers) {
  reserve_blas_buffers(thread_count(resources));
  StudyPlan plan{workers, {choice.backend}, {}, {}, workers};
  plan.backends.insert(plan.backends.end(), choice.others.begin(), choice.others.end());
  // The processes of a machine divide its memory, whatever their limits.
  Resources unlimited = resources;
  unlimited.memory_limit.reset();
  double bytes = std::min(host_budget(resources).bytes, host_budget(unlimited).bytes);
  for (const kernels::Backend* backend : plan.backends)
    bytes = std::min(bytes, free_bytes_on(*backend, resources).value_or(bytes));
  for (const Cell& cell : study.cells) {
    Options options = cell.options;
    options.verdict = Judge::kAlways;
    options.restarts = std::min(study.work_per_instance(), restarts_per_block(cell));
    if (options.path == Path::kFused) options.restarts *= std::min<Index>(study.instances, 1024);
    const auto penalties = least_squares_penalties(options, study.data ? study.data->exponent : 0);
    if (options.path == Path::kFused && std::ranges::any_of(penalties, is_too_large_for_float32))
      options = in_float64(std::move(options));
    options.resources = resources;
    options.resources.threads = thread_count(resources) / workers;
    if (workers * resources.processes > 1)
      options.resources.memory_limit = static_cast<std::uint64_t>(bytes / workers);
    const std::size_t entry_bytes = cell.recipe ? kPlantedEntryBytes : sizeof(double);
    // Its memory is planned as for nndsvdar, which also covers every restart.
    if (options.init != Init::kRandom) options.init = Init::kNndsvdar;
    Placement& placement =
        plan.placements.emplace_back(place_on(choice, {cell.shape, entry_bytes, 0, cell.missing}, options));
    placement.init_of_all = cell.options.init;
    // A verdict must not depend on the memory that happens to be free.
    if (placement.spare_bytes == 0)
      host_budget(options.resources).require(placement.judged_bytes, "judging an instance");
    if (plan.placements.size() == 1) plan.total = placement.plan;
    plan.total.host_bytes = std::max(plan.total.host_bytes, workers * placement.plan.host_bytes);
    plan.total.gpu_bytes = std::max(plan.total.gpu_bytes, workers * placement.plan.gpu_bytes);
  }
  plan.total.threads = thread_count(resources);
  if (plan.has_feeders())
    plan_launches(study, (bytes - std::max(plan.total.host_bytes, plan.total.gpu_bytes)) / 2, plan);
  return plan;
}

}  // namespace

kernels::ScaledData Study::data_of(Index cell, const Matrix& planted) const {
  const Options& options = cells[cell].options;
  if (!data && beta_of(options.loss, options.beta) <= 0 && std::ranges::min(planted.values()) == 0) {
    throw InputError(fmt::format(
        "cell {} plants a matrix with zeros, at which its divergence is infinite; use a beta above 0, or "
        "denser factors and less noise",
        cell));
  }
  return with_shrinkage(with_model(data ? *data : scale_data(planted.view(), 1), options),
                        options.shrinkage.value_or(0));
}

StudyPlan plan_on(const Study& study, const Choice& choice, const Resources& resources) {
  for (auto workers = static_cast<int>(std::min<double>(thread_count(resources), block_count(study)));;
       workers /= 2) {
    try {
      return plan_for(study, choice, resources, workers);
    } catch (const InputError&) {
      if (workers == 1) throw;
    }
  }
}

double restart_weight(const Cell& cell) {
  Options one = cell.options;
  one.restarts = 1;
  return std::max(1.0, expected_operations(cell.shape, one, 0, cell.missing));
}

Index restarts_per_block(const Cell& cell) {
  // About a second's work, and enough restarts to amortise the polishing that each block does.
  constexpr double kGeneralOperations = 1e11;
  // A card runs fused restarts by the million, and each block leaves a tally in the store.
  constexpr double kFusedOperations = 1e12;
  const double operations = cell.options.path == Path::kFused ? kFusedOperations : kGeneralOperations;
  constexpr double kUsualFewest = 16;
  constexpr double kMost = 65536;
  // An interruption loses the unfinished block, so slow restarts get smaller blocks.
  constexpr double kMostOperations = 4e12;
  const double weight = restart_weight(cell);
  const double fewest = std::clamp(kMostOperations / weight, 1.0, kUsualFewest);
  return static_cast<Index>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(operations / weight, fewest, kMost))));
}

Index instances_per_unit(const Placement& placement, Index restarts) {
  constexpr double kMostJudgedCells = 1e5;
  constexpr double kMostSolvedCells = 1e6;
  const auto within = [&](double cells) {
    return static_cast<Index>(
        std::clamp<double>(cells / placement.problem.shape.cells(), 1, kMostUnitInstances));
  };
  if (restarts == 0) return within(kMostJudgedCells);
  if (placement.plan.path != Path::kFused) return 1;
  return std::clamp<Index>(std::min(placement.plan.wave_size, kMostSharedSlots) / restarts, 1,
                           within(kMostSolvedCells));
}

}  // namespace snmf
