#include "snmf/factorize.hpp"

#include <fmt/format.h>

#include <numeric>

#include "host/ambiguity/components.hpp"
#include "host/core/blas.hpp"
#include "host/core/checks.hpp"
#include "host/core/hash.hpp"
#include "host/core/memory.hpp"
#include "host/core/stopwatch.hpp"
#include "host/core/trace.hpp"
#include "host/core/weights.hpp"
#include "host/engine/bootstrap.hpp"
#include "host/engine/checkpoint.hpp"
#include "host/engine/engine.hpp"
#include "host/engine/split.hpp"
#include "host/solve/blocks/ladder.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/number_range.hpp"
#include "host/solve/recheck.hpp"
#include "host/solve/shrinkage.hpp"
#include "host/solve/starts.hpp"
#include "host/uniqueness/judge.hpp"
#include "host/uniqueness/sparseness_test.hpp"

namespace snmf {
namespace {

/// The fused path records no trace, so the best restart is rerun to iterations 1, 2, 4, ... to make one.
std::vector<TracePoint> replayed_trace(const Placement& placement, const kernels::ScaledData& data,
                                       const Options& options, const RestartTally& tally) {
  const RestartRecord& record = tally.best;
  std::vector<TracePoint> later = tally.best_trace.empty()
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
  const Index last = later.front().iteration;
  for (Index iterations = 1; iterations / 2 < last; iterations *= 2) {
    problem.stop.max_iter = std::min(iterations, last);
    const Stopwatch watch;
    const double misfit = matrix->solve(problem, record.restart, 1, start)->records()[0].misfit;
    trace.push_back({problem.stop.max_iter, misfit, watch.seconds()});
  }
  // Each is timed in a run of its own, so noise could put them out of order.
  for (std::size_t i = 1; i < trace.size(); ++i)
    trace[i].seconds = std::max(trace[i].seconds, trace[i - 1].seconds);
  if (trace.empty()) return later;
  trace.back().misfit = later.front().misfit;
  const double offset = trace.back().seconds - later.front().seconds;
  for (const TracePoint& point : std::span(later).subspan(1))
    trace.push_back({point.iteration, point.misfit, point.seconds + offset});
  return trace;
}

/// X as the solvers take it, and as the verdict does. A small sparse one is judged on a dense copy.
struct WorkingData {
  Matrix dense_copy;
  kernels::ScaledData solved;
  kernels::ScaledData examined;

