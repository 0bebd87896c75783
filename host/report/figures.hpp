// The report's own figures, drawn from a result folder's tables.
#pragma once

#include <map>
#include <string>

#include "host/results/output_folder.hpp"

namespace snmf {

/// By file name, for whichever tables the folder has. Under KL they show the loss, and else the relative
/// error.
std::map<std::string, std::string> draw_figures(const OutputFolder& folder, bool is_kl);

}  // namespace snmf
