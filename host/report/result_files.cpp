#include "host/report/result_files.hpp"

#include <fmt/compile.h>

#include "host/core/names.hpp"
#include "host/core/scan.hpp"
#include "host/io/arrays/npy.hpp"
#include "host/report/band_figures.hpp"
#include "host/report/component_figure.hpp"
#include "host/report/methods.hpp"
#include "host/report/pictures.hpp"
#include "host/report/reading.hpp"
#include "host/report/report.hpp"
#include "host/report/table_files.hpp"
#include "host/report/witness_figure.hpp"
#include "host/results/verdict_files.hpp"
#include "snmf/version.hpp"

namespace snmf {
namespace {

constexpr const char* kRestartColumns = "restart,relative_error,iterations,status,dead_components,loss\n";

std::string restart_line(const RestartRecord& record, double unit_loss) {
  return fmt::format(FMT_COMPILE("{},{},{},{},{},{}\n"), record.restart, record.relative_error,
                     record.iterations, name_of(record.status), record.dead_components,
                     unit_loss * record.misfit * record.misfit);
}

std::string convergence_csv(const std::vector<TracePoint>& trace, double unit_loss, bool has_error) {
  std::string text = has_error ? "iteration,loss,relative_error,seconds\n" : "iteration,loss,seconds\n";
  for (const TracePoint& point : trace) {
    text += fmt::format("{},{}{},{}\n", point.iteration, unit_loss * point.misfit * point.misfit,
                        has_error ? fmt::format(",{}", point.misfit) : "",
                        std::isnan(point.seconds) ? "" : fmt::format("{:.6f}", point.seconds));
  }
  return text;
}

Json common_summary(const RestartRecord& best, double loss, const Json& config, const Dataset& dataset) {
  Json fields{{"relative_error", best.relative_error},
              {"loss", loss},
              {"misfit", best.misfit},
              {"iterations", best.iterations},
              {"status", name_of(best.status)},
              {"dead_components", best.dead_components},
              {"best_restart", best.restart},
              {"restarts", config.value("restarts", 1)},
              {"seed", config.value("seed", Json(0))},
              {"rows", dataset.matrix.shape().rows},
              {"columns", dataset.matrix.shape().columns},
              {"missing", dataset.missing},
              {"rank", config["rank"]},
              {"normalize", config.value("normalize", "none")},
              {"data_hash", dataset.hash}};
  if (const SparseMatrix* const sparse = dataset.matrix.data().sparse())
    fields["nonzeros"] = sparse->nonzeros();
  if (dataset.white > 0) fields["white"] = dataset.white;
  if (dataset.is_table) fields["features_are_labelled"] = !dataset.labels.rows.empty();
  if (dataset.images) fields.update(image_summary(*dataset.images));
  if (dataset.images_are_rows) fields["images_are_rows"] = true;
  fields["reading"] = reading_summary(dataset.format, dataset.reading);
  return fields;
}

Files factor_files(const Model& model, const Dataset& dataset) {
  Files files;
  files["W.npy"] = npy_content(model.w.shape(), rows_of(model.w));
  files["H.npy"] = npy_content(model.h.shape(), rows_of(model.h));
  if (dataset.is_table) files.merge(factor_tables(model, dataset));
  const std::vector<std::string>& image_names =
      dataset.images_are_rows ? dataset.labels.rows : dataset.labels.columns;
  if (dataset.images && !image_names.empty()) {
    files["images.json"] =
        json_file_text({{"height", dataset.images->shape.rows},
                        {"width", dataset.images->shape.columns},
                        {"channels", dataset.images->channels},
                        {"pixel_order", dataset.images->is_row_major ? "row by row" : "column by column"},
                        {"files", image_names}});
  }
  return files;
}

Files verdict_figures(const Matrix& w, const Matrix& h, const Verdict& verdict, const Json& config,
                      const Dataset& dataset) {
  Files files = band_figures(w, h, verdict, held_sides(config), dataset);
  if (verdict.witness) files["witness.svg"] = witness_svg(w, h, verdict, dataset);
  return files;
}

}  // namespace

Files job_files(const Json& config, const Json& summary) {
  Json whole{{"format_version", kFormatVersion}, {"version", kVersion}};
  whole.update(summary);
  return {{"summary.json", json_file_text(whole)}, {"config.json", json_file_text(config)}};
}

std::vector<std::string> result_names(const Json& config, const Dataset& dataset) {
  std::vector<std::string> names = with_common_names(verdict_names());
  names.insert(names.end(), {"W.npy", "H.npy", "mean.npy", "restarts.csv", "convergence.csv", "variance.csv",
                             "components.svg", kStoreName});
  if (dataset.images)
    names.insert(names.end(), {"basis.png", "mean.png", "reconstructions.png", "images.json"});
  if (dataset.is_table) names.insert(names.end(), {"W.csv", "H.csv"});
  if (config.value("save_filled", false)) names.insert(names.end(), {"filled.npy", "filled.csv"});
  return names;
}

Files result_files(const Result& result, const Json& config, const Dataset& dataset, RecordSource records,
                   const Json& more, bool with_pictures) {
  Json summary = common_summary(result.best, result.loss, config, dataset);
  summary.update({{"device", name_of(result.plan.device)},
                  {"device_description", result.plan.device_description},
                  {"path", name_of(result.plan.path)},
                  {"threads", result.plan.threads},
                  {"wave_size", result.plan.wave_size},
                  {"solve_seconds", result.solve_seconds},
                  {"analysis_seconds", result.analysis_seconds}});
  // Fewer than were asked for, if the job was stopped.
  summary["restarts"] = result.finished;
  if (!result.plan.reason.empty()) summary["device_reason"] = result.plan.reason;
  if (result.plan.is_turned) summary["turned"] = true;
  if (result.plan.gpus > 0) summary["gpus"] = result.plan.gpus;
  if (dataset.missing > 0) summary["shrinkage"] = result.shrinkage;
  if (result.penalty > 0) summary["penalty"] = result.penalty;
  if (result.huber_delta) summary["huber_delta"] = *result.huber_delta;
  summary.update(more);
  summary.update(result.verdict ? verdict_summary(*result.verdict) : sparseness_summary({}));
  Files files = job_files(config, summary);
  const Model model{result.w, result.h, nullptr};
  files.merge(factor_files(model, dataset));
  if (with_pictures) files.merge(pictures_of(model, dataset));
  if (config.value("save_filled", false)) files.merge(filled_files(model, dataset, config["transpose"]));
  if (with_pictures && config["job"] == "factorize")
    files["components.svg"] =
        components_svg(result.w, result.h, dataset, more.value("fixed_names", std::vector<std::string>{}));
  files.merge(result.verdict ? verdict_files(*result.verdict)
                             : Files{{"components.csv", shares_csv(result.w, result.h)}});
  if (with_pictures && result.verdict)
    files.merge(verdict_figures(result.w, result.h, *result.verdict, config, dataset));
  files["convergence.csv"] = convergence_csv(result.trace, result.unit_loss, minimises_the_error(config));
  files["restarts.csv"] =
      Content([records = std::move(records), unit_loss = result.unit_loss](const Content::Sink& sink) {
        sink(kRestartColumns);
        records([&](const RestartRecord& record) { sink(restart_line(record, unit_loss)); });
      });
  return files;
}

Files certificate_files(const Verdict& verdict, const Json& config, const Matrix& w, const Matrix& h,
                        bool with_pictures) {
  Json summary = verdict_summary(verdict);
  summary.update({{"fixed", config["fixed"]},
                  {"seed", config["seed"]},
                  {"rows", w.rows()},
                  {"columns", h.columns()},
                  {"rank", w.columns()},
                  {"w_hash", hash_of_matrix(w.view())},
                  {"h_hash", hash_of_matrix(h.view())}});
  Files files = job_files(config, summary);
  files.merge(verdict_files(verdict));
  files.merge(factor_files({w, h, nullptr}, {}));
  if (with_pictures) files.merge(verdict_figures(w, h, verdict, config, {}));
  return files;
}

Files baseline_files(const Baseline& baseline, const Json& config, const Dataset& dataset, double seconds) {
  Json summary = common_summary(baseline.best, baseline.loss, config, dataset);
  summary.update({{"device", name_of(Device::kCpu)}, {"solve_seconds", seconds}});
  Files files = job_files(config, summary);
  const bool is_pca = baseline.mean.rows() > 0;
  const Model model{baseline.w, baseline.h, is_pca ? &baseline.mean : nullptr};
  files.merge(factor_files(model, dataset));
  files.merge(pictures_of(model, dataset));
  std::string restarts = kRestartColumns;
  for (const RestartRecord& record : baseline.restarts) restarts += restart_line(record, baseline.unit_loss);
  files["restarts.csv"] = restarts;
  if (!is_pca) {
    files["convergence.csv"] = convergence_csv(baseline.trace, baseline.unit_loss, true);
    return files;
  }
  files["mean.npy"] = npy_bytes(baseline.mean);
  std::string variance = "component,share\n";
  for (std::size_t k = 0; k < baseline.variance_shares.size(); ++k)
    variance += fmt::format("{},{}\n", k, baseline.variance_shares[k]);
  files["variance.csv"] = variance;
  return files;
}

}  // namespace snmf
