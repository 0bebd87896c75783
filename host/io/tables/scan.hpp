// One pass over a whole table, which keeps none of its entries.
#pragma once

#include "host/io/tables/layout.hpp"
#include "host/io/tables/odd_edge.hpp"
#include "host/io/tables/rows.hpp"

namespace snmf {

/// Settles the decimal mark from every cell. "1.200" is 1.2 or 1200, and so is "1,200".
class DecimalMark {
 public:
  DecimalMark(const TableOptions& options, const TableLayout& layout);

  /// Throws InputError if the cell does not suit the mark.
  void see(const TableRows& rows, Index column);

  /// The decimal mark. Absent if no number depends on it, or nothing speaks against a point. If it is
  /// ambiguous, throws InputError naming the setting.
  [[nodiscard]] std::optional<char> settled(const std::filesystem::path& path) const;

 private:
  [[nodiscard]] bool may_group_by_points() const;

  /// What a column has shown.
  struct Seen {
    /// Such as 300 and 1200.
    bool has_small_whole = false;
    bool has_large_whole = false;
    /// Such as 1.200.
    bool has_trailing_zero = false;
  };

  std::optional<char> mark_;
  std::optional<char> usual_;
  char delimiter_;
  std::vector<Seen> seen_;
  std::string doubtful_;
  Index doubtful_line_ = 0;
};

struct TableScan {
  /// Each row's line number and label.
  std::vector<Index> lines;
  std::vector<std::string> labels;
  /// For each column of the file, whether any row has something there.
  std::vector<bool> is_used;
  std::optional<char> decimal;
  bool fits_float = true;
  TotalFinder totals{true};
  Numbers last_row;
  /// The last row comes after a blank line, and is mostly empty although the others are full.
  bool is_last_row_a_note = false;
  LeftOut left_out;
  std::vector<std::string> dropped_labels;
};

TableScan scan_table(const std::filesystem::path& path, const TableOptions& options,
                     const TableLayout& layout, char likely_decimal);

/// Drops the rows that are totals, if the options say so. Throws InputError, naming the setting, if the
/// options say nothing about totals that were found, or if the first or last row looks unlike the rest.
void settle_edge_rows(const std::filesystem::path& path, const TableOptions& options,
                      const TableLayout& layout, TableSample sample, TableScan& scan);

}  // namespace snmf
