#include <fmt/format.h>

#include "host/cli/commands.hpp"
#include "host/cli/inputs.hpp"
#include "host/cli/progress_line.hpp"
#include "host/cli/saved_model.hpp"
#include "host/config/job_config.hpp"
#include "host/engine/hash.hpp"
#include "host/io/csv.hpp"
#include "host/io/npy.hpp"
#include "host/report/reading.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/report/table_files.hpp"
#include "snmf/transform.hpp"

namespace snmf {
namespace {

std::string samples_csv(const Encoding& encoding, const std::vector<std::string>& labels) {
  std::string text = "sample,label,relative_error\n";
  for (std::size_t j = 0; j < encoding.errors.size(); ++j)
    text +=
        fmt::format("{},{},{}\n", j, labels.empty() ? "" : csv_text(shown(labels[j])), encoding.errors[j]);
  return text;
}

}  // namespace

void run_transform(const Json& config, const Destination& destination) {
  const std::filesystem::path model_folder = config["model"].get<std::string>();
  if (std::error_code absent; std::filesystem::equivalent(model_folder, destination.out, absent)) {
    refuse_file(model_folder, "is the model, and the result would replace it; use another --out");
  }
  const SavedModel model(model_folder, resources_of(config));
  const auto [dataset, description] = model.samples(config);
  if (destination.dry_run)
    return fmt::print("{}job: encode at rank {}; nothing was run\n", description, model.w().columns());

  OutputFolder::Claim claim =
      claim_for(config, dataset.hash,
                with_common_names({"H.npy", "H.csv", "samples.csv", "basis.png", "reconstructions.png"}),
                destination.overwrite);
  claim.job["model_hash"] = hash_of_matrix(model.w().view());
  OutputFolder folder(destination.out, claim);
  fmt::print(stderr, "{}", description);
  if (!model.config()["sparseness_h"].is_null())
    fmt::print(stderr, "note: sparseness_h spans samples, so it does not apply to new ones\n");
  const Stopwatch watch;
  const Encoding encoding = [&, x = dataset.matrix.data()] {
    ProgressLine line;
    const auto on_progress = [&](const Progress& progress) {
      line.show([&] {
        return fmt::format("{}/{} samples, {}", progress.finished, progress.restarts,
                           describe_time_left(progress.seconds_left));
      });
      return true;
    };
    return transform(x, model.w().view(),
                     {model.config()["loss"] == "kl" ? Loss::kKl : Loss::kFrobenius, resources_of(config)},
                     {on_progress, {}});
  }();

  const Matrix& h = encoding.h;
  Files files = job_files(config, {{"relative_error", encoding.relative_error},
                                   {"objective", model.config()["loss"]},
                                   {"rows", model.w().rows()},
                                   {"columns", h.columns()},
                                   {"missing", dataset.missing},
                                   {"rank", h.rows()},
                                   {"normalize", model.config().value("normalize", "none")},
                                   {"solve_seconds", watch.seconds()},
                                   {"data_hash", dataset.hash},
                                   {"reading", reading_summary(dataset.format, dataset.reading)},
                                   {"model_hash", claim.job["model_hash"]}});
  files.merge(pictures_of({model.w(), h, nullptr}, dataset));
  files["H.npy"] = npy_content(h.shape(), rows_of(h));
  files["H.csv"] = codes_csv(h, dataset.labels.columns);
  files["samples.csv"] = samples_csv(encoding, dataset.labels.columns);
  publish(folder, files);
  fmt::print("encoded {} samples, with a relative error of {:.6g}\nresults in {}\n", h.columns(),
             encoding.relative_error, destination.out.string());
}

}  // namespace snmf
