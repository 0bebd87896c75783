#include "snmf/factorize.hpp"

#include <fmt/format.h>

#include <numeric>

#include "host/ambiguity/components.hpp"
#include "host/core/blas.hpp"
#include "host/core/memory.hpp"
#include "host/core/stopwatch.hpp"
#include "host/engine/bootstrap.hpp"
#include "host/engine/checkpoint.hpp"
#include "host/engine/engine.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/shrinkage.hpp"
#include "host/solve/starts.hpp"
#include "host/uniqueness/judge.hpp"

namespace snmf {
namespace {

/// The fused path records no trace, so the best restart is rerun to iterations 1, 2, 4, ... to make one.
std::vector<TracePoint> replayed_trace(const Placement& placement, const kernels::ScaledData& data,
                                       const Options& options, const RestartTally& tally) {
  const RestartRecord& record = tally.best;
  const std::vector<TracePoint> later = tally.best_trace.empty()
                                            ? std::vector<TracePoint>{{record.iterations, record.misfit}}
                                            : tally.best_trace;
  const auto matrix = placement.backend->hold(data, 1);
  std::vector<Factors> start;
  if (const auto chosen = record.restart == 0 ? chosen_start(data, options, placement.problem) : std::nullopt)
    start = {*chosen};
  if (placement.init_of_all != Init::kRandom)
    start = {NndsvdStarts(data, placement.problem, placement.init_of_all).of(record.restart)};
  kernels::Problem problem = placement.problem;
  std::vector<TracePoint> trace;
  for (problem.stop.max_iter = 1; problem.stop.max_iter < later.front().iteration;
       problem.stop.max_iter *= 2) {
    trace.push_back(
        {problem.stop.max_iter, matrix->solve(problem, record.restart, 1, start)->records()[0].misfit});
  }
  trace.insert(trace.end(), later.begin(), later.end());
  return trace;
}

/// X as the solvers take it, and as the verdict does. A small sparse one is judged on a dense copy.
struct WorkingData {
  Matrix dense_copy;
  kernels::ScaledData solved;
  kernels::ScaledData examined;

  WorkingData(kernels::ScaledData data, double shrinkage, Path path)
      : solved(with_shrinkage(std::move(data), shrinkage)), examined(solved) {
    if (solved.x.sparse() != nullptr && solved.x.shape().cells() <= kMostCellsCopied) {
      dense_copy = solved.x.sparse()->dense();
      examined.x = dense_copy.view();
    }
    if (path == Path::kFused) solved = examined;
  }
  WorkingData(const WorkingData&) = delete;
  WorkingData& operator=(const WorkingData&) = delete;
};

}  // namespace

Result factorize_on(Placement placement, const DataView& x, const Options& options, const Monitor& monitor,
                    std::string_view checkpoint, const Peers& peers) {
  if (options.verdict == Judge::kNever && (options.bands.are_wanted || options.bootstrap > 0))
    throw InputError("bands and the bootstrap are part of the verdict, which is turned off");
  check_bootstrap(x.size(), options);
  if (!monitor.on_checkpoint) {
    // A growing std::vector needs up to three times its contents while it reallocates.
    host_budget({}).require(
        3.0 * sizeof(RestartRecord) * static_cast<double>(options.restarts),
        fmt::format("a list of {} restarts, without Monitor::on_checkpoint,", options.restarts));
  }
  const Stopwatch preparing;
  kernels::ScaledData data = scale_data(x, placement.plan.threads);
  const JobIdentity job = checkpoint.empty() && !monitor.on_checkpoint
                              ? JobIdentity{}
                              : identity_of(x, options, placement.problem);
  JobState state = checkpoint.empty() ? JobState{} : decode_checkpoint(checkpoint, job, data, options.rank);
  state.job = job;
  if (data.missing() != placement.problem.missing)
    placement =
        place_on(Choice{placement.backend, placement.plan.reason, placement.others}, size_of(data), options);
  if (checkpoint.empty()) {
    state.refines = placement.refines;
    state.shrinkage = choose_shrinkage(*placement.backend, data, options, monitor);
  }
  placement.refines = placement.refines && state.refines;
  const WorkingData working(std::move(data), state.shrinkage, placement.plan.path);
  const kernels::ScaledData& examined = working.examined;
  state.solve_seconds += preparing.seconds();

  Result result;
  result.plan = placement.plan;
  result.restarts = run_restarts(placement, working.solved, examined, options, monitor, state, peers);
  result.finished = state.tally.restarts;
  result.best = state.tally.best;
  if (result.best.status == Status::kFailed) {
    throw std::runtime_error("every restart broke down with numbers that are not finite");
  }
  const Stopwatch checking;
  finish_result(state.tally.best_factors, examined, options, result);
  result.solve_seconds = state.solve_seconds + checking.seconds();

  const Stopwatch judging;
  result.trace = placement.plan.path == Path::kFused
                     ? replayed_trace(placement, working.solved, options, state.tally)
                     : state.tally.best_trace;
  if (gives_verdict(options, result.finished)) {
    ComponentAnalysis components(examined, placement.problem, options.rival.cosine, options.bands);
    Judgement judgement = judge(examined, placement.problem, std::move(state.tally), placement.spare_bytes,
                                Unfinished::kKeep, placement.rival, nullptr, &components);
    if (judgement.verdict.is_polished) {
      result.best = judgement.best_restart;
      result.best.relative_error = measure_fit(judgement.solution, examined, placement.plan.threads).error();
      result.best.misfit = judgement.error;
      result.best.dead_components = dead_components(judgement.solution);
      finish_result(judgement.solution, examined, options, result);
    }
    components.conclude(judgement, result.w.view(), result.h.view());
    result.verdict = std::move(judgement.verdict);
    bootstrap(x, options, monitor, result);
  }
  result.analysis_seconds = state.analysis_seconds + judging.seconds();
  return result;
}

void help_factorize(const DataView& x, const Options& options, Network& network) {
  kernels::ScaledData data = scale_data(x, thread_count(options.resources));
  Placement placement = place(size_of(data), options);
  const std::optional<SharedChoices> choices = await_choices(network);
  if (!choices) return;
  placement.refines = choices->refines;
  const WorkingData working(std::move(data), choices->shrinkage, placement.plan.path);
  const SerialBlas serial;
  serve_orders(placement, working.solved, network);
}

Result factorize(const DataView& x, const Options& options, const Monitor& monitor,
                 std::string_view checkpoint) {
  return factorize_on(place(x.size(), options), x, options, monitor, checkpoint);
}

}  // namespace snmf
