// `pca` and `vq`.
#include <fmt/format.h>

#include "host/core/blas.hpp"
#include "host/core/memory.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/solve/backends.hpp"
#include "snmf/errors.hpp"

namespace snmf {

Baseline run_baseline(const Json& config, const JobContext& context) {
  const bool is_pca = config["job"] == "pca";
  const Resources resources = resources_of(config);
  const Index rank = config["rank"];
  const DatasetSource source(config, context, {.dense = true, .memory = true, .allowed = {.negative = true}});
  const Shape shape = source.size().shape;
  check_shape(shape);
  const Index most_rank = is_pca ? std::min(shape.rows, shape.columns) : shape.columns;
  if (rank > most_rank) {
    throw InputError(fmt::format("rank is {}, but {} of a {} x {} matrix takes at most {}", rank,
                                 is_pca ? "pca" : "vq", shape.rows, shape.columns, most_rank));
  }
  reserve_blas_buffers(thread_count(resources), thread_count(resources));
  host_budget(resources).require(
      shape.cells() * static_cast<double>(source.size().entry_bytes) + baseline_bytes(shape, rank),
      fmt::format("a dense {} x {} matrix", shape.rows, shape.columns));
  const Dataset dataset = source.load();
  if (context.dry_run) {
    context.print("{}job: rank {}; nothing was run\n", source.describe(dataset), rank);
    return {};
  }

  OutputFolder folder(context.out, claim_for(config, dataset.hash, result_names(config, dataset), context));
  context.say("{}", source.describe(dataset));
  const Stopwatch watch;
  Baseline baseline = [&] {
    if (is_pca) return principal_components(dataset.matrix.view(), rank, thread_count(resources));
    return k_means(dataset.matrix.view(),
                   {rank, config["restarts"], config["max_iter"], config["seed"], thread_count(resources)},
                   [&](const Progress& progress) {
                     if (!context.monitor().on_progress(progress)) throw Interrupted();
                   });
  }();
  const double seconds = watch.seconds();
  // LAPACK cannot be interrupted, so a request to stop may have been waiting.
  if (is_pca && !context.monitor().on_progress({.finished = 1, .restarts = 1, .seconds_left = 0}))
    throw Interrupted();
  publish(folder, baseline_files(baseline, config, dataset, seconds));
  context.print("relative error {:.6g} in {:.3g} s\nresults in {}; open report.html there\n",
                baseline.best.relative_error, seconds, context.out.string());
  return baseline;
}

}  // namespace snmf
