// The larger parts of a report, each drawn from a result folder's files.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "host/core/json.hpp"
#include "host/report/page.hpp"
#include "host/report/report.hpp"
#include "host/results/output_folder.hpp"
#include "snmf/factorize.hpp"

namespace snmf {

/// The top of a report, if the imposed sparseness is a choice, or the data does not have it.
void add_sparseness_headline(Page& page, const ResultFacts& facts);

/// The verdict on uniqueness, the answer for each vector, and the bands.
void add_verdict_sections(Report& report, const Json& summary);

/// The topics, and each document's topics beside its word counts, from a result folder's tables.
void add_topic_sections(Page& page, const std::filesystem::path& folder,
                        const std::vector<std::string>& fixed_names);

// A study's ReportStyle.
std::string study_methods(const ResultFacts& facts);
void add_study_headline(Report& report);
void add_study_figures(Report& report);

/// By file name, for whichever tables the folder has. They show the relative error if that was minimised, and
/// else the loss.
std::map<std::string, std::string> draw_figures(const OutputFolder& folder, const Json& config);

}  // namespace snmf
