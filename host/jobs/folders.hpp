// How a job claims its result folder, and fills it.
#pragma once

#include "host/jobs/context.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

/// Two runs are the same job if their data and settings are equal, ignoring file paths, restarts, threads,
/// memory_limit and the job's JobKind::may_change.
OutputFolder::Claim claim_for(const Json& config, const std::string& data_hash,
                              std::vector<std::string> names, const JobContext& context);

/// A higher max_iter or a lower tol continues the folder's job, unless it is to be overwritten. In that case
/// this claims the job as it is, and returns the changes for OutputFolder::amend_job.
std::optional<Json> claim_with_earlier_limits(const JobContext& context, OutputFolder::Claim& claim);

/// Version 0.1.0 had no refinement or shrinkage. If it began this job in the context's folder, turns both off
/// in `config` and adjusts `claim`, so that the job resumes.
void keep_settings_begun_with(const JobContext& context, Json& config, OutputFolder::Claim& claim);

/// Writes a job's files, and then its report.
void publish(OutputFolder& folder, const Files& files);

/// The last line that a job prints.
std::string where_to_look(const JobContext& context);

/// Throws InputError if the folder holds no finished result.
void redraw_report(const std::filesystem::path& folder);

}  // namespace snmf
