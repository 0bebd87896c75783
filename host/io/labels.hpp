// Row and column labels, and matching the rows of two matrices by them. If a table has several columns of
// labels, each label has one part per column.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/io/loaded_matrix.hpp"

namespace snmf {

/// Each list is empty, or has a label for every row or column.
struct Labels {
  std::vector<std::string> rows;
  std::vector<std::string> columns;
};

/// One label from these parts, each passed through `clean` if that is given.
std::string label_of(const std::vector<std::string_view>& parts,
                     std::string (*clean)(std::string_view) = nullptr);
std::vector<std::string_view> parts_of(std::string_view label);

/// The label for display, with blanks between its parts.
std::string shown(std::string_view label);

/// Whether this part of the labels is just a running count from 0 or 1, in any order if `may_be_shuffled`.
bool is_row_count(const std::vector<std::string>& labels, std::size_t part, bool may_be_shuffled);

/// How many different values each part of the labels has. There must be a label.
std::vector<Index> distinct_in_each_part(const std::vector<std::string>& labels);

/// Removes a part from every label. Removing the only part empties `labels`.
void erase_part(std::vector<std::string>& labels, std::size_t part);

struct LabelMatch {
  /// For each wanted label, its index among those present, or -1. Empty if rows are matched by position.
  std::vector<Index> places;
  Index absent = 0;
  /// Why rows are matched by position, if the user should know.
  std::string note;
};

/// Labels with several parts are compared by the parts that both sides have, in whatever order. Throws
/// InputError if the two differ and a label repeats. `what` is what they label, such as "features".
LabelMatch match_labels(const std::vector<std::string>& wanted, const std::vector<std::string>& present,
                        std::string_view what);

/// As `match_labels`, for an `owner` such as a start. If both have labels, it must have all of the data's.
LabelMatch match_start_labels(const std::vector<std::string>& wanted, const std::vector<std::string>& present,
                              std::string_view what, std::string_view owner);

/// As `match_labels`, for new samples, which must have half of a model's features at least.
LabelMatch match_model_labels(const std::vector<std::string>& wanted,
                              const std::vector<std::string>& present);

/// The rows of `x` at these indices. An index of -1 gives a row of missing entries.
LoadedMatrix rows_at(const DataView& x, const std::vector<Index>& places);

}  // namespace snmf
