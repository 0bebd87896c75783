#include <fmt/format.h>

#include "host/core/names.hpp"
#include "host/engine/engine.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/report/scatter.hpp"
#include "host/report/shares.hpp"
#include "host/solve/backends.hpp"

namespace snmf {
namespace {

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

}  // namespace

void run_simulation(const Json& config, const JobContext& context) {
  const kernels::Simulation simulation{config["rank"], config["samples"], config["seed"]};
  const Index accepted = config["accepted"];
  const double threshold = config["threshold"];
  const Resources resources = resources_of(config);
  // About one draw in ten is accepted for each rank above the first.
  const double operations = 1e4 * static_cast<double>(accepted) * std::pow(10, simulation.rank - 1);
  const Choice choice =
      choose_backend(resources, is_worth_a_gpu(operations, resources), [](const kernels::Backend&) {});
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
               {"seed", config["seed"]},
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
      "the threshold\nresults in {}\n",
      shown, 100 * Share(result.accepted, result.draws).value, result.correlation,
      result.correlation_below_threshold, context.out.string());
}

}  // namespace snmf
