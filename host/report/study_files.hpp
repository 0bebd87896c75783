// A finished study's tables and figure.
#pragma once

#include "host/report/shares.hpp"
#include "host/results/output_folder.hpp"
#include "host/results/study_store.hpp"

namespace snmf {

std::vector<std::string> study_names();

struct StudyFiles {
  /// These read from the store, which must outlive them.
  Files files;
  VerdictCounts verdicts{};
};
/// `summary` has extra fields for summary.json.
StudyFiles study_files(const Study& study, const std::vector<Json>& cell_settings, const Json& config,
                       StudyStore& store, Json summary);

/// Each cell's share of `not_unique`, with one key of the grid across and the other varied keys down.
/// Absent if there are too many cells to read.
std::optional<std::string> phase_map_svg(const Study& study, const std::vector<Json>& cell_settings,
                                         const Json& grid, const std::vector<VerdictCounts>& by_cell);

}  // namespace snmf
