#include "host/core/names.hpp"
#include "host/io/folder.hpp"
#include "host/io/labels.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/matched_inputs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/unused.hpp"
#include "host/solve/model_terms.hpp"
#include "host/solve/plan.hpp"

namespace snmf {
namespace {

constexpr const char* kFactorizeSettings = R"json({
  "input": {}, "transpose": {}, "image_shape": {}, "normalize": {}, "rank": {"like": "rank_value"},
  "sparseness_w": {}, "sparseness_h": {},
  "loss": {"like": "any_loss"}, "model_terms": {}, "weights": {},
  "scale_w": {"description": "Whether each column of W gets a norm of 1, or a sum of 1, so that H is in counts",
      "type": "string", "enum": ["norm", "sum"], "default": "norm"},
  "solver": {}, "momentum": {},
  "refine": {},
  "init": {"description": "How restart 0 starts, or for nndsvdar every restart; auto is given if init_w is set, else random",
      "type": "string", "enum": ["auto", "random", "nndsvd", "nndsvdar", "given"], "default": "auto"},
  "init_w": {"description": "A file with the W to start from, or with its first columns"},
  "init_h": {"description": "A file with the H to start from", "type": ["string", "null"], "format": "path",
      "default": null},
  "fixed_w": {},
  "restarts": {},
  "first_restart": {"description": "The number of the first restart; with one restart, replays that one alone",
      "type": "integer", "minimum": 0, "maximum": 1000000000, "default": 0},
  "instance": {"description": "With the seed, fixes the random starts; a study's instances each have their own",
      "type": "integer", "minimum": 0, "maximum": 1000000000, "default": 0},
  "seed": {}, "max_iter": {}, "tol": {}, "precision": {"default": "float32"}, "tf32": {},
  "path": {"description": "fused runs each small restart whole, in cache or registers, and blocks is for many samples; auto goes by size",
      "type": "string", "enum": ["auto", "fused", "general", "blocks"], "default": "auto"},
  "time_limit": {"description": "Stop after this many seconds, with the best factors so far; the same command goes on from there",
      "type": ["number", "null"], "minimum": 0, "default": null},
  "verdict": {}, "polish": {}, "rival_t": {}, "rival_loss": {}, "rival_cosine": {}, "shrinkage": {},
  "bands": {}, "slack": {},
  "bootstrap": {"description": "How many times to draw the samples again and refit, to see how each component holds up",
      "type": "integer", "minimum": 0, "maximum": 100000, "default": 0},
  "save_filled": {"description": "Also write the matrix with its missing entries filled in from WH",
      "type": "boolean", "default": false},
  "device": {}, "threads": {}, "memory_limit": {}, "reading": {}
})json";

/// Returns the names of the fixed columns, if they have any.
std::vector<std::string> load_start(const Json& config, const Labels& labels, Options& options,
                                    const JobContext& context) {
  const bool has_h = !config["init_h"].is_null();
  const auto start = [&](const char* key) {
    const std::filesystem::path path = path_in(config, key);
    return load_factor(path, has_h ? open_factor(key, path, context) : open_lone_factor(key, path, context),
                       options.resources);
  };
  const Factor w = start("init_w");
  options.init_w = in_order_of(labels.rows, w.values, w.labels.rows, "features", context, "start");
  std::vector<std::string> names;
  for (Index k = 0; k < std::min(options.fixed_w, std::ssize(w.labels.columns)); ++k)
    names.push_back(shown(w.labels.columns[k]));
  if (!has_h) return names;
  const Factor h = start("init_h");
  options.init_h =
      in_order_of(labels.columns, h.values.transposed(), h.labels.columns, "samples", context, "start")
          .transposed();
  return names;
}

void settle_start(Json& config) {
  const bool has_w = !config["init_w"].is_null();
  const bool has_h = !config["init_h"].is_null();
  if (config["init"] == "auto") config["init"] = has_w || has_h ? "given" : "random";
  if (!has_w && (config["init"] == "given" || config["fixed_w"] > 0))
    throw InputError(fmt::format("init_w is missing, and {} needs it",
                                 config["fixed_w"] > 0 ? "fixed_w" : "a given start"));
  if (config["init"] != "given" && (has_w || has_h)) {
    throw InputError(
        fmt::format("init is {}, but start factors are set; use \"given\"", brief(config["init"])));
  }
}