  WorkingData(kernels::ScaledData data, double shrinkage, Path path, double most_copied = kMostCellsCopied)
      : solved(with_shrinkage(std::move(data), shrinkage)), examined(solved) {
    if (solved.x.sparse() != nullptr && solved.x.shape().cells() <= most_copied) {
      dense_copy = solved.x.sparse()->dense();
      examined.x = dense_copy.view();
    }
    if (path == Path::kFused) solved = examined;
  }
  WorkingData(const WorkingData&) = delete;
  WorkingData& operator=(const WorkingData&) = delete;
};

/// For judging a fit that was recast. A solver that suits its other terms may not suit these.
kernels::Problem problem_as_given(const DataSize& size, Options options) {
  options.solver = Solver::kAuto;
  return problem_of(size.shape, options, size.nonzeros);
}

/// Plans again, now that the entries are known. A job that is not new keeps the choices in its `state`.
/// The data and the options are in the solvers' terms.
Placement suited_to_data(Placement placement, const kernels::ScaledData& data, const Options& options,
                         bool is_new, JobState& state) {
  const Choice choice{placement.backend, placement.plan.reason, placement.others};
  if (state.recasting != placement.recasting) check_options(data.x.shape(), options);
  if (state.recasting != placement.recasting || data.missing() != placement.problem.missing)
    placement = place_on(choice, size_of(data), options);
  if (placement.plan.path == Path::kFused && data.terms.needs_float64)
    return place_on(choice, size_of(data), in_float64(options));
  Options in_blocks = options;
  in_blocks.path = Path::kBlocks;
  if (!is_new && state.is_in_blocks && placement.plan.path != Path::kBlocks)
    placement = place_on(choice, size_of(data), in_blocks);
  const bool is_in_blocks = placement.plan.path == Path::kBlocks;
  const bool is_close =
      is_in_blocks && (is_new ? is_too_fine_for_float32(data, placement.problem) : state.is_close_in_blocks);
  if (is_in_blocks && options.path == Path::kAuto && (is_new ? is_close : !state.is_in_blocks)) {
    try {
      placement = place_on(choice, size_of(data), options);
    } catch (const InputError&) {
      // Only blocks fit into the memory.
      if (!is_new) throw;
    }
  }
  state.is_in_blocks = placement.plan.path == Path::kBlocks;
  state.is_close_in_blocks = state.is_in_blocks && is_close;
  if (!state.is_close_in_blocks) return placement;
  return place_on(choice, size_of(data), in_float64(in_blocks));
}

/// The best factors of a job that was stopped, from its finished restarts or from one under way.
std::optional<Result> result_so_far(const Placement& placement, const kernels::ScaledData& solved,
                                    const Examined& examined, const Options& options, JobState state,
                                    Status status) {
  const SerialBlas serial;
  RestartTally& tally = state.tally;
  Result result;
  result.plan = placement.plan;
  result.finished = tally.restarts;
  result.solve_seconds = state.solve_seconds;
  result.best = tally.best;
  result.trace = tally.best_trace;
  const auto offer = [&](Factors factors, RestartRecord record, const std::vector<TracePoint>& trace) {
    if (factors[kW].rows() == 0) return;
    factors = examined.map.back(std::move(factors));
    const Fit fit = measure_fit(factors, examined.data, placement.plan.threads, examined.problem.loss);
    record = {record.restart, fit.error(), record.iterations, status, dead_components(factors), fit.misfit()};
    if (!std::isfinite(record.misfit) || !is_better(record, result.best)) return;
    result.best = record, result.trace = trace, tally.best_factors = std::move(factors);
    if (trace.empty() || trace.back().iteration < record.iterations)
      result.trace.push_back({record.iterations, record.misfit, state.solve_seconds});
  };
  std::ranges::move(state.continued, std::back_inserter(state.in_progress));
  const auto leader = std::ranges::min_element(state.in_progress, {}, [](const RunningRestart& restart) {
    return restart.trace.empty() ? HUGE_VAL : restart.trace.back().misfit;
  });
  if (leader != state.in_progress.end()) {
    const RestartRecord record{leader->image.restart, 0, leader->record.iterations};
    const std::vector<TracePoint> trace = leader->trace;
    if (leader->has_ended) {
      offer(std::move(leader->image.factors), record, trace);
    } else if (placement.plan.path == Path::kBlocks) {
      const Index passes = trace.empty() ? 1 : record.iterations + leader->climb.passes + 1;
      offer(ladder_factors(placement, solved, std::move(*leader)), {record.restart, 0, passes}, trace);
    } else {
      offer(std::move(leader->refinement.kept), record, trace);
      if (leader->iteration > 0)
        offer(std::move(leader->image.factors), {record.restart, 0, record.iterations + leader->iteration},
              trace);
    }
  }
  if (result.best.status == Status::kFailed) return std::nullopt;
  result.best.status = status;
  finish_result(std::move(tally.best_factors), examined.data, options, result);
  return result;
}

}  // namespace

Result factorize_on(Placement placement, const DataView& x, const Options& options, const Monitor& monitor,
                    std::string_view checkpoint, const Peers& peers, const EntryScan* known) {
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
  const bool is_saved = !checkpoint.empty() || monitor.on_checkpoint;
  const EntryScan scan = known != nullptr ? *known : in_phase("scale", [&] {
    return scan_entries(x, {placement.plan.threads, is_saved});
  });
  const bool has_weightless = has_weightless_entry(options.weights);
  if (!has_weightless) check_scan(x, scan, {.negative = options.keeps_negatives, .missing = true});
  kernels::ScaledData data =
      has_weightless ? scale_weighted_data(x, options, placement.plan.threads) : scale_data(x, scan);
  const JobIdentity job =
      is_saved ? identity_of(scan.hash, options, problem_of(x.shape(), options)) : JobIdentity{};
  JobState state = checkpoint.empty() ? JobState{} : decode_checkpoint(checkpoint, job, data, options.rank);
  state.job = job;
  state.leaves_out_weightless = state.leaves_out_weightless || checkpoint.empty();
  if (!state.leaves_out_weightless && data.own_x) data = scale_data(x, placement.plan.threads);
  if (checkpoint.empty() && data.missing() == 0) state.recasting = placement.recasting;
  const Recast recast(state.recasting, x, options);
  kernels::ScaledData solved = with_model(recast.scaled(data, placement.plan.threads), recast.options());
  placement = suited_to_data(std::move(placement), solved, recast.options(), checkpoint.empty(), state);
  placement.recasting = state.recasting;
  placement.plan.is_turned = state.recasting == Recasting::kTurned;
  placement.traces_start = true;
  if (checkpoint.empty()) {
    state.refines = placement.refines;
    state.shrinkage = choose_shrinkage(*placement.backend, solved, recast.options(), monitor);
  }
  placement.refines = placement.refines && state.refines;
  const WorkingData working(std::move(solved), state.shrinkage, placement.plan.path);
  std::optional<WorkingData> as_given;
  if (state.recasting != Recasting::kNone)
    as_given.emplace(with_model(data, options), 0, Path::kGeneral,
                     placement.spare_bytes > 0 ? HUGE_VAL : kMostCellsCopied);
  const kernels::ScaledData& given = as_given ? as_given->examined : working.examined;
  const Examined examined{given, as_given ? problem_as_given(x.size(), options) : placement.problem,
                          recast.factor_map(given, working.solved)};
  // The typical values have a list of their own.
  data.missing_entries = nullptr;
  state.solve_seconds += preparing.seconds();

  Result result;
  result.plan = placement.plan;
  try {
    Options remaining = recast.options();
    if (options.time_limit) remaining.time_limit = *options.time_limit - preparing.seconds();
    result.restarts = run_restarts(placement, working.solved, examined, remaining, monitor, state, peers);
  } catch (const TimeIsUp&) {
    if (auto so_far =
            result_so_far(placement, working.solved, examined, options, std::move(state), Status::kTimeLimit))
      return std::move(*so_far);
    throw std::runtime_error("the time was up before any restart had factors; raise time_limit");
  } catch (Interrupted& interruption) {
    if (auto so_far = result_so_far(placement, working.solved, examined, options, std::move(state),
                                    Status::kInterrupted))
      interruption.so_far = std::make_shared<const Result>(std::move(*so_far));
    throw;
  }
  result.finished = state.tally.restarts;
  result.best = state.tally.best;
  if (result.best.status == Status::kFailed) {
    throw std::runtime_error("every restart broke down with numbers that are not finite");
  }
  const Stopwatch checking;
  const bool is_judged = gives_verdict(options, result.finished);
  finish_result(is_judged ? state.tally.best_factors : std::exchange(state.tally.best_factors, {}),
                examined.data, options, result);
  result.solve_seconds = state.solve_seconds + checking.seconds();

  const Stopwatch judging;
  result.trace = placement.plan.path == Path::kFused
                     ? replayed_trace(placement, working.solved, recast.options(), state.tally)
                     : state.tally.best_trace;
  if (is_judged) {
    const Phase phase("verdict");
    ComponentAnalysis components(examined.data, examined.problem, options.rival.cosine, options.bands,
                                 placement.spare_bytes);
    const Index free_iterations = free_fit_iterations(state.tally);
    Judgement judgement =
        judge(examined.data, examined.problem, std::move(state.tally), placement.spare_bytes,
              Unfinished::kKeep, placement.rival, nullptr, &components);
    if (judgement.verdict.is_polished) {
      result.best = judgement.best_restart;
      const Fit fit =
          measure_fit(judgement.solution, examined.data, placement.plan.threads, examined.problem.loss);
      result.best.relative_error = fit.error();
      result.best.misfit = fit.misfit();
      result.best.dead_components = dead_components(judgement.solution);
      finish_result(judgement.solution, examined.data, options, result);
    }
    const Stopwatch free_fit;
    const auto check_for_stop = [&](const BatchProgress& /*own*/) {
      // No checkpoint holds the free fit, so a job that is stopped again and again could never get past a
      // short one.
      constexpr double kUnbrokenSeconds = 2;
      if (free_fit.seconds() < kUnbrokenSeconds) return;
      const Progress progress{result.finished, result.finished, 0, result.best.misfit, {}};
      if (monitor.on_progress && !monitor.on_progress(progress)) throw Interrupted();
    };
    Verdict& verdict = judgement.verdict;
    verdict.sparseness =
        test_sparseness(placement, working.solved, judgement, free_iterations, check_for_stop, examined.map);
    if (placement.problem.has_sparseness() && !verdict.sparseness)
      verdict.skipped.emplace_back(
          "the test of the sparseness: it needs a converged fit, and more data than a free fit can match "
          "exactly");
    components.conclude(judgement, result.w.view(), result.h.view(), bootstrap(x, options, monitor, result));
    result.verdict = std::move(verdict);
  }
  result.analysis_seconds = state.analysis_seconds + judging.seconds();
  return result;
}

void help_factorize(const DataView& given_x, const Options& given_options, Network& network) {
  const std::optional<SharedChoices> choices = await_choices(network);
  if (!choices) return;
  const Recast recast(choices->recasting, given_x, given_options);
  const DataView& x = recast.x();
  const Options& options = recast.options();
  kernels::ScaledData data = choices->splits_samples && !choices->has_missing
                                 ? kernels::ScaledData{x, choices->exponent, choices->sum, choices->squares}
                             : choices->leaves_out_weightless
                                 ? scale_weighted_data(x, options, thread_count(options.resources))
                                 : scale_data(x, thread_count(options.resources));
  // Sums in another order would round differently.
  data.sum = choices->sum, data.squares = choices->squares;
  Options settled = options;
  settled.path = choices->path;
  settled.precision = choices->precision;
  Placement placement = place(size_of(data), settled);
  placement.refines = choices->refines;
  placement.refined_restarts = choices->refined_restarts;
  placement.traces_start = true;
  const WorkingData working(with_model(std::move(data), options), choices->shrinkage, placement.plan.path);
  const SerialBlas serial;
  (choices->splits_samples ? serve_blocks : serve_restarts)(placement, working.solved, network);
}

Result factorize(const DataView& x, const Options& options, const Monitor& monitor,
                 std::string_view checkpoint) {
  return factorize_on(place_fit(x.size(), options), x, options, monitor, checkpoint);
}

}  // namespace snmf
