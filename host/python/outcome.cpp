#include "host/python/outcome.hpp"

#include "host/core/hash.hpp"
#include "host/jobs/fit.hpp"
#include "host/jobs/folders.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/unused.hpp"
#include "host/report/report.hpp"
#include "host/report/result_files.hpp"
#include "host/report/table_files.hpp"
#include "snmf/errors.hpp"

namespace snmf::python {
namespace {

std::string bytes_of(const Files::mapped_type& content) {
  std::string bytes;
  content.write_to([&](std::string_view piece) { bytes += piece; });
  return bytes;
}

Outcome outcome_of(const Json& config, Result result, Dataset dataset, const JobContext& context) {
  const Model model{result.w, result.h, nullptr};
  FileBytes from_data;
  if (config["save_filled"]) {
    for (const auto& [name, content] : filled_files(model, dataset, config["transpose"]))
      from_data[name] = bytes_of(content);
  }
  if (dataset.images) from_data["reconstructions.png"] = reconstructions_png(model, dataset, *dataset.images);
  return {config, std::move(result), std::move(dataset), context.warnings(), std::move(from_data)};
}

}  // namespace

FileBytes Outcome::files(const std::string& wanted) const {
  const auto records = [&](const auto& f) { std::ranges::for_each(result.restarts, f); };
  // Pictures are drawn eagerly and are slow, so skip them unless they are wanted.
  const bool draws = wanted.empty() || wanted.ends_with(".png") || wanted.ends_with(".svg");
  const Files all = config["job"] == "certify" && result.verdict
                        ? certificate_files(*result.verdict, config, result.w, result.h, draws)
                        : result_files(result, config, dataset, records, switches_in_force(config), draws);
  FileBytes bytes;
  for (const auto& [name, content] : all) {
    if (wanted.empty() || name == wanted)
      bytes[name] = from_data.contains(name) ? from_data.at(name) : bytes_of(content);
  }
  return bytes;
}

Outcome factorize_in_memory(const Json& config, const JobContext& context, std::optional<Outcome>& so_far) {
  FitJob job = load_fit(config, context);
  try {
    Result result = solve_fit(job, context.monitor(job.options.loss));
    return outcome_of(job.config, std::move(result), std::move(job.dataset), context);
  } catch (const Interrupted& interruption) {
    if (interruption.so_far)
      so_far = outcome_of(job.config, *interruption.so_far, std::move(job.dataset), context);
    throw;
  }
}

Outcome certify_in_memory(Json config, Matrix w, Matrix h, const Monitor& monitor) {
  Result result;
  result.verdict = certify(w.view(), h.view(), certify_options(config), monitor);
  result.w = std::move(w);
  result.h = std::move(h);
  return {std::move(config), std::move(result), {}};
}

void save_files(const std::filesystem::path& folder, const FileBytes& files, bool overwrite) {
  std::vector<std::string> names;
  for (const auto& [name, bytes] : files) {
    if (name.starts_with('.') || name.find('/') != std::string::npos)
      throw InputError(brief(name) + " is no name for a result's file");
    names.push_back(name);
  }
  // The folder already holds this result and its store, which saving would delete.
  if (std::filesystem::is_regular_file(folder / kStoreName) &&
      std::filesystem::is_regular_file(folder / "summary.json") &&
      read_file(folder / "summary.json") == files.at("summary.json"))
    return;
  // A saved result has no store, so it gets a job of its own. A command then replaces it only with
  // --overwrite.
  const Json job{{"job", "saved from Python"}, {"result_hash", hash_of_bytes(files.at("summary.json"))}};
  OutputFolder out(folder, {job, with_common_names(names), {}, overwrite});
  publish(out, Files(files.begin(), files.end()));
}

}  // namespace snmf::python
