// Brings the rows of one matrix into the order of another's, by their labels.
#pragma once

#include <string>
#include <vector>

#include "host/io/loaded_matrix.hpp"

namespace snmf {

struct LabelMatch {
  /// For each wanted label its place among those present, or -1. Empty if rows are taken as they come.
  std::vector<Index> places;
  Index absent = 0;
  /// Why they are taken as they come, if the user should know.
  std::string note;
};

/// Labels with several parts are compared by the parts that both sides have, in whatever order. Throws
/// InputError if the two differ and a label repeats. `what` is what they label, such as "features".
LabelMatch match_labels(const std::vector<std::string>& wanted, const std::vector<std::string>& present,
                        std::string_view what);

/// As `match_labels`, for a start, which must have every label or none.
LabelMatch match_start_labels(const std::vector<std::string>& wanted, const std::vector<std::string>& present,
                              std::string_view what);

/// As `match_labels`, for new samples, which must have half of a model's features at least.
LabelMatch match_model_labels(const std::vector<std::string>& wanted,
                              const std::vector<std::string>& present);

/// A place of -1 gives a row of missing entries.
LoadedMatrix rows_at(const DataView& x, const std::vector<Index>& places);

}  // namespace snmf
