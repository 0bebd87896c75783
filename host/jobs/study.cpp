#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "host/core/hash.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/study_grid.hpp"
#include "host/methods/study/coordinator.hpp"
#include "host/methods/study/estimate.hpp"
#include "host/report/reading.hpp"
#include "host/report/report.hpp"
#include "host/report/study_files.hpp"
#include "host/solve/backends.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

/// Ranks on one machine take a GPU each, and share its cores unless the launcher has shared them out.
Resources resources_at(const Json& config, const Network::Place& place) {
  Resources resources = resources_of(config);
  resources.gpu = place.local_rank;
  if (resources.threads == 0 && place.local_ranks > 1) {
    const int share = static_cast<int>(std::thread::hardware_concurrency()) / place.local_ranks;
    resources.threads = std::clamp(share, 1, thread_count(resources));
  }
  return resources;
}

/// What `auto` chooses depends on the counts and the threads, but a study's bits must not. So every rank and
/// every run keeps to the kind of device that rank 0 began on, where it can.
void keep_to(Device device, const JobContext& context, const Study& study, Resources resources,
             StudyPlan& plan) {
  Network* const network = context.network;
  if (network != nullptr)
    device = network->exchange(device == Device::kCuda ? "g" : "c")[0] == "g" ? Device::kCuda : Device::kCpu;
  if (resources.device != Device::kAuto || device == plan.total.device) return;
  if (device == Device::kCuda && gpus().backends.empty()) {
    return context.say("note: this study began on a GPU and goes on without one, which rounds differently\n");
  }
  resources.device = device;
  plan = plan_study(study, resources, network != nullptr ? network->place().local_ranks : 1);
  plan.total.reason = "the study began on it";
}

/// Each rank's workers. All must have read the same data.
std::vector<int> workers_by_rank(Network* network, const StudyPlan& plan, const std::string& data_hash) {
  if (network == nullptr) return {plan.workers};
  const std::vector<std::string> hashes = network->exchange(data_hash);
  if (std::ranges::count(hashes, data_hash) != std::ssize(hashes))
    throw InputError("the input differs between the ranks' machines");
  std::vector<int> workers;
  for (const std::string& count : network->exchange(fmt::format("{:8}", plan.workers)))
    workers.push_back(std::stoi(count));
  return workers;
}

std::string outline(const Study& study, const StudyPlan& plan, const Network::Place& place) {
  return fmt::format("study: cells {}, instances {}, restarts {}: {:.0f} restarts in all\n{}{}{}\n",
                     study.cells.size(), study.instances, study.restarts, study.all_restarts(),
                     describe_device(plan.total), describe_memory(plan.total),
                     place.ranks > 1 ? fmt::format(", on each of {} ranks", place.ranks) : "");
}

void print_estimate(const Study& study, const StudyPlan& plan, const std::vector<int>& workers,
                    const JobContext& context) {
  const Estimate estimate = estimate_study(study, plan);
  const double seconds = estimate.seconds * plan.workers / std::reduce(workers.begin(), workers.end());
  context.print("time: {} {}, from trials in {} of the cells; nothing was saved\n",
                estimate.is_lower_bound ? "more than" : "about", describe_duration(seconds),
                estimate.cells_timed);
}

void work_until_done(const Study& study, const StudyPlan& plan, StudyStore& store, const JobContext& context,
                     const std::vector<int>& workers) {
  bool is_first = true;
  coordinate_study(study, plan, store, context.network, workers, [&](const StudyProgress& progress) {
    if (std::exchange(is_first, false) && progress.resumed > 0) {
      context.say("resuming: {} of {:.0f} restarts are already done\n", progress.resumed,
                  study.all_restarts());
    }
    return context.goes_on({.finished = progress.restarts,
                            .restarts = std::llround(study.all_restarts()),
                            .seconds_left = progress.seconds_left},
                           [&] {
                             return fmt::format("{}/{:.0f} restarts, {}", progress.restarts,
                                                study.all_restarts(),
                                                describe_time_left(progress.seconds_left));
                           });
  });
}

void print_verdict_counts(const StudyFiles& written, double seconds, const JobContext& context) {
  std::vector<std::string> counts;
  for (const auto& [uniqueness, scope] : kScopedVerdicts) {
    if (const Index count = written.verdicts.of(uniqueness, scope); count > 0) {
      counts.push_back(fmt::format("{} {}{}", count, name_of(uniqueness),
                                   scope == Scope::kData ? "" : fmt::format(" ({})", name_of(scope))));
    }
  }
  if (!written.files.contains("phase_map.svg"))
    context.say("note: there are too many cells for a figure; see cells.csv\n");
  context.print("instances: {}, in {:.3g} s\nresults in {}\n", fmt::join(counts, ", "), seconds,
                context.out.string());
}

}  // namespace

void run_study(const Json& config, const JobContext& context) {
  const Stopwatch watch;
  Network* const network = context.network;
  const Network::Place place = network != nullptr ? network->place() : Network::Place{};
  const bool transpose = config["transpose"];
  const std::filesystem::path path = config["input"].is_null() ? "" : config["input"].get<std::string>();
  const std::optional<Input> input =
      path.empty() ? std::nullopt : std::optional(as_dense(open_data(config, context)));
  Study study = study_of(
      config, input ? std::optional(transpose ? input->shape.transposed() : input->shape) : std::nullopt);
  StudyPlan plan = plan_study(study, resources_at(config, place), place.local_ranks);
  const LoadedMatrix data = input ? load_checked(path, *input) : LoadedMatrix{};
  if (input) study.data = scale_data(transpose ? data.view().transposed() : data.view(), plan.total.threads);
  const std::string data_hash = hash_of_matrix(data.view());

  std::optional<OutputFolder> folder;
  std::optional<StudyStore> store;
  if (place.rank == 0 && !context.dry_run) {
    folder.emplace(context.out, claim_for(config, data_hash, study_names(), context));
    store.emplace(*folder, study, plan.total.device, context.on_wait());
  }
  keep_to(store ? store->device() : plan.total.device, context, study, resources_at(config, place), plan);
  const std::vector<int> workers = workers_by_rank(network, plan, data_hash);
  if (place.rank > 0) {
    if (!context.dry_run) serve_study(study, plan, *network);
    return;
  }
  const std::string description =
      (input ? fmt::format("input: {}\n", describe_input(*input, 0)) : "") + outline(study, plan, place);
  if (!store || !folder)
    return context.print("{}", description), print_estimate(study, plan, workers, context);
  context.say("{}", description);
  work_until_done(study, plan, *store, context, workers);
  Json summary{{"device", name_of(plan.total.device)},
               {"device_description", plan.total.device_description},
               {"threads", plan.total.threads},
               {"ranks", place.ranks}};
  if (input)
    summary.update({{"data_hash", data_hash}, {"reading", reading_summary(input->format, input->reading)}});
  const StudyFiles written = study_files(study, config, *store, std::move(summary));
  publish(*folder, written.files);
  print_verdict_counts(written, watch.seconds(), context);
}

}  // namespace snmf
