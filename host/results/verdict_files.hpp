// A verdict as files and as text.
#pragma once

#include "host/results/output_folder.hpp"
#include "snmf/verdict.hpp"

namespace snmf {

/// Every name that `verdict_files` may use.
std::vector<std::string> verdict_names();
Files verdict_files(const Verdict& verdict);

/// The verdict's fields in summary.json.
Json verdict_summary(const Verdict& verdict);

/// A few lines for standard output.
std::string describe(const Verdict& verdict);

}  // namespace snmf
