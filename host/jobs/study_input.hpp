// A study's own matrix, with the parts of its model that come from files.
#pragma once

#include "host/jobs/matched_inputs.hpp"
#include "host/jobs/study_grid.hpp"

namespace snmf {

class StudyInput {
 public:
  /// Opens the input, and loads none of its entries.
  StudyInput(const Json& config, const JobContext& context);

  /// The cells as they would be with no entry missing, so that a study too big is refused before it is
  /// loaded.
  [[nodiscard]] StudyGrid grid() const;
  /// The cells with their data, which this holds. Missing entries get each cell its own shrinkage.
  [[nodiscard]] StudyGrid load(const Resources& resources, const Monitor& monitor);

  // Once it is loaded.
  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  [[nodiscard]] std::string describe() const { return source_.describe(dataset_); }
  [[nodiscard]] const ModelFiles& model_files() const { return model_files_; }

 private:
  Json config_;
  DatasetSource source_;
  ModelFiles model_files_;
  Dataset dataset_;
};

}  // namespace snmf
