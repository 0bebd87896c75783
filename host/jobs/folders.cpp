#include "host/jobs/folders.hpp"

#include "host/core/spelling.hpp"
#include "host/core/trace.hpp"
#include "host/jobs/jobs.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/schema.hpp"

namespace snmf {
namespace {

void add_report(OutputFolder& folder) {
  // config.json has a line for each value of a study's grid, so it can be large.
  constexpr std::uintmax_t kMostConfigBytes = std::uintmax_t{16} << 20;
  const Json config = read_json_object(folder.path() / "config.json", kMostConfigBytes);
  const JobKind& kind = kind_of(config);
  folder.add(Report(folder, config, path_keys(kind.name), kind.report).files());
}

}  // namespace

OutputFolder::Claim claim_for(const Json& config, const std::string& data_hash,
                              std::vector<std::string> names, const JobContext& context) {
  OutputFolder::Claim claim{config, std::move(names), {}, context.overwrite, context.on_message};
  const JobKind& kind = kind_of(config);
  for (const std::string& key : path_keys(kind.name)) {
    if (config[key].is_string()) claim.inputs.emplace_back(config[key].get<std::string>());
    claim.job.erase(key);
  }
  for (const char* key : {"restarts", "threads", "memory_limit"}) claim.job.erase(key);
  for (const char* key : kind.may_change) claim.job.erase(key);
  // Verdicts are recomputed from the stored restarts, so these may change. A rival_loss above the default
  // needs more restarts stored, so that is a different job.
  for (const char* key : {"rival_t", "rival_cosine"}) claim.job.erase(key);
  if (config.value("rival_loss", 0.0) <= RivalThresholds().loss) claim.job.erase("rival_loss");
  // Folders that were begun before these settings existed have none of them.
  const Json& rules = rules_of(kind.name);
  for (const char* key : {"instance", "timed", "beta", "huber_delta", "l1_w", "l1_h", "l2_w", "l2_h",
                          "unit_norm", "fixed_w", "outlier_cut"}) {
    if (config.contains(key) && rules.contains(key) && config[key] == rules[key]["default"])
      claim.job.erase(key);
  }
  if (config.value("loss", Json()) == "auto") claim.job.erase("loss");
  // The data's hash already reflects the reading settings.
  for (const char* key : kReadingKeys) claim.job.erase(key);
  // image_shape affects the fit only through normalization.
  if (config.value("normalize", "none") == "none") claim.job.erase("image_shape");
  // Nor does it matter which card is named.
  if (resources_of(config).gpu) claim.job["device"] = name_of(Device::kCuda);
  claim.job["data_hash"] = data_hash;
  return claim;
}

std::optional<Json> claim_with_earlier_limits(const JobContext& context, OutputFolder::Claim& claim) {
  const Json there = OutputFolder::job_in(context.out);
  const auto limits_of = [](const Json& job) {
    return Json{{"max_iter", job.value("max_iter", Json())}, {"tol", job.value("tol", Json())}};
  };
  const Json before = limits_of(there);
  Json now = limits_of(claim.job);
  if (!context.overwrite && before["max_iter"].is_number() && before["tol"].is_number()) {
    // One at a time, so that a refusal names the limit that is narrower.
    if (now["max_iter"] >= before["max_iter"]) claim.job["max_iter"] = before["max_iter"];
    if (now["tol"] <= before["tol"]) claim.job["tol"] = before["tol"];
  }
  if (limits_of(claim.job) != before) return std::nullopt;
  if (there.contains(kBegunWith)) claim.job[kBegunWith] = there[kBegunWith];
  if (now == before) return std::nullopt;
  now[kBegunWith] = there.value(kBegunWith, before);
  return now;
}

void keep_settings_begun_with(const JobContext& context, Json& config, OutputFolder::Claim& claim) {
  Json as_begun = claim.job;
  as_begun.erase("refine");
  as_begun.erase("shrinkage");
  if (optional_number(config.value("shrinkage", Json())).value_or(0) > 0 ||
      OutputFolder::job_in(context.out) != as_begun)
    return;
  claim.job = std::move(as_begun);
  config["refine"] = "off";
  if (config.contains("shrinkage")) config["shrinkage"] = 0;
  context.say(
      "note: snmf 0.1.0 began {}, so it goes on without refinement or shrinkage; use another {} for those\n",
      context.out.string(), setting("out"));
}

void publish(OutputFolder& folder, const Files& files) {
  const Phase phase("publish");
  folder.write(files);
  add_report(folder);
}

std::string where_to_look(const JobContext& context) {
  return fmt::format("results in {}; open report.html there\n", context.out.string());
}

void redraw_report(const std::filesystem::path& path) {
  read_summary(path);
  OutputFolder folder(path, {OutputFolder::job_in(path), report_names(), {}, false});
  try {
    add_report(folder);
  } catch (const Json::exception& error) {
    refuse_file(path, fmt::format("has a summary or a config that snmf did not write ({})", error.what()));
  } catch (const std::out_of_range&) {
    refuse_file(path, "has a table without the columns that snmf wrote");
  }
}

}  // namespace snmf
