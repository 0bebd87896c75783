// How a job claims its result folder, and fills it.
#pragma once

#include "host/jobs/context.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

/// Two runs are the same job if their data and their settings are. Where the files lie, how many restarts run
/// and on how much of the machine make no difference.
OutputFolder::Claim claim_for(const Json& config, const std::string& data_hash,
                              std::vector<std::string> names, const JobContext& context);

/// A folder that 0.1.0 began goes on as it began, without refinement or shrinkage. If the context's folder
/// holds this job from then, `config` gets those settings and `claim` is made to match.
void keep_settings_begun_with(const JobContext& context, Json& config, OutputFolder::Claim& claim);

/// Writes a job's files, and then its report.
void publish(OutputFolder& folder, const Files& files);

/// The last line that a job prints.
std::string where_to_look(const JobContext& context);

/// Throws InputError if the folder holds no finished result.
void redraw_report(const std::filesystem::path& folder);

}  // namespace snmf
