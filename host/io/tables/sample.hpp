// A table's first records, from which its layout is judged.
#pragma once

#include <algorithm>
#include <filesystem>

#include "host/io/tables/cell.hpp"
#include "host/io/tables/options.hpp"

namespace snmf {

struct SampledRecord {
  Index line = 0;
  std::vector<std::string> texts;
  std::vector<TableCell> cells;

  [[nodiscard]] Index width() const { return std::ssize(cells); }
  [[nodiscard]] Index count(TableCell::Kind kind) const {
    return std::ranges::count(cells, kind, &TableCell::kind);
  }
  /// Empty past the end.
  [[nodiscard]] TableCell::Kind kind(Index column) const {
    return column < width() ? cells[column].kind : TableCell::kEmpty;
  }
  /// Text that may be a name or a label.
  [[nodiscard]] bool has_word(Index column) const {
    return kind(column) == TableCell::kText && !is_quantity(texts[column]);
  }
};

struct TableSample {
  char delimiter = ' ';
  /// Excludes comments and empty lines.
  std::vector<SampledRecord> records;
  /// The most common field count among records with a number; 0 if there are none.
  Index width = 0;
  /// A comma if some number needs it, or the user says so.
  char decimal = '.';

  /// NaN where a cell holds no number.
  [[nodiscard]] std::vector<double> across(const SampledRecord& record,
                                           const std::vector<Index>& columns) const;
  [[nodiscard]] std::vector<double> down(Index column, Index first_record = 0) const;
};

/// With the given delimiter, or else the one that splits the file into numbers best.
TableSample sample_table(const std::filesystem::path& path, const TableOptions& options);

}  // namespace snmf
