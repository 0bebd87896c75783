#include "host/io/folder.hpp"
#include "host/io/labels.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/inputs.hpp"
#include "host/jobs/settings/job_config.hpp"

namespace snmf {
namespace {

/// A start's rows as the data has them.
Matrix in_order_of(const std::vector<std::string>& wanted, const Matrix& start,
                   const std::vector<std::string>& labels, const char* what, std::string& notes) {
  const LabelMatch match = match_start_labels(wanted, labels, what);
  if (!match.note.empty()) notes += "note: " + match.note + "\n";
  return match.places.empty() ? start : Matrix(rows_at(start.view(), match.places).view());
}

}  // namespace

Result run_factorize(const Json& given, const JobContext& context) {
  Json config = given;
  // Leaving the flag out must not delete what it gave before, nor leave it behind the factors.
  if (!context.overwrite && files_written_in(context.out).contains("filled.npy"))
    config["save_filled"] = true;
  Options options = factorize_options(config);
  const DatasetSource source(config, context, {.dense = config["save_filled"], .allowed = {.missing = true}});
  std::string notes;
  if (options.init == Init::kGiven) {
    const Labels labels = source.labels();
    const Factor w = load_factor(config["init_w"].get<std::string>(), open_factor(config, "init_w", context),
                                 options.resources);
    const Factor h = load_factor(config["init_h"].get<std::string>(), open_factor(config, "init_h", context),
                                 options.resources);
    options.init_w = in_order_of(labels.rows, w.values, w.labels.rows, "features", notes);
    options.init_h =
        in_order_of(labels.columns, h.values.transposed(), h.labels.columns, "samples", notes).transposed();
  }
  DataSize size = source.size();
  plan_factorization(size, options);
  FitJob job{config, std::move(options), {}, source.load(), ""};
  size.missing = job.dataset.missing;
  job.plan = plan_factorization(size, job.options);
  job.description = source.describe(job.dataset) + notes;
  return run_fit(job, context);
}

}  // namespace snmf
