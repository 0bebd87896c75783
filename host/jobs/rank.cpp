#include <fmt/format.h>

#include "host/core/duration.hpp"
#include "host/core/method.hpp"
#include "host/core/names.hpp"
#include "host/core/scan.hpp"
#include "host/core/sparseness.hpp"
#include "host/engine/codec.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/kept_device.hpp"
#include "host/jobs/matched_inputs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/reading.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/report/survey_files.hpp"
#include "host/results/fit_store.hpp"
#include "host/solve/device_choice.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/plan.hpp"
#include "snmf/errors.hpp"

namespace snmf {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measured, mean, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Consensus, clusters, agreement, cophenetic, picture)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Surveyed, folds, exact_misfit, unconverged_folds, splits,
                                                stability, relative_error, unconverged, consensus)

namespace {

constexpr const char* kRankSettings = R"json({
  "input": {}, "transpose": {}, "image_shape": {}, "normalize": {},
  "ranks": {"description": "The ranks to try, such as 2,4,8 or 2:12; 1 to 10 when absent, or up to 10 more than fixed_w", "default": null,
      "list_of": "optional_rank"},
  "sparseness_w": {"description": "The values to try for W's columns; null is free", "default": null,
      "list_of": "share"},
  "sparseness_h": {"description": "The values to try for H's rows; null is free", "default": null,
      "list_of": "share"},
  "loss": {"like": "any_loss"}, "model_terms": {}, "weights": {}, "init_w": {}, "fixed_w": {},
  "momentum": {}, "refine": {}, "shrinkage": {},
  "folds": {"description": "How many tenths of the data are held out, one at a time", "type": "integer",
      "minimum": 3, "maximum": 10, "default": 5},
  "restarts": {"description": "Starts on all the data, for stability and consensus", "type": "integer",
      "minimum": 3, "maximum": 200, "default": 16},
  "seed": {}, "max_iter": {"default": 1000}, "tol": {}, "precision": {"default": "float32"}, "device": {},
  "threads": {}, "memory_limit": {}, "reading": {}
})json";

/// Under a divergence, a feature that no fixed column has needs a further component.
Index least_rank_for(const Json& config, const Matrix& fixed) {
  const Matrix rows = fixed.transposed();
  bool lacks_a_feature = false;
  for (Index row = 0; row < rows.columns(); ++row)
    lacks_a_feature |= std::ranges::max(column_of(rows, row)) == 0;
  const bool is_infinite = lacks_a_feature && beta_of(choice_in(config, "loss", Loss::kFrobenius),
                                                      optional_number(config["beta"])) <= 1;
  return std::max<Index>(1, fixed.columns() + (is_infinite ? 1 : 0));
}

Json settled_ranks(Json ranks, Shape shape, Index fixed, Index lowest) {
  constexpr Index kUsualHighest = 10;
  if (ranks == Json::array({nullptr})) {
    ranks.clear();
    for (Index rank = lowest;
         rank <= std::max(lowest, std::min({fixed + kUsualHighest, shape.rows, shape.columns})); ++rank)
      ranks.push_back(rank);
  }
  if (std::ranges::count(ranks, Json()) > 0) throw InputError("ranks has a null among its values; remove it");
  std::sort(ranks.begin(), ranks.end());
  if (ranks.front() < fixed)
    throw InputError(
        fmt::format("ranks has {}, but a rank counts the {} fixed columns too", brief(ranks.front()), fixed));
  return ranks;
}

std::vector<Candidate> candidates_of(const Json& config) {
  constexpr std::size_t kMost = 1000;
  const std::size_t count =
      config["ranks"].size() * config["sparseness_w"].size() * config["sparseness_h"].size();
  if (count > kMost)
    throw InputError(fmt::format("the survey has {} settings; the limit is {}", count, kMost));
  std::vector<Candidate> candidates;
  Json one = config;
  for (const Json& rank : config["ranks"]) {
    for (const Json& sparseness_w : config["sparseness_w"]) {
      for (const Json& sparseness_h : config["sparseness_h"]) {
        one.update({{"rank", rank}, {"sparseness_w", sparseness_w}, {"sparseness_h", sparseness_h}});
        candidates.push_back({factorize_options(one), {}});
        candidates.back().options.verdict = Judge::kNever;
      }
    }
  }
  return candidates;
}

