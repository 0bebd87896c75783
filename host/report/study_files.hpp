// A finished study's tables and figure.
#pragma once

#include "host/report/shares.hpp"
#include "host/results/output_folder.hpp"
#include "host/results/study_store.hpp"

namespace snmf {

std::vector<std::string> study_names(const Json& grid);

/// A clause on the share of all restarts that recovered the planted factors.
std::string describe_recovery(double share, double tolerance);

struct StudyFiles {
  /// These read from the store and the cells' settings, which must outlive them.
  Files files;
  /// See CellTotals.
  VerdictCounts verdicts{};
  Index rejected = 0;
  Index set_apart = 0;
  std::optional<double> restarts_recovered;
  /// A sentence on the cells whose figures the solver decided. Empty if there are none.
  std::string solver_remark;
};
/// `summary` has extra fields for summary.json.
StudyFiles study_files(const Study& study, const std::vector<Json>& cell_settings, const Json& config,
                       StudyStore& store, Json summary);

}  // namespace snmf
