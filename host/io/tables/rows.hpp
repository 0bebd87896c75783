#pragma once

#include "host/io/left_out.hpp"
#include "host/io/tables/layout.hpp"
#include "host/io/tables/records.hpp"

namespace snmf {

/// A table's rows, one at a time, without its header, comments, notes and the rows that the user leaves out.
class TableRows {
 public:
  /// The layout must outlive this object.
  TableRows(const std::filesystem::path& path, const TableOptions& options, const TableLayout& layout);

  /// Returns false at the end. Throws InputError for a row that does not fit, or has text among its numbers.
  bool next();

  [[nodiscard]] Index line() const { return file_.line(); }
  [[nodiscard]] std::string_view text(Index column) const {
    return column < std::ssize(file_.fields()) ? file_.fields()[column] : "";
  }
  /// One for each column of labels.
  [[nodiscard]] const std::vector<std::string_view>& labels() const { return labels_; }
  /// One for each column of the file. Only the data columns are filled in.
  [[nodiscard]] const std::vector<TableCell>& cells() const { return cells_; }
  /// False if all of the row's data cells are empty, so that it could also be a note below the data.
  [[nodiscard]] bool has_values() const { return has_values_; }
  /// Whether the line above is blank or otherwise not a row.
  [[nodiscard]] bool is_set_apart() const { return previous_line_ + 1 < line(); }

  [[noreturn]] void refuse_cell(Index column, std::string_view fault) const;

  /// The lines that were passed over so far.
  LeftOut left_out;
  /// The labels of the rows that `drop_rows` removed. Kept only if the table has one column of labels.
  std::vector<std::string> dropped_labels;

 private:
  enum class Kind { kRow, kNothing, kNote, kUnwanted };
  Kind read_record();

  std::filesystem::path path_;
  const TableLayout& layout_;
  std::vector<Index> data_columns_;
  std::vector<Index> label_columns_;
  TableRecords file_;
  Selection selection_;
  std::vector<std::string_view> labels_;
  std::vector<TableCell> cells_;
  bool has_values_ = false;
  Index previous_line_ = 0;
};

}  // namespace snmf
