// One pass over a whole table, which keeps none of its entries.
#pragma once

#include "host/io/tables/layout.hpp"
#include "host/io/tables/left_out.hpp"
#include "host/io/tables/odd_edge.hpp"

namespace snmf {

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
