#include <algorithm>
#include <bit>

#include "host/core/blas.hpp"
#include "host/core/memory.hpp"
#include "host/methods/study/study.hpp"
#include "host/solve/backends.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// A planted matrix has two copies: on the device that generated it, and on the host.
constexpr std::size_t kPlantedEntryBytes = 2 * sizeof(double);

double block_count(const Study& study) {
  double blocks = 0;
  for (const Cell& cell : study.cells) {
    blocks += std::ceil(static_cast<double>(study.restarts) / static_cast<double>(restarts_per_block(cell)));
  }
  return blocks * static_cast<double>(study.instances);
}

StudyPlan plan_for(const Study& study, const kernels::Backend& backend, const Resources& resources,
                   int workers, int local_processes) {
  reserve_blas_buffers(thread_count(resources));
  double bytes = std::min(host_budget(resources).bytes, host_budget({}).bytes / local_processes);
  if (const auto free = backend.free_bytes(); free && workers > 1) bytes = std::min(bytes, *free);
  StudyPlan plan{workers, {}, {}};
  for (const Cell& cell : study.cells) {
    Options options = cell.options;
    options.verdict = Judge::kAlways;
    options.restarts = std::min(study.restarts, restarts_per_block(cell));
    if (path_for(cell.shape, options) == Path::kFused)
      options.restarts *= std::min<Index>(study.instances, 1024);
    options.resources = resources;
    options.resources.threads = thread_count(resources) / workers;
    if (workers * local_processes > 1)
      options.resources.memory_limit = static_cast<std::uint64_t>(bytes / workers);
    const std::size_t entry_bytes = cell.recipe ? kPlantedEntryBytes : sizeof(double);
    const Placement& placement =
        plan.placements.emplace_back(place_on(backend, {cell.shape, entry_bytes}, options));
    // A verdict must not depend on the memory that happens to be free.
    if (placement.spare_bytes == 0)
      host_budget(options.resources).require(placement.judged_bytes, "judging an instance");
    if (plan.placements.size() == 1) plan.total = placement.plan;
    plan.total.host_bytes = std::max(plan.total.host_bytes, workers * placement.plan.host_bytes);
    plan.total.gpu_bytes = std::max(plan.total.gpu_bytes, workers * placement.plan.gpu_bytes);
  }
  plan.total.threads = thread_count(resources);
  return plan;
}

/// A worker for each thread, or as many as memory and the work allow.
StudyPlan plan_on(const Study& study, const kernels::Backend& backend, const Resources& resources,
                  int local_processes) {
  for (auto workers = static_cast<int>(std::min<double>(thread_count(resources), block_count(study)));;
       workers /= 2) {
    try {
      return plan_for(study, backend, resources, workers, local_processes);
    } catch (const InputError&) {
      if (workers == 1) throw;
    }
  }
}

}  // namespace

double restart_weight(const Cell& cell) {
  Options one = cell.options;
  one.restarts = 1;
  return std::max(1.0, expected_operations(cell.shape, one));
}

Index restarts_per_block(const Cell& cell) {
  // About a second's work, and enough restarts to amortise the polishing that each block does.
  constexpr double kBlockOperations = 1e11;
  constexpr double kUsualFewest = 16;
  constexpr double kMost = 65536;
  // An interruption loses the unfinished block, so slow restarts get smaller blocks.
  constexpr double kMostOperations = 4e12;
  const double weight = restart_weight(cell);
  const double fewest = std::clamp(kMostOperations / weight, 1.0, kUsualFewest);
  return static_cast<Index>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(kBlockOperations / weight, fewest, kMost))));
}

Index instances_per_unit(const Placement& placement, Index restarts) {
  if (placement.plan.path != Path::kFused) return 1;
  // On the CPU, enough to keep the SIMD lanes full. A GPU takes as many as it can.
  const bool on_gpu = placement.plan.device == Device::kCuda;
  const Index slots = std::min<Index>(placement.plan.wave_size, on_gpu ? INT64_MAX : 1024);
  return std::clamp<Index>(slots / restarts, 1, on_gpu ? 1024 : 128);
}

StudyPlan plan_study(const Study& study, const Resources& resources, int local_processes) {
  double operations = 0;
  for (const Cell& cell : study.cells)
    operations += restart_weight(cell) * Shape{study.instances, study.restarts}.cells();
  const Choice choice = choose_backend(
      resources, is_worth_a_gpu(operations, resources),
      [&](const kernels::Backend& backend) { plan_for(study, backend, resources, 1, local_processes); });
  StudyPlan plan = plan_on(study, *choice.backend, resources, local_processes);
  plan.total.reason = choice.reason;
  return plan;
}

}  // namespace snmf