/// Also checks every candidate.
Workload survey_workload(const std::vector<Candidate>& candidates, const ModelFiles& model_files,
                         const DataSize& size, Folds folds) {
  Workload workload;
  for (const Candidate& each : candidates) {
    const Options options = model_files.added_to(each.options);
    check_options(size.shape, options);
    add_survey(workload, size, options, folds);
  }
  return workload;
}

/// One device runs the whole survey. The memory is that of the candidate with these options.
Plan plan_of(Options options, const DataSize& size, HeldOut held_out, const Workload& workload,
             const Resources& resources) {
  const auto check_fit = [&](const kernels::Backend& gpu) { require_room_on(gpu, size, options); };
  const Choice choice = choose_backend(resources, workload, check_fit);
  options.resources.device = choice.backend->device();
  Plan plan = plan_survey(size, options, held_out);
  plan.reason = choice.reason;
  return plan;
}

void survey_all(std::vector<Candidate>& candidates, const DataView& x, const ModelFiles& model_files,
                Folds folds, FitStore& store, const JobContext& context) {
  const std::string checkpoint = store.checkpoint();
  auto done = checkpoint.empty() ? std::vector<Surveyed>{} : from_bytes<std::vector<Surveyed>>(checkpoint);
  // Stores of 0.1.0 kept only the folds' mean, so their settings are surveyed again.
  std::erase_if(done, [](const Surveyed& each) { return each.folds.empty(); });
  if (!done.empty()) context.say("resuming, with {} of {} settings done\n", done.size(), candidates.size());
  // Those of 0.2.0 had one split, by another measure.
  for (std::size_t i = 0; i < done.size(); ++i) {
    const auto on_progress = [&](const Progress&) {
      return context.goes_on(
          {}, [&] { return "splitting the samples for " + describe(candidates.at(i).options); });
    };
    if (!done[i].splits.empty()) continue;
    done[i].splits = split_halves(x, model_files.added_to(candidates.at(i).options), {on_progress, {}});
    if (!done[i].splits.empty()) store.save(to_bytes(done), {});
  }
  // Both an iteration's cost and the number of iterations grow with the rank.
  const auto cost_between = [&](std::size_t first, std::size_t end) {
    double cost = 0;
    for (std::size_t i = first; i < end; ++i)
      cost += std::pow(static_cast<double>(candidates[i].options.rank), 1.5);
    return cost;
  };
  const std::size_t resumed = done.size();
  const Stopwatch watch;
  while (done.size() < candidates.size()) {
    const Options options = model_files.added_to(candidates[done.size()].options);
    const auto on_progress = [&](const Progress& within) {
      const double share =
          static_cast<double>(within.finished) / static_cast<double>(std::max<Index>(1, within.restarts));
      const double spent =
          cost_between(resumed, done.size()) + share * cost_between(done.size(), done.size() + 1);
      const std::optional<double> left =
          spent > 0 ? std::optional(watch.seconds() * (cost_between(resumed, candidates.size()) / spent - 1))
                    : std::nullopt;
      return context.goes_on(
          {.finished = std::ssize(done), .restarts = std::ssize(candidates), .seconds_left = left}, [&] {
            return fmt::format("{}/{} settings, now {}, {}", done.size(), candidates.size(),
                               describe(options), describe_time_left(left));
          });
    };
    if (!on_progress({})) throw Interrupted();
    done.push_back(survey(x, options, folds, {on_progress, {}}));
    store.save(to_bytes(done), {});
  }
  for (std::size_t i = 0; i < candidates.size(); ++i) candidates[i].result = std::move(done[i]);
}

void print_table(const std::vector<Candidate>& candidates, const JobContext& context) {
  context.print("{:<24} {:>20} {:>15} {:>11} {:>14}\n", "", "held-out error", "stability", "cophenetic",
                "split-half");
  for (const Candidate& each : candidates) {
    const Surveyed& result = each.result;
    const double cophenetic = result.consensus.cophenetic;
    const Measured halves = result.split_half();
    context.print("{:<24} {:>10.4g} ± {:<7.2g} {:>7.3f} ± {:.3f} {:>11} {:>14}{}\n", describe(each.options),
                  result.held_out().mean, result.held_out().error, result.stability.mean,
                  result.stability.error, std::isnan(cophenetic) ? "" : fmt::format("{:.3f}", cophenetic),
                  std::isnan(halves.mean) ? "" : fmt::format("{:.2f} ± {:.2f}", halves.mean, halves.error),
                  each.is_cut_short() ? "  *" : "");
  }
}

