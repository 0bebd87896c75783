// Inputs beside the data, whose rows and columns are matched to the data's by their labels.
#pragma once

#include "host/jobs/inputs.hpp"

namespace snmf {

/// Reorders the rows of a given start to match the data's labels.
Matrix in_order_of(const std::vector<std::string>& wanted, const Matrix& start,
                   const std::vector<std::string>& labels, const char* what, const JobContext& context,
                   const char* owner);

/// With the data's layout, or as one row if they are for whole samples. Empty if the config has none.
Matrix load_weights(const Json& config, const DatasetSource& source, const Resources& resources,
                    const JobContext& context);

/// `init_w` for a job that takes it only for its fixed columns. Empty if the config has none.
Factor load_fixed_columns(const Json& config, const JobContext& context);

/// The parts of a model that come from files, for a job of many fits. Either may be empty.
struct ModelFiles {
  Matrix weights;
  Matrix fixed_columns;

  [[nodiscard]] Options added_to(Options options) const;
  /// Makes them a part of what a folder's job is.
  void add_hashes_to(Json& job) const;
};
ModelFiles load_model_files(const Json& config, const DatasetSource& source, const JobContext& context);

}  // namespace snmf
