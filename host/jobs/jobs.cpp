#include "host/jobs/jobs.hpp"

#include "host/core/checks.hpp"
#include "host/core/hash.hpp"
#include "host/core/input_watch.hpp"
#include "host/core/spelling.hpp"
#include "host/core/trace.hpp"
#include "host/jobs/settings/job_config.hpp"
#include "host/jobs/settings/schema.hpp"
#include "host/jobs/settings/unused.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {
namespace {

void require_one_job(const Json& config, const JobContext& context) {
  Json job = config;
  for (const char* key : {"device", "threads", "memory_limit"}) job.erase(key);
  const std::string hash = hash_of_bytes(json_file_text(job) + context.out.string());
  if (std::ranges::count(context.network->exchange(hash), hash) != context.network->place().ranks)
    throw InputError("the MPI ranks were given different jobs; set SNMF_MPI=0 to let each run its own");
}

}  // namespace

// Each is defined in its job's own file.
// NOLINTBEGIN(readability-redundant-declaration): only when the folder is compiled as one unit
JobKind factorize_job();
JobKind inspect_job();
JobKind rank_job();
JobKind transform_job();
JobKind topics_job();
JobKind pca_job();
JobKind vq_job();
JobKind compare_job();
JobKind project_job();
JobKind certify_job();
JobKind study_job();
JobKind simulation_job();
JobKind race_job();
// NOLINTEND(readability-redundant-declaration)

std::span<const JobKind> job_kinds() {
  static const std::vector kinds{
      factorize_job(), inspect_job(), rank_job(),    transform_job(), topics_job(),     pca_job(), vq_job(),
      compare_job(),   project_job(), certify_job(), study_job(),     simulation_job(), race_job()};
  return kinds;
}

const JobKind& kind_of(const Json& config) {
  static const Json names = [] {
    Json all = Json::array();
    for (const JobKind& kind : job_kinds()) all.push_back(kind.name);
    return all;
  }();
  const Json name = config.value("job", names.front());
  check_choice("job", name, names);
  return job_kinds()[std::ranges::find(names, name) - names.begin()];
}

JobResult run_settled(const Json& config, JobContext context) {
  const JobKind& kind = kind_of(config);
  if (kind.writes != JobKind::kNothing && context.out.empty() && !context.dry_run)
    throw InputError(setting("out") + " is missing (where to write the result)");
  if (kind.writes == JobKind::kNothing && !context.out.empty())
    throw InputError(
        fmt::format("{} has no use for {}, which only prints; leave it out", setting("out"), kind.name));
  Network* const network = context.network;
  const bool is_shared = network != nullptr && kind.is_shared_by_ranks;
  const bool is_first = network == nullptr || network->place().rank == 0;
  if (network != nullptr) require_one_job(config, context);
  if (network != nullptr && !is_shared) {
    network->close();
    if (!is_first) return {};
    context.network = nullptr;
    context.say(
        "note: only a study or a factorization is shared between ranks, so rank 0 runs this job alone\n");
  }
  context.warn_of(notes_on_unused(config));
  try {
    const Phase phase(kind.name);
    InputWatch::during([&] { return kind.run(config, context), true; });
  } catch (const BadCheckpoint& error) {
    throw InputError(fmt::format("{}: {}; restore the store, or delete it to start the job again", kStoreName,
                                 error.what()));
  }
  if (is_shared) network->close();
  const bool has_summary = kind.writes == JobKind::kFolder && !context.dry_run && is_first;
  return {has_summary ? read_file(context.out / "summary.json") : "", context.text(), context.warnings()};
}

JobResult run_job(std::string_view config, const JobOptions& options, const Monitor& monitor) {
  return run_settled(settle_config(parse_json_object("the config", config)), {options, monitor});
}

}  // namespace snmf
