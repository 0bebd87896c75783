// report.html. It is drawn from the result folder's own files alone, so it can be drawn again at any time.
#pragma once

#include "host/results/output_folder.hpp"

namespace snmf {

/// These names, and those that every job with a report writes.
std::vector<std::string> with_common_names(std::vector<std::string> names);

/// Writes a job's files, and then its report.
void publish(OutputFolder& folder, const Files& files);

/// These throw InputError if the folder holds no finished result.
Json read_summary(const std::filesystem::path& folder);
void redraw_report(const std::filesystem::path& folder);

}  // namespace snmf
