// The jobs `pca` and `vq`.
#include <fmt/format.h>

#include "host/core/blas.hpp"
#include "host/core/memory.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/solve/backends.hpp"
#include "snmf/errors.hpp"

namespace snmf {

namespace {

constexpr const char* kVqSettings = R"json({
  "input": {}, "transpose": {}, "image_shape": {}, "normalize": {}, "rank": {"like": "rank_value"},
  "restarts": {"description": "How many starts to run; the best is kept", "type": "integer", "minimum": 1,
      "maximum": 1000000, "default": 4},
  "seed": {}, "max_iter": {"default": 300}, "threads": {}, "memory_limit": {}, "reading": {}
})json";

constexpr const char* kPcaSettings = R"json({
  "input": {}, "transpose": {}, "image_shape": {}, "normalize": {}, "rank": {"like": "rank_value"},
  "threads": {}, "memory_limit": {}, "reading": {}
})json";

struct BaselineMethod {
  const char* name;
  Index (*most_rank)(Shape shape);
  std::function<Baseline(const MatrixView& x, Index rank, int threads)> fit;
};

Baseline run_baseline(const BaselineMethod& method, const Json& config, const JobContext& context) {
  const InputSettings input = input_settings(config);
  const Resources& resources = input.resources;
  const Index rank = config["rank"];
  const DatasetSource source(input, context, {.dense = true, .memory = true, .allowed = {.negative = true}});
  const Shape shape = source.size().shape;
  check_shape(shape);
  const Index most_rank = method.most_rank(shape);
  if (rank > most_rank) {
    throw InputError(fmt::format("rank is {}, but {} of a {} x {} matrix takes at most {}", rank, method.name,
                                 shape.rows, shape.columns, most_rank));
  }
  reserve_blas_buffers(thread_count(resources), thread_count(resources));
  host_budget(resources).require(shape.cells() * static_cast<double>(source.size().entry_bytes) +
                                     baseline_bytes(shape, rank, config["job"] == "vq"),
                                 fmt::format("a dense {} x {} matrix", shape.rows, shape.columns));
  const Dataset dataset = source.load();
  if (context.dry_run) {
    context.print("{}job: rank {}; nothing was run\n", source.describe(dataset), rank);
    return {};
  }

  OutputFolder folder(context.out, claim_for(config, dataset.hash, result_names(config, dataset), context));
  context.say("{}", source.describe(dataset));
  const Stopwatch watch;
  Baseline baseline = method.fit(dataset.matrix.view(), rank, thread_count(resources));
  const double seconds = watch.seconds();
  publish(folder, baseline_files(baseline, config, dataset, seconds));
  context.print("relative error {:.6g} in {:.3g} s\n{}", baseline.best.relative_error, seconds,
                where_to_look(context));
  return baseline;
}

std::string pca_methods(const ResultFacts& facts) {
  return preparation_methods(facts) +
         facts.fill(
             "The leading {rank} principal components of the {rows} × {columns} matrix were computed with "
             "snmf {version}, by a singular value decomposition (LAPACK) about the mean sample.");
}

void add_signed_basis(Report& report) {
  report.add_figure(
      "basis.png", "Basis",
      report.facts().value("color") == "rgb"
          ? "The components in reading order: grey is zero, brighter is positive and darker negative."
          : "The components in reading order: blue is positive, and orange negative.");
}

std::string vq_methods(const ResultFacts& facts) {
  return preparation_methods(facts) +
         facts.fill(
             "The {columns} samples were quantised to {rank} centres with snmf {version}, by Lloyd's "
             "algorithm from k-means++ starts (Arthur and Vassilvitskii 2007); the best of {restarts} runs "
             "was kept (seed {seed}).");
}

}  // namespace

Baseline run_pca(const Json& config, const JobContext& context) {
  const auto fit = [&](const MatrixView& x, Index rank, int threads) {
    Baseline baseline = principal_components(x, rank, threads);
    // LAPACK cannot be interrupted, so a request to stop may have been waiting.
    if (!context.monitor().on_progress({.finished = 1, .restarts = 1, .seconds_left = 0}))
      throw Interrupted();
    return baseline;
  };
  return run_baseline({"pca", [](Shape shape) { return std::min(shape.rows, shape.columns); }, fit}, config,
                      context);
}

Baseline run_vq(const Json& config, const JobContext& context) {
  const auto fit = [&](const MatrixView& x, Index rank, int threads) {
    return k_means(x, {rank, config["restarts"], config["max_iter"], config["seed"], threads},
                   [&](const Progress& progress) {
                     if (!context.monitor().on_progress(progress)) throw Interrupted();
                   });
  };
  return run_baseline({"vq", [](Shape shape) { return shape.columns; }, fit}, config, context);
}

JobKind pca_job() {
  return {.name = "pca",
          .description = "Principal components, such as eigenfaces",
          .settings = kPcaSettings,
          .examples = {"faces/ --rank 12 --out out/eigenfaces"},
          .run = [](const Json& config, const JobContext& context) { run_pca(config, context); },
          .report = {"Principal components", pca_methods, add_no_verdict_headline, add_signed_basis}};
}

JobKind vq_job() {
  return {.name = "vq",
          .description = "Vector quantisation, by k-means",
          .settings = kVqSettings,
          .examples = {"faces/ --rank 12 --out out/prototypes"},
          .run = [](const Json& config, const JobContext& context) { run_vq(config, context); },
          .report = {"Vector quantisation", vq_methods, add_no_verdict_headline}};
}

}  // namespace snmf
