#include <fmt/format.h>

#include "host/core/names.hpp"
#include "host/engine/engine.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/report/scatter.hpp"
#include "host/report/shares.hpp"
#include "host/solve/device_choice.hpp"

namespace snmf {
namespace {

constexpr const char* kSimulationSettings = R"json({
  "rank": {"description": "The size of W", "type": "integer", "minimum": 2, "maximum": 5},
  "samples": {"description": "The columns of H", "type": "integer", "minimum": 2, "maximum": 1000,
      "default": 10},
  "accepted": {"description": "How many accepted draws to collect", "type": "integer", "minimum": 1,
      "maximum": 1000000000},
  "threshold": {"description": "The delta below which a draw is counted", "type": "number",
      "minimum": 1e-06, "maximum": 1},
  "paper_count": {"description": "A published count, to show beside ours", "type": ["integer", "null"],
      "minimum": 0, "maximum": 1000000000, "default": null},
  "paper_accepted": {"description": "How many draws that count is of; the same as accepted when absent",
      "type": ["integer", "null"], "minimum": 1, "maximum": 1000000000, "default": null},
  "seed": {}, "device": {}, "threads": {}
})json";

struct Count {
  const char* source;
  Index accepted;
  Index below_threshold;

  [[nodiscard]] Share share() const { return {below_threshold, accepted}; }
};

/// Two counts agree unless their shares are more than three standard errors apart.
bool agree(const Count& a, const Count& b) {
  const double pooled = Share(a.below_threshold + b.below_threshold, a.accepted + b.accepted).value;
  const double variance =
      pooled * (1 - pooled) * (1 / static_cast<double>(a.accepted) + 1 / static_cast<double>(b.accepted));
  return std::abs(a.share().value - b.share().value) <= 3 * std::sqrt(variance);
}

std::string points_csv(const SimulationResult& result) {
  std::string text = "draw,delta,rho\n";
  for (const auto& point : result.points)
    text += fmt::format("{},{},{}\n", point.draw, point.delta, point.rho);
  return text;
}

void run_simulation(const Json& config, const JobContext& context) {
  const kernels::Simulation simulation{config["rank"], config["samples"], config["seed"]};
  const Index accepted = config["accepted"];
  const double threshold = config["threshold"];
  const Resources resources = resources_of(config);
  // About one draw in ten is accepted for each rank above the first.
  const double draws = static_cast<double>(accepted) * std::pow(10, simulation.rank - 1);
  constexpr double kDrawOperations = 1.7e4;
  const Choice choice = choose_backend(resources, {.fits = {}, .other_operations = kDrawOperations * draws});
  Plan plan;
  plan.device = choice.backend->device();
  plan.device_description = choice.backend->description();
  plan.reason = choice.reason;
  plan.threads = thread_count(resources);
  if (context.dry_run)
    return context.print("{}job: {} accepted draws; nothing was run\n", describe_device(plan), accepted);

  OutputFolder::Claim claim{config,
                            with_common_names({"figure2.svg", "points.csv", "counts.csv"}),
                            {},
                            context.overwrite,
                            context.on_message};
  for (const char* key : {"accepted", "threads"}) claim.job.erase(key);
  OutputFolder folder(context.out, claim);
  context.say("{}", describe_device(plan));
  const Stopwatch watch;
  const SimulationResult result =
      run_draws(*choice.backend, simulation, accepted, threshold, plan.threads, [&](Index so_far) {
        Progress progress{.finished = so_far, .restarts = accepted, .seconds_left = {}};
        if (so_far > 0)
          progress.seconds_left =
              watch.seconds() * static_cast<double>(accepted - so_far) / static_cast<double>(so_far);
        return context.goes_on(progress, [&] {
          return fmt::format("{}/{} accepted, {}", so_far, accepted,
                             describe_time_left(progress.seconds_left));
        });
      });

  Json summary{{"accepted", result.accepted},
               {"below_threshold", result.below_threshold},
               {"draws", result.draws},
               {"correlation", result.correlation},
               {"correlation_below_threshold", result.correlation_below_threshold},
               {"seed", simulation.seed},
               {"device", name_of(plan.device)},
               {"device_description", plan.device_description},
               {"solve_seconds", watch.seconds()}};
  std::vector<Count> counts{{"snmf", result.accepted, result.below_threshold}};
  if (!config["paper_count"].is_null()) {
    counts.push_back({"paper", config[config["paper_accepted"].is_null() ? "accepted" : "paper_accepted"],
                      config["paper_count"]});
    summary["agrees_with_paper"] = agree(counts[0], counts[1]);
  }
  std::string table = "source,rank,threshold,accepted,below_threshold,share,share_low,share_high\n";
  std::string shown = fmt::format("       {:>10} {:>14}   share (95% interval)\n", "accepted",
                                  fmt::format("delta < {}", threshold));
  for (const Count& count : counts) {
    const Share share = count.share();
    table += fmt::format("{},{},{},{},{},{},{},{}\n", count.source, simulation.rank, threshold,
                         count.accepted, count.below_threshold, share.value, share.low, share.high);
    shown += fmt::format("{:<6} {:>10} {:>14}   {:.2f}% ({:.2f} to {:.2f})\n", count.source, count.accepted,
                         count.below_threshold, 100 * share.value, 100 * share.low, 100 * share.high);
  }
  if (counts.size() > 1)
    shown += agree(counts[0], counts[1]) ? "the counts agree\n" : "the paper's count is not reproduced\n";
  Files files = job_files(config, summary);
  files["counts.csv"] = table;
  files["points.csv"] = points_csv(result);
  files["figure2.svg"] = figure_two_svg(result, simulation.rank, threshold);
  publish(folder, files);
  context.print(
      "{}{:.3g}% of draws were accepted; delta and rho correlate at {:.2f} over those, and at {:.2f} below "
      "the threshold\n{}",
      shown, 100 * Share(result.accepted, result.draws).value, result.correlation,
      result.correlation_below_threshold, where_to_look(context));
}

std::string simulation_methods(const ResultFacts& facts) {
  return facts.fill(
             "The simulation in section 4 of Theis et al. 2005 was repeated with snmf {version} at rank "
             "{rank} "
             "with {samples} samples, until {accepted} of {draws} draws were accepted (seed {seed}). Delta "
             "and rho "
             "correlated at {correlation} over all accepted draws") +
         (facts.has("correlation_below_threshold")
              ? facts.fill(", but at {correlation_below_threshold} among those "
                           "below the threshold, which are the ones plotted.")
              : ".");
}

void add_agreement(Report& report) {
  const Json agrees = report.facts().value("agrees_with_paper");
  report.page().banner(
      agrees.is_null()
          ? "No published count to compare"
          : (agrees == true ? "The paper's count is reproduced" : "The paper's count is not reproduced"),
      report.facts().fill("{below_threshold} of {accepted} accepted draws fell below the threshold."));
}

void add_figure_two(Report& report) {
  report.add_figure("figure2.svg", "Figure 2", "Each point is an accepted draw.");
}

void add_counts_table(Report& report) {
  report.add_table("counts.csv",
                   {"source", "accepted", "below_threshold", "share", "share_low", "share_high"}, 2);
}

}  // namespace

JobKind simulation_job() {
  return {.name = "simulation",
          .description = "Section 4 of Theis, Stadlthanner and Tanaka 2005",
          .settings = kSimulationSettings,
          .run = run_simulation,
          .report = {"The simulation of Theis, Stadlthanner and Tanaka", simulation_methods, add_agreement,
                     add_figure_two, add_counts_table}};
}

}  // namespace snmf
