#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "host/core/duration.hpp"
#include "host/core/scan.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/kept_device.hpp"
#include "host/jobs/planted_stacks.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/study_input.hpp"
#include "host/methods/study/coordinator.hpp"
#include "host/methods/study/estimate.hpp"
#include "host/methods/study/finding.hpp"
#include "host/methods/study/study_choice.hpp"
#include "host/report/reading.hpp"
#include "host/report/report.hpp"
#include "host/report/sections.hpp"
#include "host/report/study_files.hpp"
#include "host/solve/device_choice.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

constexpr const char* kStudySettings = R"json({
  "input": {"description": "Your own matrix, to sweep in place of planted ones", "type": ["string", "null"],
      "format": "path", "default": null},
  "transpose": {}, "weights": {}, "shrinkage": {}, "init_w": {}, "fixed_w": {},
  "planted_w": {"description": "Your own stack of W, (instances, m, r), in place of a generator", "type": ["string", "null"],
      "format": "path", "default": null},
  "planted_h": {"description": "Your own stack of H, (instances, r, n)", "type": ["string", "null"],
      "format": "path", "default": null},
  "grid": {"description": "A value, a list or a range such as 0.1:0.4:0.025 for each key; every combination is a cell", "default": {}, "properties": {
    "rows": {"description": "Of the planted matrices", "default": null, "list_of": "size"},
    "columns": {"description": "Of the planted matrices", "default": null, "list_of": "size"},
    "rank": {"description": "The number of components that are fitted; needed unless there are stacks", "default": null, "list_of": "size"},
    "planted_rank": {"description": "The number that are planted; the same when absent", "default": null,
        "list_of": "size"},
    "generator": {"description": "What is planted; uniform when absent", "default": null,
        "list_of": "generator"},
    "planted_sparseness_w": {"description": "Of the planted W's columns; as drawn when absent",
        "default": null, "list_of": "share"},
    "planted_sparseness_h": {"description": "Of the planted H's rows; as drawn when absent",
        "default": null, "list_of": "share"},
    "noise": {"description": "The noise's standard deviation over the root mean square of WH",
        "default": null, "list_of": "noise"},
    "sparseness_w": {"description": "What the fit holds W's columns at; null is free", "default": "planted",
        "list_of": "imposed"},
    "sparseness_h": {"description": "What the fit holds H's rows at; null is free", "default": "planted",
        "list_of": "imposed"},
    "solver": {"description": "The method", "default": "auto", "list_of": "solver"},
    "planted_zeros_w": {"description": "The share of each planted column of W that is zero; when absent, what the generator makes",
        "default": null, "list_of": "share"},
    "planted_zeros_h": {"description": "The same for each planted row of H", "default": null, "list_of": "share"},
    "correlation": {"description": "Between the logarithms of lognormal sources; 0 when absent", "default": null, "list_of": "share"},
    "noise_kind": {"description": "Its distribution; gaussian when absent", "default": null, "list_of": "noise_kind"},
    "init": {"description": "How every restart starts", "default": "random", "list_of": "study_init"},
    "momentum": {"description": "Whether the coordinate solver extrapolates", "default": "off", "list_of": "momentum"},
    "loss": {"description": "What is minimised", "default": "frobenius", "list_of": "any_loss"},
    "beta": {"description": "In the cells with the beta loss", "default": null, "list_of": "any_beta"},
    "huber_delta": {"description": "In those with the huber loss; a tenth of the median positive entry when absent",
        "default": null, "list_of": "model_term"},
    "l1_w": {"description": "As in a factorization. A planted matrix's largest entry is from 1 to 2", "default": null, "list_of": "model_term"},
    "l1_h": {"description": "The same for H", "default": null, "list_of": "model_term"},
    "l2_w": {"description": "As in a factorization", "default": null, "list_of": "model_term"},
    "l2_h": {"description": "The same for H", "default": null, "list_of": "model_term"}}},
  "instances": {"description": "Matrices in each cell: 20 when absent, 1 with an input, or all of the stacks",
      "type": ["integer", "null"], "minimum": 1, "maximum": 100000000, "default": null},
  "restarts": {"description": "Starts on each matrix; 0 judges the planted factors directly", "type": "integer", "minimum": 0,
      "maximum": 1000000000, "default": 16},
  "recovery_tolerance": {"description": "The distance within which a restart has recovered the planted factors",
      "type": "number", "minimum": 0, "maximum": 1, "default": 0.01},
  "timed": {"description": "Run one cell at a time, and report the restarts' seconds", "type": "boolean", "default": false},
  "seed": {}, "max_iter": {}, "tol": {}, "precision": {"default": "float32"}, "path": {}, "polish": {},
  "rival_t": {}, "rival_loss": {}, "rival_cosine": {}, "device": {}, "threads": {}, "memory_limit": {},
  "reading": {}
})json";

