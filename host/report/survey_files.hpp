#pragma once

#include "host/methods/survey/survey.hpp"
#include "host/results/output_folder.hpp"

namespace snmf {

std::vector<std::string> survey_names();

/// The tables and figures. The candidates and the labels must outlive them.
Files survey_files(const std::vector<Candidate>& candidates, const Recommendation& recommendation,
                   const std::vector<std::string>& sample_labels);

}  // namespace snmf
