// One pass over a whole table, which keeps none of its entries.
#pragma once

#include "host/io/tables/layout.hpp"
#include "host/io/tables/odd_edge.hpp"
#include "host/io/tables/rows.hpp"
#include "host/io/tables/selection.hpp"

namespace snmf {

/// Settles the decimal mark from every cell. "1.200" is 1.2 or 1200, and so is "1,200".
class DecimalMark {
 public:
  DecimalMark(const TableOptions& options, const TableLayout& layout);

  /// Throws InputError if the cell does not suit the mark.
  void see(const TableRows& rows, Index column);

  /// Absent if no number depends on it, or nothing speaks against a point. Throws InputError, naming the
  /// flag, if the table leaves it open.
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
  /// Of each row.
  std::vector<Index> lines;
  std::vector<std::string> labels;
  /// By field: whether any row has something there.
  std::vector<bool> is_used;
  std::optional<char> decimal;
  bool fits_float = true;
  TotalFinder totals{true};
  Numbers last_row;
  /// It lies below an empty line, and is mostly empty where the others are full.
  bool is_last_row_a_note = false;
  LeftOutLines left_out;
  std::vector<std::string> dropped_labels;
};

TableScan scan_table(const std::filesystem::path& path, const TableOptions& options,
                     const TableLayout& layout, char likely_decimal);

/// Drops the rows that are totals, if the options say so. Throws InputError, naming the flag, for those, and
/// for a first or last row that looks unlike the rest.
void settle_edge_rows(const std::filesystem::path& path, const TableOptions& options,
                      const TableLayout& layout, TableSample sample, TableScan& scan);

}  // namespace snmf
