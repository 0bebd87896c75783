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
  bool needs_dense;
  double (*bytes)(const DataSize& size, Index rank);
  std::function<Baseline(const Dataset& x, Index rank, const Resources& resources)> fit;
};

Baseline run_baseline(const BaselineMethod& method, const Json& config, const JobContext& context) {
  const InputSettings input = input_settings(config);
  const Resources& resources = input.resources;
  const Index rank = config["rank"];
  const DatasetSource source(input, context,
                             {.dense = method.needs_dense, .memory = true, .allowed = {.negative = true}});
  const Shape shape = source.size().shape;
  check_shape(shape);
  const Index most_rank = method.most_rank(shape);
  if (rank > most_rank) {
    throw InputError(fmt::format("rank is {}, but {} of a {} x {} matrix takes at most {}", rank, method.name,
                                 shape.rows, shape.columns, most_rank));
  }
  reserve_blas_buffers(thread_count(resources), thread_count(resources));
  const DataSize size = source.size();
  // A sparse matrix may be held twice, while it is read or turned.
  const double input_bytes = size.nonzeros > 0
                                 ? 2.0 * sizeof(SparseMatrix::Entry) * static_cast<double>(size.nonzeros)
                                 : shape.cells() * static_cast<double>(size.entry_bytes);
  host_budget(resources).require(
      input_bytes + method.bytes(size, rank),
      fmt::format("a {} {} x {} matrix", size.nonzeros > 0 ? "sparse" : "dense", shape.rows, shape.columns));
  const Dataset dataset = source.load();
  if (context.dry_run) {
    context.print("{}job: rank {}; nothing was run\n", source.describe(dataset), rank);
    return {};
  }

  OutputFolder folder(context.out, claim_for(config, dataset.hash, result_names(config, dataset), context));
  context.say("{}", source.describe(dataset));
  const Stopwatch watch;
  Baseline baseline = method.fit(dataset, rank, resources);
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
             "snmf {version}, as the singular vectors about the mean sample.");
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
  const auto fit = [&](const Dataset& x, Index rank, const Resources& resources) {
    const auto report = [&](const Progress& progress) {
      if (!context.monitor().on_progress(progress)) throw Interrupted();
    };
    Baseline baseline = principal_components(
        x.matrix.data(), rank, resources, [&] { report({.restarts = 1, .seconds_left = {}}); }, x.scan);
    // LAPACK cannot be interrupted, so a request to stop may have been waiting.
    report({.finished = 1, .restarts = 1, .seconds_left = 0});
    return baseline;
  };
  const auto most_rank = [](Shape shape) { return std::min(shape.rows, shape.columns); };
  return run_baseline({"pca", most_rank, false, pca_bytes, fit}, config, context);
}

Baseline run_vq(const Json& config, const JobContext& context) {
  const auto fit = [&](const Dataset& x, Index rank, const Resources& resources) {
    return k_means(x.matrix.view(),
                   {rank, config["restarts"], config["max_iter"], config["seed"], thread_count(resources)},
                   [&](const Progress& progress) {
                     if (!context.monitor().on_progress(progress)) throw Interrupted();
                   });
  };
  const auto bytes = [](const DataSize& size, Index rank) { return k_means_bytes(size.shape, rank); };
  return run_baseline({"vq", [](Shape shape) { return shape.columns; }, true, bytes, fit}, config, context);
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