void run_rank(const Json& given, const JobContext& context) {
  constexpr Index kLeastEntries = 100;
  Json config = given;
  DatasetSource source(input_settings(config), context, {.allowed = {.missing = true}});
  DataSize size = source.size();
  const ModelFiles model_files = load_model_files(config, source, context);
  const Index least_rank = least_rank_for(config, model_files.fixed_columns);
  config["ranks"] = settled_ranks(config["ranks"], size.shape, config["fixed_w"], least_rank);
  std::vector<Candidate> candidates = candidates_of(config);
  Resources resources = resources_of(config);
  // Errors are comparable only if all folds hide the same, so a survey that began with entries goes on so.
  const Json begun = context.overwrite ? Json() : OutputFolder::job_in(context.out);
  const bool began_with_entries = begun.contains("ranks") && !begun.contains("held_out");
  Folds folds{config["folds"], HeldOut::kEntries};
  const auto choose_folds = [&](Index missing) {
    size.missing = missing;
    const auto needs_entries = [&](const Candidate& each) {
      return held_out_for(size, model_files.added_to(each.options)) == HeldOut::kEntries;
    };
    folds.held_out = began_with_entries || std::ranges::any_of(candidates, needs_entries) ? HeldOut::kEntries
                                                                                          : HeldOut::kSamples;
    const Options model = model_files.added_to(candidates.front().options);
    if (folds.held_out == HeldOut::kEntries || kernels::needs_every_entry(working_loss(model)))
      source.hold_densely();
    size = source.size();
    size.missing = missing;
    return survey_workload(candidates, model_files, size, folds);
  };
  Workload workload = choose_folds(0);
  // The last candidate has the highest rank.
  const auto plan_with = [&](const Resources& own) {
    return plan_of(model_files.added_to(candidates.back().options), size, folds.held_out, workload, own);
  };
  plan_ahead(resources, workload, plan_with);
  Dataset dataset = source.load(model_files.weights);
  workload = choose_folds(dataset.missing);
  if (size.nonzeros == 0 && dataset.matrix.data().sparse() != nullptr) {
    // Only the entries could show that some are missing.
    plan_with(resources);
    dataset = source.load(model_files.weights);
  }
  // Refused here, before a folder is made.
  const Options& model = candidates.front().options;
  if (beta_of(model.loss, model.beta) <= 0) loss_parameter(dataset.matrix.data(), model.loss, model.beta, {});
  if (size.shape.rows * size.shape.columns - size.missing < kLeastEntries ||
      std::min(size.shape.rows, size.shape.columns) < 2) {
    throw InputError(fmt::format(
        "a survey holds entries out, and needs at least {} in two or more rows and columns", kLeastEntries));
  }
  Plan plan = plan_with(resources);
  if (keep_device(device_begun_on(context, plan.device), plan.device, resources, context)) {
    plan = plan_with(resources);
    plan.reason = "the survey began on it";
  }
  const std::string outline =
      fmt::format("{}{}{}\n", source.describe(dataset), describe_device(plan), describe_memory(plan));
  if (context.dry_run) {
    const double seconds = plan.device == Device::kCpu ? cpu_seconds(resources, workload)
                                                       : forecast_on_cards(resources, workload).seconds;
    return context.print("{}time: about {}, predicted and not measured\njob: {} settings; nothing was run\n",
                         outline, describe_duration(seconds), candidates.size());
  }

  OutputFolder::Claim claim = claim_for(config, dataset.hash, survey_names(), context);
  claim.job["restarts"] = config["restarts"];
  if (folds.held_out == HeldOut::kSamples) claim.job["held_out"] = "samples";
  model_files.add_hashes_to(claim.job);
  keep_settings_begun_with(context, config, claim);
  candidates = candidates_of(config);
  note_device(plan.device, context, claim);
  OutputFolder folder(context.out, claim);
  context.say("{}", outline);
  for (Candidate& each : candidates) each.options.resources.device = plan.device;
  FitStore store(folder, context.on_wait());
  survey_all(candidates, dataset.matrix.data(), model_files, folds, store, context);

  const Recommendation recommendation = recommend(candidates, least_rank);
  const std::string remark = solver_remark(candidates);
  const Options& chosen = candidates[recommendation.candidate].options;
  const auto if_clear = [&](auto value) { return recommendation.is_clear && value ? Json(*value) : Json(); };
  Files files = job_files(
      config,
      {{"recommended_rank", if_clear(std::optional(chosen.rank))},
       {"recommended_sparseness_w", if_clear(chosen.sparseness_w)},
       {"recommended_sparseness_h", if_clear(chosen.sparseness_h)},
       {"reason", recommendation.statement},
       {"held_out", folds.held_out == HeldOut::kSamples ? "samples" : "entries"},
       {"huber_delta", chosen.loss == Loss::kHuber
                           ? Json(loss_parameter(dataset.matrix.data(), chosen.loss, {}, chosen.huber_delta))
                           : Json()},
       {"solver_remark", remark.empty() ? Json() : Json(remark)},
       {"rows", size.shape.rows},
       {"columns", size.shape.columns},
       {"missing", size.missing},
       {"seed", config["seed"]},
       {"device", name_of(plan.device)},
       {"data_hash", dataset.hash},
       {"reading", reading_summary(dataset.format, dataset.reading)}});
  files.merge(survey_files(candidates, recommendation, dataset.labels.columns));
  publish(folder, files);
  print_table(candidates, context);
  if (!remark.empty()) context.print("* {}\n", remark);
  context.print("{}: {}\n{}", recommendation.is_clear ? "recommended" : "no clear answer",
                recommendation.statement, where_to_look(context));
}

