#include "host/io/tables/rows.hpp"

#include <fmt/format.h>

#include "host/core/json.hpp"
#include "host/core/spelling.hpp"

namespace snmf {

TableRows::TableRows(const std::filesystem::path& path, const TableOptions& options,
                     const TableLayout& layout)
    : path_(path),
      layout_(layout),
      data_columns_(layout.columns(Role::kData)),
      label_columns_(layout.columns(Role::kLabel)),
      file_(path, options.encoding, layout.delimiter, options.skip_lines),
      selection_("row", layout.choices.rows),
      labels_(label_columns_.size()),
      cells_(layout.width()) {
  if (options.skip_lines > 0) left_out.add(1, options.skip_lines, "above the table", "");
}

bool TableRows::next() {
  previous_line_ = line();
  while (file_.next()) {
    const Kind kind = read_record();
    if (kind == Kind::kRow) return true;
    if (kind == Kind::kNothing) continue;
    const auto& fields = file_.fields();
    const auto first = std::ranges::find_if_not(fields, &std::string_view::empty);
    left_out.add(line(), line(),
                 kind == Kind::kUnwanted ? "" : (line() < layout_.first_line ? "above the table" : "no data"),
                 first != fields.end() ? *first : "");
  }
  selection_.check(path_, line());
  return false;
}

TableRows::Kind TableRows::read_record() {
  const std::vector<std::string_view>& fields = file_.fields();
  const std::vector<Index>& header_lines = layout_.head.header_lines;
  if (std::ranges::count(header_lines, line()) > 0 || (fields.size() <= 1 && text(0).empty()))
    return Kind::kNothing;
  // "# of visits" may be a label, unless it lies above the header.
  const bool may_be_row = file_.is_comment() ? layout_.roles[0] == Role::kLabel &&
                                                   (header_lines.empty() || line() > header_lines.back())
                                             : line() >= layout_.first_line;
  if (!may_be_row) return Kind::kNote;

  std::ranges::transform(label_columns_, labels_.begin(), [&](Index column) { return text(column); });
  Index values = 0;
  Index texts = 0;
  for (const Index column : data_columns_) {
    const TableCell::Kind kind = (cells_[column] = read_cell(text(column))).kind;
    values += kind == TableCell::kNumber || kind == TableCell::kMissing ? 1 : 0;
    texts += kind == TableCell::kText ? 1 : 0;
  }
  has_values_ = values > 0;
  const bool fits = std::ssize(fields) >= layout_.head.end_column &&
                    std::all_of(fields.begin() + std::min(layout_.width(), std::ssize(fields)), fields.end(),
                                [](std::string_view field) { return field.empty(); });
  if (file_.is_comment() && !(fits && has_values_ && texts == 0)) return Kind::kNote;
  const Fate fate = selection_.fate_of(line(), labels_);
  if (fate == Fate::kDropped && labels_.size() == 1 && !labels_[0].empty())
    dropped_labels.emplace_back(labels_[0]);
  if (fate != Fate::kTaken) return Kind::kUnwanted;
  if (values + texts == 0 && fits) {
    // Where rows have labels, a row of missing entries has one too, and a spreadsheet's empty line has none.
    const bool is_row =
        labels_.empty() ? !layout_.has_titles : !std::ranges::all_of(labels_, &std::string_view::empty);
    return is_row ? Kind::kRow : Kind::kNote;
  }
  const std::string_view first = text(layout_.head.first_column);
  const bool is_lone_word = texts == 1 && labels_.empty() && data_columns_.size() > 1 && !is_quantity(first);
  if (values == 0 && (!fits || (is_lone_word && !first.empty()))) return Kind::kNote;
  if (!fits) {
    refuse_line(path_, line(),
                fmt::format("it has {} fields, but the table has {}; {}", fields.size(), layout_.width(),
                            layout_.delimiter == ' '
                                ? "a missing entry needs NA, and a label with blanks needs quotes"
                                : "a missing entry needs an empty field or NA"));
  }
  if (texts == 0) return Kind::kRow;
  const Index column = std::ranges::find(cells_, TableCell::kText, &TableCell::kind) - cells_.begin();
  if (values == 0 && (texts > 1 || data_columns_.size() > 2)) {
    refuse_cell(
        column,
        fmt::format("is no number; write NA if it is missing, or leave the line out with {}{}",
                    setting("drop_rows", fmt::format("{0}:{0}", line())),
                    previous_line_ == 0 ? ", or all above the header with " + setting("skip_lines") : ""));
  }
  refuse_cell(column,
              column == layout_.head.first_column && !is_quantity(first)
                  ? "is no number; if that column holds labels, use " + setting("row_labels", "yes")
                  : "is no number; write a plain one, or NA if it is missing, or leave its column out with " +
                        setting("drop_columns", Selection::item_for(column + 1, layout_.name(column))));
}

void TableRows::refuse_cell(Index column, std::string_view fault) const {
  refuse_line(path_, line(), fmt::format("{} in field {} {}", brief(text(column)), column + 1, fault));
}

}  // namespace snmf
