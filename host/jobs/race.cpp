// The job behind `snmf bench INPUT`: each solver's error against time, on the user's own matrix.
#include "host/core/method.hpp"
#include "host/core/names.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/report/line_chart.hpp"
#include "host/report/result_files.hpp"
#include "host/solve/plan.hpp"

namespace snmf {
namespace {

constexpr const char* kRaceSettings = R"json({
  "input": {}, "transpose": {}, "rank": {"like": "rank_value", "default": 10},
  "sparseness_w": {}, "sparseness_h": {}, "loss": {"default": "frobenius"},
  "time_limit": {"description": "The most seconds for each solver", "type": "number", "minimum": 0, "default": 10},
  "seed": {}, "max_iter": {}, "tol": {}, "precision": {"default": "float32"},
  "device": {}, "threads": {}, "memory_limit": {}, "reading": {}
})json";

struct Entrant {
  std::string label;
  Options options;
};

/// The CPU's default comes first. All have one start, but for the blocks path, which begins on a subsample.
std::vector<Entrant> entrants_for(Json config, const DataSize& size) {
  config.update({{"restarts", 1}, {"path", "auto"}, {"momentum", "on"}, {"refine", "on"}});
  Options options = factorize_options(config);
  std::vector<Entrant> entrants;
  const bool is_turned = recasting_for(size, options) == Recasting::kTurned;
  if (is_turned || resolve(size, options).prefers_blocks) {
    if (!is_turned) options.path = Path::kBlocks;
    entrants.push_back({"ladder of subsamples", options});
    options.path = Path::kGeneral;
  }
  for (const Solver solver : loss_traits(options.loss).solvers) {
    // Under least squares, that is what hoyer does to a free factor.
    if (solver == Solver::kAuto || method_for(options.loss, solver).update != solver) continue;
    options.solver = solver;
    entrants.push_back({name_of(solver), options});
    if (!method_for(options.loss, solver, true).has_momentum) continue;
    entrants.push_back({fmt::format("{} without momentum", name_of(solver)), options});
    entrants.back().options.momentum = false;
  }
  return entrants;
}

std::string race_svg(const std::vector<Series>& series, const Options& options, Shape shape) {
  Chart::Axis seconds = axis_for("seconds", series, true);
  seconds.counts = false;
  // The first iterations are far above the rest, and would flatten them.
  double least = HUGE_VAL;
  double last = 0;
  for (const Series& each : series)
    least = std::min(least, each.points.back().y), last = std::max(last, each.points.back().y);
  std::vector<Series> shown = series;
  for (Series& each : shown)
    std::erase_if(each.points, [&](const Series::Point& point) {
      return least > 1e-3 && point.y > std::max(1.5 * least, 1.1 * last);
    });
  const auto held = [](const char* factor, std::optional<double> value) {
    return value ? fmt::format(", sparseness of {} {}", factor, *value) : "";
  };
  return line_chart(
      "Each solver's error against time",
      fmt::format("{} × {}, rank {}, {} loss{}{}", shape.rows, shape.columns, options.rank,
                  name_of(options.loss), held("W", options.sparseness_w), held("H", options.sparseness_h)),
      seconds, axis_for(kernels::is_least_squares(options.loss) ? "relative error" : "misfit", shown, false),
      shown);
}

void run_race(const Json& config, const JobContext& context) {
  const DatasetSource source(input_settings(config), context, {.allowed = {.missing = true}});
  DataSize size = source.size();
  for (const Entrant& entrant : entrants_for(config, size)) plan_fit_ahead(size, entrant.options);
  const Dataset dataset = source.load();
  size.missing = dataset.missing;
  const std::vector<Entrant> entrants = entrants_for(config, size);
  const Plan plan = plan_factorization(size, entrants.front().options);
  const std::string outline = source.describe(dataset) + describe_device(plan);
  if (context.dry_run) return context.print("{}job: {} solvers; nothing was run\n", outline, entrants.size());
  OutputFolder folder(
      context.out,
      claim_for(config, dataset.hash, with_common_names({"race.csv", "solvers.csv", "race.svg"}), context));
  context.say("{}", outline);

  std::string curves = "solver,iteration,seconds,misfit\n";
  std::string ends = "solver,iterations,seconds,misfit,status\n";
  std::vector<Series> series;
  std::optional<double> shrinkage;
  // So that the first solver does not pay for reading the matrix and waking the device.
  Options warm_up = entrants.front().options;
  warm_up.max_iter = 1, warm_up.shrinkage = 0, warm_up.resources.device = plan.device;
  factorize(dataset.matrix.data(), warm_up, context.monitor(warm_up.loss));
  for (auto [label, options] : entrants) {
    // It is part of the loss, so all must have the first one's.
    options.shrinkage = shrinkage;
    options.resources.device = plan.device;
    const Result result = factorize(dataset.matrix.data(), options, context.monitor(options.loss));
    shrinkage = result.shrinkage;
    Series& own = series.emplace_back(Series{label, {}});
    for (const auto& [iteration, misfit, seconds] : result.trace) {
      own.points.push_back({seconds, misfit});
      curves += fmt::format("{},{},{:.6f},{}\n", label, iteration, seconds, misfit);
    }
    const RestartRecord& best = result.best;
    ends += fmt::format("{},{},{:.6f},{},{}\n", label, best.iterations, own.points.back().x, best.misfit,
                        name_of(best.status));
    context.print("{:<28} misfit {:<10.6g} in {:.3g} s ({}, {} iterations)\n", label, best.misfit,
                  own.points.back().x, name_of(best.status), best.iterations);
  }
  Files files = job_files(config, {{"rows", size.shape.rows},
                                   {"columns", size.shape.columns},
                                   {"device", name_of(plan.device)},
                                   {"device_description", plan.device_description},
                                   {"threads", plan.threads},
                                   {"data_hash", dataset.hash}});
  files.insert({{"race.csv", curves},
                {"solvers.csv", ends},
                {"race.svg", race_svg(series, entrants.front().options, size.shape)}});
  publish(folder, files);
  context.print("{}", where_to_look(context));
}

std::string race_methods(const ResultFacts& facts) {
  return facts.fill(
      "Each solver of snmf {version} factorized the {rows} × {columns} matrix once at rank {rank} (seed "
      "{seed}), in "
      "{precision} on {device_description}, until it converged or {time_limit} s had passed.");
}

void add_race(Report& report) {
  report.add_figure("race.svg", "Error against time",
                    "From race.csv. One run of each, so small differences are chance.");
  report.add_table("solvers.csv", {"solver", "iterations", "seconds", "misfit", "status"}, 10);
}

}  // namespace

JobKind race_job() {
  return {
      .name = "bench",
      .description = "Draw each solver's error against time on your matrix, or without one time this machine",
      .settings = kRaceSettings,
      .examples = {"genes.csv --rank 3 --out out/solvers"},
      .run = run_race,
      .report = {
          .title = "Speed on the factorization",
          .methods = race_methods,
          .add_headline =
              [](Report& report) { report.page().banner("None is given", "This job compares solvers."); },
          .add_opening = add_race}};
}

}  // namespace snmf