std::string survey_methods(const ResultFacts& facts) {
  // A folder of 0.1.0 has no `refine`, and was judged by the other rule.
  const char* const preference =
      facts.has("refine")
          ? "The simplest setting was preferred whose errors, paired by fold, were not above the lowest by "
            "more than two standard errors."
          : "The simplest setting within one standard error of the lowest mean error was preferred.";
  return preparation_methods(facts) +
         facts.fill(
             "The rank of the {rows} × {columns} matrix was surveyed with snmf {version} under the "
             "{objective} loss (seed {seed}). ") +
         model_methods(facts) +
         facts.fill(
             facts.text("held_out") == "samples"
                 ? "In each of {folds} folds, another tenth of the samples was left out of the fit, and each "
                   "quarter of their features was predicted from the code that the other three gave. "
                 : "In each of {folds} folds, another tenth of the entries was left out of the fit and then "
                   "predicted. ") +
         preference +
         facts.fill(
             " Stability is the mean cosine between optimally matched components of {restarts} runs on all "
             "entries. Samples were clustered by average linkage on their consensus over those runs (Brunet "
             "et al. 2004).");
}

void add_recommendation(Report& report) {
  const ResultFacts& facts = report.facts();
  report.page().banner(
      facts.has("recommended_rank") ? facts.fill("Rank {recommended_rank}") : "No clear answer",
      sentence(facts.text("reason")) + ".");
  if (facts.has("solver_remark")) report.page().paragraph(sentence(facts.text("solver_remark")) + ".");
}

void add_survey_figures(Report& report) {
  report.add_figure("held_out.svg", "Held-out error",
                    "From ranks.csv. A halo marks the recommended setting.");
  report.add_figure("agreement.svg", "Stability", "From ranks.csv.");
  report.add_figure("cophenetic.svg", "Cophenetic correlation", "From ranks.csv.");
  report.add_figure("consensus.svg", "Consensus",
                    "Samples against samples, in the order of their tree: dark where restarts always put two "
                    "together, and white where they never do. The clusters are in clusters.csv.");
}

void add_survey_table(Report& report) {
  report.add_table(
      "ranks.csv",
      {"rank", "sparseness_w", "sparseness_h", "held_out", "held_out_se", "stability", "stability_se",
       "cophenetic", "split_half", "split_half_se", "relative_error", "unconverged", "unconverged_folds"},
      1000);
}

}  // namespace

JobKind rank_job() {
  return {
      .name = "rank",
      .description = "Survey ranks and sparseness by held-out entries and stability",
      .settings = kRankSettings,
      .examples = {"genes.csv --ranks 2:5 --sparseness-w null,0.3 --out out/survey"},
      .run = run_rank,
      .report = {"Rank survey", survey_methods, add_recommendation, add_survey_figures, add_survey_table}};
}

}  // namespace snmf
