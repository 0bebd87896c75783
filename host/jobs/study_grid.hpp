#pragma once

#include "host/core/json.hpp"
#include "host/jobs/matched_inputs.hpp"
#include "host/methods/study/study.hpp"

namespace snmf {

/// Checks that the grid suits planted matrices or an input, and fills in the defaults of either.
void settle_study(Json& config);

struct StudyGrid {
  Study study;
  /// By cell: its value for each key of the grid, as tables and stores show it.
  std::vector<Json> cell_settings;
};

/// What the cells need to know of a study's own matrix.
struct GridInput {
  DataSize size;
  const ModelFiles& model_files;
};

/// From a settled config. Throws InputError, naming the cell, if one cannot be made or fitted.
StudyGrid study_of(const Json& config, const std::optional<GridInput>& input, GivenFactors given = {});

}  // namespace snmf
