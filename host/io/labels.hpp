// The names of rows and columns. A table with several columns of labels gives each label as many parts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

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

}  // namespace snmf
