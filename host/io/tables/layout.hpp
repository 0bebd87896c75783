// Which of a table's lines and columns are data. Numbers that may be labels are never taken for data, nor
// left out, without a question.
#pragma once

#include "host/io/tables/header.hpp"
#include "host/io/tables/totals.hpp"

namespace snmf {

enum class Role { kData, kLabel, kLeftOut };

struct TableLayout {
  char delimiter = ',';
  TableHead head;
  /// The line where the data may start.
  Index first_line = 0;
  /// Whether it has titles, as a spreadsheet's page has.
  bool has_titles = false;
  /// By field.
  std::vector<Role> roles;
  /// Why each column that is left out is so, in any order.
  std::vector<Total> left_out;

  [[nodiscard]] Index width() const { return std::ssize(roles); }
  [[nodiscard]] std::vector<Index> columns(Role role) const;
  /// Empty without a header.
  [[nodiscard]] std::string name(Index column) const { return head.names.empty() ? "" : head.names[column]; }
  /// pandas fills in a name when it reads such a column back.
  [[nodiscard]] bool is_unnamed(Index column) const {
    return name(column).empty() || name(column).starts_with("Unnamed: 0");
  }
};

/// Leaves only rows of data in the sample. Throws InputError, naming the flag that settles it, where the file
/// leaves something open.
TableLayout layout_of(const std::filesystem::path& path, const TableOptions& options, TableSample& sample);

/// Such as `column 3 "Length"`.
std::string describe_place(const char* kind, Index number, const std::string& name);

/// Those that are to be left out: all or none. Throws InputError unless the options say which.
std::vector<Total> totals_to_drop(const std::filesystem::path& path, const TableOptions& options,
                                  const TotalFinder& finder, const char* kind);

}  // namespace snmf
