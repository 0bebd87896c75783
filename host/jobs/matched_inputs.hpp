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

}  // namespace snmf
