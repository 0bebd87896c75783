#include "host/methods/study/estimate.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/blas.hpp"
#include "host/core/stopwatch.hpp"
#include "host/methods/study/unit.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

constexpr double kSecondsInAll = 3;
constexpr double kSecondsPerCell = 0.1;
constexpr double kLongestTrial = 10;

/// Estimates one worker's seconds for a cell. Trials grow until one is long enough to time, or is a full
/// unit.
double time_cell(const Study& study, const StudyPlan& plan, Index cell, Estimate& estimate) {
  const Placement& placement = plan.placements[cell];
  if (study.restarts == 0) {
    constexpr Index kTrial = 8;
    const Stopwatch watch;
    const Index count = std::min({kTrial, study.instances, instances_per_unit(placement, 0)});
    UnitRun(study, plan, {cell, 0, count, 0, 0, 0, true, {}}).finish(*placement.backend, [] {
      return false;
    });
    return watch.seconds() * static_cast<double>(study.instances) / static_cast<double>(count);
  }
  const Index block = std::min(study.restarts, restarts_per_block(study.cells[cell]));
  const Index instances = std::min(study.instances, instances_per_unit(placement, block));
  const bool is_fused = placement.plan.path == Path::kFused;
  for (Index size = is_fused ? 64 : 1;; size *= 4) {
    const Unit unit{cell, 0, std::clamp<Index>(size / block, 1, instances), 0, 0, std::min(size, block),
                    true, {}};
    const double scale =
        Shape{study.instances, study.restarts}.cells() / static_cast<double>(unit.restarts());
    const Stopwatch watch;
    try {
      UnitRun run(study, plan, unit);
      run.finish(*placement.backend, [&] { return watch.seconds() > kLongestTrial; });
      const UnitResult result = run.take_result();
      if (watch.seconds() < kSecondsPerCell && unit.restarts() < instances * block) continue;
      // Polishing time grows with the number of blocks, not of restarts.
      const double blocks = Shape{study.instances, (study.restarts + block - 1) / block}.cells();
      return result.solve_seconds * scale +
             result.analysis_seconds * blocks / static_cast<double>(unit.instances);
    } catch (const Interrupted&) {
      estimate.is_lower_bound = true;
      return watch.seconds() * scale;
    }
  }
}

}  // namespace

Estimate estimate_study(const Study& study, const StudyPlan& plan) {
  const SerialBlas serial;
  const Index cells = std::ssize(study.cells);
  // A golden-ratio stride spreads the timed cells evenly, however few there are.
  auto stride = static_cast<Index>(0.618 * static_cast<double>(cells));
  while (std::gcd(stride, cells) != 1) ++stride;
  Estimate estimate;
  double timed_weight = 0;
  for (const Stopwatch watch; estimate.cells_timed < cells && watch.seconds() < kSecondsInAll;
       ++estimate.cells_timed) {
    const Index cell = (cells / 2 + estimate.cells_timed * stride) % cells;
    estimate.seconds += time_cell(study, plan, cell, estimate);
    timed_weight += restart_weight(study.cells[cell]);
  }
  double weight = 0;
  for (const Cell& cell : study.cells) weight += restart_weight(cell);
  estimate.seconds *= weight / timed_weight / plan.workers;
  return estimate;
}

}  // namespace snmf
