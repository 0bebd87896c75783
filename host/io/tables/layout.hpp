// Which of a table's lines and columns are data. If numbers could be either labels or data, the user is
// asked.
#pragma once

#include "host/io/selection.hpp"
#include "host/io/tables/header.hpp"
#include "host/io/tables/totals.hpp"

namespace snmf {

enum class Role { kData, kLabel, kLeftOut };

struct TableLayout {
  char delimiter = ',';
  TableHead head;
  Choices choices;
  /// The line where the data may start.
  Index first_line = 0;
  /// Whether title lines lie above the data, as in a spreadsheet.
  bool has_titles = false;
  /// One for each column of the file.
  std::vector<Role> roles;
  /// The columns that are left out, each with its reason, in any order.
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

/// Removes all but the data rows from `sample`. If the layout is ambiguous, throws InputError naming the
/// setting that decides it.
TableLayout layout_of(const std::filesystem::path& path, const TableOptions& options, const Choices& choices,
                      TableSample& sample);

/// Such as `column 3 "Length"`.
std::string describe_place(const char* kind, Index number, const std::string& name);

/// The totals to leave out: all or none. Throws InputError if there are some and the options do not say
/// which.
std::vector<Total> totals_to_drop(const std::filesystem::path& path, const TableOptions& options,
                                  const TotalFinder& finder, const char* kind);

}  // namespace snmf