/// Version 0.2.0 gave every weighted fit that solver, and a job keeps the one that it began with.
bool has_begun_with_extrapolation(const JobContext& context) {
  if (context.out.empty() || context.overwrite) return false;
  const Json begun = OutputFolder::job_in(context.out);
  return begun.is_object() && begun.value("solver", Json()) == name_of(Solver::kExtrapolated);
}

std::string factorize_methods(const ResultFacts& facts) {
  return preparation_methods(facts) + fit_methods(facts);
}

}  // namespace

FitJob load_fit(const Json& config, const JobContext& context) {
  Options options = factorize_options(config);
  options.resources = context.own_share_of(options.resources);
  const bool has_weights = !config["weights"].is_null();
  const bool is_dense =
      config["save_filled"] || kernels::needs_every_entry(working_loss(options.loss, options.beta, false));
  DatasetSource source(input_settings(config), context, {.dense = is_dense, .allowed = {.missing = true}});
  std::vector<std::string> names;
  if (options.init == Init::kGiven) names = load_start(config, source.labels(), options, context);
  options.weights = load_weights(config, source, options.resources, context);
  if (options.solver == Solver::kAuto && has_begun_with_extrapolation(context))
    options.solver = Solver::kExtrapolated;
  const auto weighs_entries = [&](const DataSize& size) {
    return has_weights && recasting_for(size, options) != Recasting::kScaledSamples;
  };
  if (weighs_entries(source.size())) source.hold_densely();
  const bool may_split = plan_fit_ahead(source.size(), options).path == Path::kBlocks &&
                         options.restarts < context.place().ranks && !has_weights &&
                         source.size().nonzeros == 0;
  Dataset dataset = source.load(options.weights, may_split ? context.network : nullptr);
  DataSize size = source.size();
  size.missing = dataset.missing;
  if (weighs_entries(size) && size.nonzeros > 0) {
    // Only the entries could show that some are missing.
    source.hold_densely();
    size = source.size();
    size.missing = dataset.missing;
    plan_factorization(size, options);
    dataset = source.load(options.weights);
  }
  if (options.solver == Solver::kAuto)
    options.solver = weighs_entries(size) ? Solver::kExtrapolated : Solver::kCoordinate;
  FitJob job{config, std::move(options), {}, std::move(dataset), "", may_split};
  job.config["solver"] = name_of(job.options.solver);
  job.plan = plan_factorization(size, job.options);
  job.description = source.describe(job.dataset);
  if (!names.empty()) job.summary["fixed_names"] = names;
  // Refused here, before a folder is made.
  if (beta_of(job.options.loss, job.options.beta) <= 0)
    loss_parameter(job.dataset.matrix.data(), job.options.loss, job.options.beta, {});
  context.warn_of(notes_on_unused(job.config, {size, job.plan}));
  return job;
}

Result run_factorize(const Json& config, const JobContext& context) {
  Json in_force = config;
  // A rerun without save_filled must neither delete an earlier filled.npy nor leave it out of date.
  if (!context.overwrite && files_written_in(context.out).contains("filled.npy"))
    in_force["save_filled"] = true;
  FitJob job = load_fit(in_force, context);
  return run_fit(job, context);
}

JobKind factorize_job() {
  return {
      .name = "factorize",
      .description = "Factorize a matrix or a folder of images as W H",
      .settings = kFactorizeSettings,
      .examples = {"faces/ --rank 12 --sparseness-w 0.75 --restarts 16 --out out/faces",
                   "genes.csv --rank 3 --loss kl --save-filled --out out/genes",
                   "genes.csv --rank 3 --restarts 8 --bands --out out/bands"},
      .settle = settle_start,
      .run = [](const Json& config, const JobContext& context) { run_factorize(config, context); },
      .may_change = {"save_filled", "bands", "slack", "bootstrap", "time_limit", "scale_w"},
      .is_shared_by_ranks = true,
      .report = {
          .title = "Non-negative factorization", .methods = factorize_methods, .add_opening = open_with_fit}};
}

}  // namespace snmf
