#include "host/methods/study/estimate.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <numeric>

#include "host/core/blas.hpp"
#include "host/core/stopwatch.hpp"
#include "host/engine/codec.hpp"
#include "host/methods/study/unit.hpp"
#include "host/solve/rate_cache.hpp"
#include "host/solve/verdict_budget.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

// As shares of the time for all the trials.
constexpr double kEachCell = 1.0 / 30;
constexpr double kLongestTrial = 3;

/// What a trial shows of its whole cell. The seconds are one worker's.
struct CellTrial {
  double solve_seconds = 0;
  double host_seconds = 0;
  /// The mean over its restarts. Absent if it has none, or timed out.
  std::optional<double> iterations = std::nullopt;
  bool has_timed_out = false;
};

double blocks_in(const Study& study, const Cell& cell) {
  return Shape{study.instances, kernels::divide_up(study.work_per_instance(), restarts_per_block(cell))}
      .cells();
}

CellTrial try_judging(const Study& study, const StudyPlan& plan, Index cell) {
  constexpr Index kTrial = 8;
  const Placement& placement = plan.placements[cell];
  const Stopwatch watch;
  const Index count = std::min({kTrial, study.instances, instances_per_unit(placement, 0)});
  UnitRun(study, plan, {cell, 0, count, 0, 0, 0, true, {}}).finish(*placement.backend, [] { return false; });
  return {0, watch.seconds() * static_cast<double>(study.instances) / static_cast<double>(count)};
}

/// Trials grow until one is long enough to time, or is a full unit.
CellTrial try_restarts(const Study& study, const StudyPlan& plan, Index cell, double seconds_in_all) {
  const Placement& placement = plan.placements[cell];
  const Index block = std::min(study.restarts, restarts_per_block(study.cells[cell]));
  const Index instances = std::min(study.instances, instances_per_unit(placement, block));
  for (Index size = placement.plan.path == Path::kFused ? kLeastFusedTrial : 1;; size *= 4) {
    const Unit unit{cell, 0, std::clamp<Index>(size / block, 1, instances), 0, 0, std::min(size, block),
                    true, {}};
    const auto restarts = static_cast<double>(unit.restarts());
    const double scale = Shape{study.instances, study.restarts}.cells() / restarts;
    const Stopwatch watch;
    UnitRun run(study, plan, unit);
    try {
      run.finish(*placement.backend, [&] { return watch.seconds() > kLongestTrial * seconds_in_all; });
    } catch (const Interrupted&) {
      return {.solve_seconds = watch.seconds() * scale, .has_timed_out = true};
    }
    const double taken = watch.seconds();
    const UnitResult result = run.take_result();
    // Few restarts leave lanes idle, so it is the solving that has to be long.
    if (result.solve_seconds < kEachCell * seconds_in_all && taken < 4 * kEachCell * seconds_in_all &&
        unit.restarts() < instances * block)
      continue;
    double iterations = 0;
    for (const std::string& tally : result.unit.tallies)
      iterations += from_bytes<RestartTally>(tally).iterations;
    // Polishing time grows with the number of blocks, not of restarts.
    const double blocks = blocks_in(study, study.cells[cell]) / static_cast<double>(unit.instances);
    return {result.solve_seconds * scale, (taken - result.solve_seconds) * blocks, iterations / restarts};
  }
}

/// By cell. The workers try cells side by side, as they would run them.
std::vector<std::optional<CellTrial>> try_cells(const Study& study, const StudyPlan& plan, double seconds) {
  const SerialBlas serial;
  const Index cells = std::ssize(study.cells);
  // A golden-ratio stride spreads the timed cells evenly, however few there are.
  auto stride = static_cast<Index>(0.618 * static_cast<double>(cells));
  while (std::gcd(stride, cells) != 1) ++stride;
  std::vector<std::optional<CellTrial>> trials(cells);
  std::atomic<Index> begun = 0;
  const Stopwatch watch;
  const auto work = [&] {
    for (Index turn = begun++; turn < cells && (turn == 0 || watch.seconds() < seconds); turn = begun++) {
      const Index cell = (cells / 2 + turn * stride) % cells;
      trials[cell] =
          study.restarts == 0 ? try_judging(study, plan, cell) : try_restarts(study, plan, cell, seconds);
    }
  };
  std::vector<std::future<void>> workers(std::min<Index>(plan.workers, cells));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
  return trials;
}

/// A cell without a trial differs from its usual count as the others did. The usual count has a vote too,
/// since there may be only one trial.
void count_iterations(const std::vector<std::optional<CellTrial>>& trials, std::vector<Fits>& fits) {
  double ratios = 1;
  double votes = 1;
  for (std::size_t cell = 0; cell < fits.size(); ++cell) {
    const std::optional<double> counted = trials[cell].value_or(CellTrial{}).iterations;
    if (!counted || fits[cell].iterations == 0) continue;
    ratios += *counted / fits[cell].iterations;
    ++votes;
  }
  for (std::size_t cell = 0; cell < fits.size(); ++cell) {
    const auto most = static_cast<double>(fits[cell].problem.stop.max_iter);
    const double likely = std::min(most, fits[cell].iterations * ratios / votes);
    fits[cell].iterations = trials[cell].value_or(CellTrial{}).iterations.value_or(likely);
  }
}

}  // namespace

Workload workload_of(const Study& study, double machines) {
  // What a block's polishes and its verdict cost, in iterations of the general path.
  constexpr double kAnalysisIterations = 1000;
  const double host_rate = cpu_rates().sweep_operations;
  Workload workload{.fits = {}, .overlaps = true};
  double all_blocks = 0;
  for (const Cell& cell : study.cells) {
    const kernels::Problem problem = problem_of(cell.shape, cell.options, 0, cell.missing);
    const double blocks = blocks_in(study, cell);
    const double restarts = Shape{study.instances, study.restarts}.cells() / blocks;
    workload.fits.push_back(
        {problem, cell.options.path, blocks / machines, restarts, usual_iterations(problem)});
    workload.host_seconds +=
        blocks / machines * kAnalysisIterations * iteration_operations(problem) / host_rate;
    all_blocks += blocks;
  }
  workload.most_gpus = static_cast<Index>(std::min<double>(all_blocks, INT32_MAX));
  return workload;
}

Estimate estimate_study(const Study& study, const Resources& resources, double machines, double seconds) {
  const StudyPlan plan = plan_on(study, {cpus().front().get(), ""}, resources);
  const std::vector<std::optional<CellTrial>> trials = try_cells(study, plan, seconds);
  Estimate estimate{workload_of(study, machines)};
  count_iterations(trials, estimate.workload.fits);
  CellTrial sum;
  double weight = 0;
  double timed_weight = 0;
  for (std::size_t cell = 0; cell < trials.size(); ++cell) {
    const std::optional<CellTrial>& trial = trials[cell];
    weight += restart_weight(study.cells[cell]);
    if (!trial) continue;
    timed_weight += restart_weight(study.cells[cell]);
    sum.solve_seconds += trial->solve_seconds;
    sum.host_seconds += trial->host_seconds;
    estimate.is_lower_bound = estimate.is_lower_bound || trial->has_timed_out;
    ++estimate.cells_timed;
  }
  const double scale = weight / timed_weight;
  estimate.cpu_seconds = (sum.solve_seconds + sum.host_seconds) * scale / plan.workers;
  if (!estimate.is_lower_bound) estimate.workload.host_seconds = sum.host_seconds * scale / machines;
  return estimate;
}

}  // namespace snmf
