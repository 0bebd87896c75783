#include <fmt/format.h>

#include "host/core/scan.hpp"
#include "host/core/spelling.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/io/csv.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/saved_model.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/report/component_figure.hpp"
#include "host/report/reading.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/report/table_files.hpp"
#include "host/results/verdict_files.hpp"
#include "host/solve/model_terms.hpp"
#include "snmf/transform.hpp"

namespace snmf {
namespace {

constexpr const char* kTransformSettings = R"json({
  "model": {"description": "The result folder of a factorize or topics job, or a table or array that holds W", "type": "string",
      "format": "path"},
  "input": {"description": "The new samples, laid out as that job's input was", "type": "string",
      "format": "path"},
  "loss": {"description": "What each code minimises; auto is the model's, or frobenius for a table",
      "type": "string", "enum": ["auto", "frobenius", "kl", "is", "beta", "huber"], "default": "auto"},
  "beta": {}, "huber_delta": {},
  "l1_h": {"description": "Adds this times the sum of the code to the loss; the model's when absent",
      "type": ["number", "null"], "minimum": 0, "default": null},
  "l2_h": {"description": "The same for half the sum of its squares", "type": ["number", "null"], "minimum": 0, "default": null},
  "outlier_cut": {"description": "Leave out the entries that lie further than this from their fit, such as those of an occlusion",
      "type": ["number", "null"], "minimum": 0, "default": null},
  "threads": {}, "memory_limit": {},
  "reading": {"except": ["resize", "color", "image_order"]}
})json";

std::string samples_csv(const Encoding& encoding, const std::vector<std::string>& labels) {
  std::string text = "sample,label,relative_error\n";
  for (std::size_t j = 0; j < encoding.errors.size(); ++j)
    text +=
        fmt::format("{},{},{}\n", j, labels.empty() ? "" : csv_text(shown(labels[j])), encoding.errors[j]);
  return text;
}

void run_transform(const Json& config, const JobContext& context) {
  const std::filesystem::path model_folder = path_in(config, "model");
  if (std::error_code absent; std::filesystem::equivalent(model_folder, context.out, absent)) {
    refuse_file(model_folder, "is the model, and the result would replace it; use another " + setting("out"));
  }
  const SavedModel model(model_folder, resources_of(config), context);
  const Json objective = model.objective(config);
  const auto [dataset, description] = model.samples(config, context);
  if (context.dry_run)
    return context.print("{}job: encode at rank {}; nothing was run\n", description, model.w().columns());

  TransformOptions options = transform_options(objective);
  check_loss(options.loss, options.beta, options.huber_delta);
  const double parameter =
      loss_parameter(dataset.matrix.data(), options.loss, options.beta, options.huber_delta);
  if (options.loss == Loss::kHuber) options.huber_delta = parameter;

  OutputFolder::Claim claim =
      claim_for(config, dataset.hash,
                with_common_names({"H.npy", "H.csv", "samples.csv", "components.csv", "components.svg",
                                   "basis.png", "reconstructions.png"}),
                context);
  claim.job["model_hash"] = hash_of_matrix(model.w().view());
  OutputFolder folder(context.out, claim);
  context.say("{}", description);
  if (!model.config()["sparseness_h"].is_null())
    context.say("note: sparseness_h spans samples, so it does not apply to new ones\n");
  const Stopwatch watch;
  const auto on_progress = [&](const Progress& progress) {
    return context.goes_on(progress, [&] {
      return fmt::format("{}/{} samples, {}", progress.finished, progress.restarts,
                         describe_time_left(progress.seconds_left));
    });
  };
  const Encoding encoding = transform(dataset.matrix.data(), model.w().view(), options, {on_progress, {}});

  const Matrix& h = encoding.h;
  Json summary{{"relative_error", encoding.relative_error},
               {"objective", objective["loss"]},
               {"rows", model.w().rows()},
               {"columns", h.columns()},
               {"missing", dataset.missing},
               {"rank", h.rows()},
               {"normalize", model.config().value("normalize", "none")},
               {"solve_seconds", watch.seconds()},
               {"data_hash", dataset.hash},
               {"reading", reading_summary(dataset.format, dataset.reading)},
               {"model_hash", claim.job["model_hash"]}};
  for (const char* key : {"beta", "l1_h", "l2_h"}) {
    if (objective[key].is_number() && (objective[key] != 0 || key == std::string("beta")))
      summary[key] = objective[key];
  }
  if (options.huber_delta) summary["huber_delta"] = *options.huber_delta;
  if (options.outlier_cut) summary["outliers"] = encoding.outliers;
  Files files = job_files(config, summary);
  files.merge(pictures_of({model.w(), h, nullptr}, dataset));
  files["H.npy"] = npy_content(h.shape(), rows_of(h));
  files["H.csv"] =
      labelled_csv(h.shape(), rows_of(h), model.names(), "component", dataset.labels.columns, "sample");
  files["components.csv"] = shares_csv(model.w(), h);
  files["components.svg"] = components_svg(model.w(), h, dataset, model.names());
  files["samples.csv"] = samples_csv(encoding, dataset.labels.columns);
  publish(folder, files);
  if (options.outlier_cut) context.print("left out {} entries as outliers\n", encoding.outliers);
  context.print("encoded {} samples, with a relative error of {:.6g}\n{}", h.columns(),
                encoding.relative_error, where_to_look(context));
}

std::string transform_methods(const ResultFacts& facts) {
  return preparation_methods(facts) +
         facts.fill(
             "The {columns} samples were encoded one by one against a fixed basis of rank {rank} with snmf "
             "{version}, each by the non-negative code with the least {objective} loss. ") +
         model_methods(facts) +
         (facts.has("outlier_cut") ? facts.fill("The {outliers} entries that lay further than {outlier_cut} "
                                                "from their fit were left out.")
                                   : "");
}

}  // namespace

JobKind transform_job() {
  return {.name = "transform",
          .description = "Encode new samples against the W of a result folder or a table",
          .settings = kTransformSettings,
          .examples = {"out/genes new.csv --out out/new"},
          .run = run_transform,
          .report = {.title = "Encoding",
                     .methods = transform_methods,
                     .add_headline = add_no_verdict_headline,
                     .add_opening = open_with_fit}};
}

}  // namespace snmf
