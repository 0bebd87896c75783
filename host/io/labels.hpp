// The names of rows and columns, and matching one matrix's rows with another's by them. A table with several
// columns of labels gives each label as many parts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/io/loaded_matrix.hpp"

namespace snmf {

/// Each is empty or complete.
struct Labels {
  std::vector<std::string> rows;
  std::vector<std::string> columns;
};

/// One label from these parts, each passed through `clean` if that is given.
std::string label_of(const std::vector<std::string_view>& parts,
                     std::string (*clean)(std::string_view) = nullptr);
std::vector<std::string_view> parts_of(std::string_view label);

/// As one text, with blanks between its parts.
std::string shown(std::string_view label);

/// Whether that part of the labels only numbers them, from 0 or 1. It may do so in any order if
/// `may_be_shuffled`.
bool is_row_count(const std::vector<std::string>& labels, std::size_t part, bool may_be_shuffled);

/// If it is the only part, no labels are left.
void erase_part(std::vector<std::string>& labels, std::size_t part);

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
