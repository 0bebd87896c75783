// Lee and Seung's comparison: NMF, VQ and PCA of the same images, each into a folder of its own.
#include <fmt/format.h>

#include "host/core/memory.hpp"
#include "host/core/sparseness.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/schema.hpp"
#include "host/report/pictures.hpp"
#include "host/report/reading.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/results/verdict_files.hpp"
#include "snmf/errors.hpp"
#include "snmf/project.hpp"

namespace snmf {
namespace {

constexpr const char* kCompareSettings = R"json({
  "input": {}, "transpose": {}, "image_shape": {}, "normalize": {}, "rank": {"like": "rank_value"},
  "sample": {"description": "The image to rebuild, counted from 0", "type": "integer", "minimum": 0,
      "maximum": 2147483647, "default": 0},
  "loss": {"default": "kl"}, "sparseness_w": {}, "sparseness_h": {}, "solver": {}, "momentum": {},
  "refine": {}, "restarts": {}, "seed": {}, "max_iter": {}, "tol": {}, "device": {}, "threads": {},
  "memory_limit": {}, "reading": {}
})json";

/// The config of one of the three jobs, with the settings that it shares. `restarts` and `max_iter` go only
/// to NMF.
Json part_of(const Json& config, const std::string& job) {
  const Json& rules = rules_of(job);
  Json part;
  for (const auto& [key, value] : config.items()) {
    if (rules.contains(key) && (job == "factorize" || (key != "restarts" && key != "max_iter")))
      part[key] = value;
  }
  part["job"] = job;
  return settle_config(part);
}

/// Skips vectors whose sparseness is undefined.
double mean_sparseness(const Matrix& vectors) {
  double sum = 0;
  double count = 0;
  for (Index k = 0; k < vectors.columns(); ++k) {
    if (const double value = sparseness(column_of(vectors, k)); std::isfinite(value)) sum += value, ++count;
  }
  return sum / count;
}

std::string table_line(const std::string& name, const Model& model, double error, const MatrixView& x,
                       Index sample) {
  const Matrix original(x.block(0, sample, {x.rows(), 1}));
  Matrix residual = original;
  for (Index i = 0; i < x.rows(); ++i) residual(i, 0) -= model.at(i, sample);
  const ScaledNorm missed = scaled_norm(residual.values());
  const ScaledNorm whole = scaled_norm(original.values());
  return fmt::format("{},{},{},{},{}\n", name, error,
                     std::ldexp(missed.mantissa / whole.mantissa, missed.exponent - whole.exponent),
                     mean_sparseness(model.w), mean_sparseness(model.h.transposed()));
}

void run_compare(const Json& config, const JobContext& context) {
  const InputSettings input = input_settings(config);
  const Index rank = config["rank"];
  const DatasetSource source(input, context, {.dense = true, .memory = true});
  const Shape shape = source.size().shape;
  const Index sample = config["sample"];
  if (sample >= shape.columns)
    throw InputError(fmt::format("sample is {}; use a value from 0 to {}", sample, shape.columns - 1));
  if (rank > std::min(shape.rows, shape.columns)) {
    throw InputError(
        fmt::format("rank is {}; use a value from 1 to {}", rank, std::min(shape.rows, shape.columns)));
  }
  host_budget(input.resources)
      .require(2 * shape.cells() * static_cast<double>(source.size().entry_bytes) +
                   std::max(k_means_bytes(shape, rank), pca_bytes({shape}, rank)),
               "the comparison");
  const Dataset dataset = source.load();
  if (!dataset.images || dataset.images_are_rows) {
    throw InputError(
        "a comparison needs an image in each column; give image_shape for a matrix, and transpose if the "
        "images are its rows");
  }
  if (context.dry_run)
    return static_cast<void>(run_factorize(part_of(config, "factorize"), context.inside("nmf")));

  OutputFolder::Claim claim =
      claim_for(config, dataset.hash, with_common_names({"comparison.svg", "methods.csv"}), context);
  Json in_force = config;
  keep_settings_begun_with(context, in_force, claim);
  OutputFolder folder(context.out, claim);
  const Result nmf = run_factorize(part_of(config, "factorize"), context.inside("nmf"));
  const Baseline vq = run_vq(part_of(config, "vq"), context.inside("vq"));
  const Baseline pca = run_pca(part_of(config, "pca"), context.inside("pca"));
  const std::vector<std::pair<std::string, Model>> models{
      {"NMF", {nmf.w, nmf.h, nullptr}}, {"VQ", {vq.w, vq.h, nullptr}}, {"PCA", {pca.w, pca.h, &pca.mean}}};
  const std::array errors{nmf.best.relative_error, vq.best.relative_error, pca.best.relative_error};
  std::string table = "method,relative_error,sample_error,sparseness_w,sparseness_h\n";
  for (std::size_t i = 0; i < models.size(); ++i)
    table += table_line(models[i].first, models[i].second, errors.at(i), dataset.matrix.view(), sample);

  Json summary{{"rows", shape.rows},
               {"columns", shape.columns},
               {"rank", rank},
               {"normalize", config["normalize"]},
               {"relative_errors", {{"nmf", errors[0]}, {"vq", errors[1]}, {"pca", errors[2]}}},
               {"data_hash", dataset.hash},
               {"reading", reading_summary(dataset.format, dataset.reading)}};
  if (nmf.verdict) {
    const Json verdict = verdict_summary(*nmf.verdict);
    summary.update({{"verdict", verdict["verdict"]},
                    {"verdict_scope", verdict["verdict_scope"]},
                    {"reason", "for NMF: " + nmf.verdict->reason}});
  }
  Files files = job_files(in_force, summary);
  files["methods.csv"] = table;
  files["comparison.svg"] = comparison_svg(models, dataset, sample);
  publish(folder, files);
  context.print("the comparison is in {}\n", (context.out / "report.html").string());
}

std::string compare_methods(const ResultFacts& facts) {
  return preparation_methods(facts) +
         facts.fill(
             "As in Lee and Seung 1999, the {rows} × {columns} matrix was approximated at rank {rank} by "
             "non-negative matrix factorization, vector quantisation and principal components, with snmf "
             "{version}. The report in each method's folder has its details.");
}

void add_comparison(Report& report) {
  report.add_figure("comparison.svg", "Comparison",
                    "Each basis, and one sample rebuilt from its encoding in that basis.");
}

void add_methods_table(Report& report) {
  report.add_table("methods.csv",
                   {"method", "relative_error", "sample_error", "sparseness_w", "sparseness_h"}, 3);
}

}  // namespace

JobKind compare_job() {
  return {.name = "compare",
          .description = "NMF, VQ and PCA of the same images, side by side",
          .settings = kCompareSettings,
          .examples = {"faces/ --rank 12 --normalize lee_seung --out out/compare"},
          .run = run_compare,
          .may_change = {"sample"},
          .report = {.title = "NMF, VQ and PCA",
                     .methods = compare_methods,
                     .add_figures = add_comparison,
                     .add_tables = add_methods_table}};
}

}  // namespace snmf