void pin_device(Device device, const JobContext& context, const Study& study, Resources resources,
                StudyPlan& plan) {
  device = context.device_of_rank_zero(device);
  if (study.restarts == 0 || !keep_device(device, plan.total.device, resources, context)) return;
  const std::string for_a_new_study = plan.total.reason;
  plan = plan_study(study, resources);
  plan.total.reason = "the study began on it; in a new folder, " + for_a_new_study;
}

double machines_in(const Network::Place& place) {
  return static_cast<double>(place.ranks) / place.local_ranks;
}

Capacities capacities_of(Network* network, const StudyPlan& plan) {
  if (network == nullptr) return {{plan.workers}, {plan.units_at_once}};
  return {gather(*network, plan.workers), gather(*network, plan.units_at_once)};
}

std::string outline(const Study& study, const StudyPlan& plan, const Network::Place& place) {
  return fmt::format("study: cells {}, instances {}, restarts {}: {:.0f} {} in all\n{}{}{}\n",
                     study.cells.size(), study.instances, study.restarts, study.all_work(),
                     study.unit_of_work(), describe_device(plan.total), describe_memory(plan.total),
                     place.ranks > 1 ? fmt::format(", on each of {} ranks", place.ranks) : "");
}

/// With stacks it is not in the config, but follows from their vectors.
std::string describe_imposed(const Study& study) {
  const auto values_of = [&](std::optional<double> Options::*sparseness) {
    std::set<std::string> values;
    for (const Cell& cell : study.cells) {
      const std::optional<double> value = cell.options.*sparseness;
      values.insert(value ? fmt::format("{:g}", *value) : "free");
    }
    return fmt::to_string(fmt::join(values, ", "));
  };
  return fmt::format("imposed sparseness: W {}; H {}\n", values_of(&Options::sparseness_w),
                     values_of(&Options::sparseness_h));
}

void print_estimate(const Study& study, const Resources& resources, const JobContext& context) {
  constexpr double kTrialSeconds = 3;
  const Network::Place place = context.place();
  const Estimate estimate = estimate_study(study, resources, machines_in(place), kTrialSeconds);
  context.print("time: {} {} on the CPU, from trials in {} of the cells; nothing was saved\n",
                estimate.is_lower_bound ? "more than" : "about",
                describe_duration(estimate.cpu_seconds / place.ranks), estimate.cells_timed);
  if (study.restarts == 0) return;
  const CardForecast card = forecast_on_cards(resources, estimate.workload);
  context.print("time: about {} on {}, predicted and not measured, for {}{}\n",
                describe_duration(card.seconds),
                card.cards > 1 ? fmt::format("{} GPUs", card.cards) : "a GPU", card.description,
                card.is_present ? "" : ", which this machine does not have");
}

void work_until_done(const Study& study, const StudyPlan& plan, StudyStore& store, const JobContext& context,
                     const Capacities& capacities) {
  bool is_first = true;
  coordinate_study(study, plan, store, context.network, capacities, [&](const StudyProgress& progress) {
    if (std::exchange(is_first, false) && progress.resumed > 0) {
      context.say("resuming: {} of {:.0f} {} are already done\n", progress.resumed, study.all_work(),
                  study.unit_of_work());
    }
    return context.goes_on({.finished = progress.restarts,
                            .restarts = std::llround(study.all_work()),
                            .seconds_left = progress.seconds_left},
                           [&] {
                             return fmt::format("{}/{:.0f} {}, {}", progress.restarts, study.all_work(),
                                                study.unit_of_work(),
                                                describe_time_left(progress.seconds_left));
                           });
  });
}

void print_findings(const Study& study, const StudyFiles& written, double seconds,
                    const JobContext& context) {
  std::vector<std::string> counts;
  for (const auto& [uniqueness, scope] : kScopedVerdicts) {
    if (const Index count = written.verdicts.of(uniqueness, scope); count > 0) {
      counts.push_back(fmt::format("{} {}{}", count, name_of(uniqueness),
                                   scope == Scope::kData ? "" : fmt::format(" ({})", name_of(scope))));
    }
  }
  if (written.set_apart > 0)
    counts.push_back(fmt::format("{} whose data rejects the imposed sparseness", written.set_apart));
  if (!written.files.contains("phase_map.svg"))
    context.say("note: there are too many cells for a figure; see cells.csv\n");
  context.print("instances: {}, in {:.3g} s\n", fmt::join(counts, ", "), seconds);
  if (written.restarts_recovered)
    context.print("{}\n", describe_recovery(*written.restarts_recovered, study.recovery_tolerance));
  if (const Index more = written.rejected - written.set_apart; more > 0)
    context.print("note: the data of {} of the not_unique instances rejects the imposed sparseness\n", more);
  if (!written.solver_remark.empty()) context.print("note: {}\n", written.solver_remark);
  context.print("{}", where_to_look(context));
}

