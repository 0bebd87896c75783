#include "host/io/folder.hpp"
#include "host/io/labels.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"

namespace snmf {
namespace {

constexpr const char* kFactorizeSettings = R"json({
  "input": {}, "transpose": {}, "image_shape": {}, "normalize": {}, "rank": {"like": "rank_value"},
  "sparseness_w": {}, "sparseness_h": {}, "loss": {"default": "frobenius"}, "solver": {}, "momentum": {},
  "refine": {},
  "init": {"description": "How restart 0 starts, or for nndsvdar every restart; auto is given if init_w and init_h are set, else random",
      "type": "string", "enum": ["auto", "random", "nndsvd", "nndsvdar", "given"], "default": "auto"},
  "init_w": {"description": "A file with the W to start from", "type": ["string", "null"], "format": "path",
      "default": null},
  "init_h": {"description": "A file with the H to start from", "type": ["string", "null"], "format": "path",
      "default": null},
  "restarts": {},
  "first_restart": {"description": "The number of the first restart; with one restart, replays that one alone",
      "type": "integer", "minimum": 0, "maximum": 1000000000, "default": 0},
  "instance": {"description": "With the seed, fixes the random starts; a study's instances each have their own",
      "type": "integer", "minimum": 0, "maximum": 1000000000, "default": 0},
  "seed": {}, "max_iter": {}, "tol": {}, "precision": {"default": "float32"}, "tf32": {},
  "path": {"description": "fused solves a small restart in one SIMD lane or GPU thread, and blocks is for many samples; auto goes by size",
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

/// Reorders the rows of a given start to match the data's labels.
Matrix in_order_of(const std::vector<std::string>& wanted, const Matrix& start,
                   const std::vector<std::string>& labels, const char* what, const JobContext& context) {
  const LabelMatch match = match_start_labels(wanted, labels, what);
  if (!match.note.empty()) context.warn(match.note);
  return match.places.empty() ? start : Matrix(rows_at(start.view(), match.places).view());
}

void settle_start(Json& config) {
  const bool has_w = !config["init_w"].is_null();
  const bool has_h = !config["init_h"].is_null();
  if (config["init"] == "auto") config["init"] = has_w || has_h ? "given" : "random";
  if (config["init"] == "given" && !(has_w && has_h)) {
    throw InputError(
        fmt::format("{} is missing; a given start needs both factors", has_w ? "init_h" : "init_w"));
  }
  if (config["init"] != "given" && (has_w || has_h)) {
    throw InputError(
        fmt::format("init is {}, but start factors are set; use \"given\"", brief(config["init"])));
  }
}

std::string factorize_methods(const ResultFacts& facts) {
  return preparation_methods(facts) + fit_methods(facts);
}

}  // namespace

FitJob load_fit(const Json& config, const JobContext& context) {
  Options options = factorize_options(config);
  options.resources = context.own_share_of(options.resources);
  const DatasetSource source(input_settings(config), context,
                             {.dense = config["save_filled"], .allowed = {.missing = true}});
  if (options.init == Init::kGiven) {
    const auto start = [&](const char* key) {
      const std::filesystem::path path = path_in(config, key);
      return load_factor(path, open_factor(key, path, context), options.resources);
    };
    const Factor w = start("init_w");
    const Factor h = start("init_h");
    const Labels labels = source.labels();
    options.init_w = in_order_of(labels.rows, w.values, w.labels.rows, "features", context);
    options.init_h =
        in_order_of(labels.columns, h.values.transposed(), h.labels.columns, "samples", context).transposed();
  }
  DataSize size = source.size();
  const bool may_split =
      plan_factorization(size, options).path == Path::kBlocks && options.restarts < context.place().ranks;
  FitJob job{config, std::move(options), {}, source.load(!may_split || context.place().rank == 0),
             "",     may_split};
  size.missing = job.dataset.missing;
  job.plan = plan_factorization(size, job.options);
  job.description = source.describe(job.dataset);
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
  return {.name = "factorize",
          .description = "Factorize a matrix or a folder of images as W H",
          .settings = kFactorizeSettings,
          .examples = {"faces/ --rank 12 --sparseness-w 0.75 --restarts 16 --out out/faces",
                       "genes.csv --rank 3 --loss kl --save-filled --out out/genes",
                       "genes.csv --rank 3 --restarts 8 --bands --out out/bands"},
          .settle = settle_start,
          .run = [](const Json& config, const JobContext& context) { run_factorize(config, context); },
          .may_change = {"save_filled", "bands", "slack", "bootstrap", "time_limit"},
          .is_shared_by_ranks = true,
          .report = {"Non-negative factorization", factorize_methods}};
}

}  // namespace snmf
