// A finished study's tables and figure.
#pragma once

#include "host/report/verdict_counts.hpp"
#include "host/results/output_folder.hpp"
#include "host/results/study_store.hpp"

namespace snmf {

std::vector<std::string> study_names();

struct StudyFiles {
  /// They read from the store, which must outlive them.
  Files files;
  VerdictCounts verdicts{};
};
/// `summary` holds what only the caller knows.
StudyFiles study_files(const Study& study, const Json& config, StudyStore& store, Json summary);

}  // namespace snmf