/// A folder's study stays the same job whatever its grid becomes, so it keeps the claim that it began with.
/// Only --overwrite with a grid that it has not just had starts it afresh.
OutputFolder::Claim claim_for_study(const Json& config, const std::string& data_hash,
                                    const JobContext& context) {
  OutputFolder::Claim claim = claim_for(config, data_hash, study_names(config["grid"]), context);
  // Earlier releases had no such setting.
  if (config["shrinkage"].is_null()) claim.job.erase("shrinkage");
  const Json begun = OutputFolder::job_in(context.out);
  if (!begun.contains("grid")) return claim;
  const std::filesystem::path last_config = context.out / "config.json";
  const auto is_this_grid = [&](const Json& other) {
    return with_later_keys(other.value("grid", Json::object()), true) == config["grid"];
  };
  if (!context.overwrite || is_this_grid(begun) ||
      (std::filesystem::exists(last_config) &&
       is_this_grid(read_json_object(last_config, std::uintmax_t{16} << 20))))
    claim.job["grid"] = begun["grid"];
  return claim;
}

void run_study(const Json& given, const JobContext& context) {
  const Stopwatch watch;
  Json config = given;
  const auto stacks =
      config["planted_w"].is_null() ? nullptr : std::make_shared<const PlantedStacks>(config, context);
  if (stacks) stacks->complete(config);
  Network* const network = context.network;
  const Network::Place place = context.place();
  const Resources resources = context.own_share_of(resources_of(config));
  std::optional<StudyInput> input;
  if (config["input"].is_string())
    plan_study_ahead(input.emplace(config, context).grid().study, resources, machines_in(place));
  const auto [study, cell_settings] =
      input ? input->load(resources, context.monitor())
            : study_of(config, std::nullopt,
                       stacks ? [stacks](Index instance) { return stacks->at(instance); } : GivenFactors());
  if (input && input->dataset().missing == 0 && config["shrinkage"] > 0)
    context.warn("shrinkage has no use here, since no entry is missing");
  StudyPlan plan = plan_study(study, resources, machines_in(place));
  // Data that a loss cannot take is refused before a folder is made.
  for (Index cell = 0; cell < std::ssize(study.cells); ++cell) {
    if (kernels::needs_every_entry(study.cells[cell].options.loss))
      std::ignore = study.data_of(cell, plant_instances(study, cell, 0, 1).front().planted.x);
  }
  const std::string data_hash =
      stacks ? stacks->hash() : (input ? input->dataset().hash : hash_of_matrix(LoadedMatrix().view()));

  std::optional<OutputFolder> folder;
  std::optional<StudyStore> store;
  if (place.rank == 0 && !context.dry_run) {
    OutputFolder::Claim claim = claim_for_study(config, data_hash, context);
    if (input) input->model_files().add_hashes_to(claim.job);
    folder.emplace(context.out, claim);
    store.emplace(*folder, study, cell_settings, plan.total.device, context.on_wait());
  }
  pin_device(store ? store->device() : plan.total.device, context, study, resources, plan);
  context.require_same_data(data_hash);
  const Capacities capacities = capacities_of(network, plan);
  if (place.rank > 0) {
    if (!context.dry_run) serve_study(study, plan, *network);
    return;
  }
  const std::string description = (input ? input->describe() : "") + (stacks ? describe_imposed(study) : "") +
                                  outline(study, plan, place);
  if (!store || !folder) return context.print("{}", description), print_estimate(study, resources, context);
  context.say("{}", description);
  work_until_done(study, plan, *store, context, capacities);
  Json summary{{"device", name_of(plan.total.device)},
               {"device_description", plan.total.device_description},
               {"threads", plan.total.threads},
               {"ranks", place.ranks}};
  if (input) {
    const Dataset& dataset = input->dataset();
    summary.update({{"data_hash", data_hash},
                    {"missing", dataset.missing},
                    {"reading", reading_summary(dataset.format, dataset.reading)}});
  }
  if (!plan.total.reason.empty()) summary["device_reason"] = plan.total.reason;
  if (plan.total.gpus > 0) summary["gpus"] = plan.total.gpus;
  store->compact();
  const StudyFiles written = study_files(study, cell_settings, config, *store, std::move(summary));
  publish(*folder, written.files);
  print_findings(study, written, watch.seconds(), context);
}

}  // namespace

JobKind study_job() {
  return {.name = "study",
          .description = "Judge many instances in each cell of a grid",
          .settings = kStudySettings,
          .settle = settle_study,
          .run = run_study,
          .may_change = {"instances"},
          .is_shared_by_ranks = true,
          .report = {"Uniqueness study", study_methods, add_study_headline, add_study_figures}};
}

}  // namespace snmf
