#include "host/io/tables/decimal_mark.hpp"

#include <fmt/format.h>

#include "host/core/json.hpp"

namespace snmf {

DecimalMark::DecimalMark(const TableOptions& options, const TableLayout& layout)
    : mark_(options.decimal), delimiter_(layout.delimiter), seen_(layout.width()) {
  if (options.usual_notation && options.usual_notation->delimiter == delimiter_)
    usual_ = options.usual_notation->decimal;
}

void DecimalMark::see(const TableRows& rows, Index column) {
  const TableCell& cell = rows.cells()[column];
  if (cell.kind != TableCell::kNumber) return;
  if (cell.by_point == cell.by_comma) {
    if (cell.by_point != 0)
      (cell.by_point < 1000 ? seen_[column].has_small_whole : seen_[column].has_large_whole) = true;
    return;
  }
  if (mark_ && std::isnan(cell.by(*mark_))) {
    rows.refuse_cell(
        column, fmt::format("does not suit the decimal {} of this table", *mark_ == '.' ? "point" : "comma"));
  }
  if (mark_) return;
  if (std::isnan(cell.by_point) || std::isnan(cell.by_comma)) mark_ = std::isnan(cell.by_point) ? ',' : '.';
  const std::string_view text = rows.text(column);
  seen_[column].has_trailing_zero |= text.ends_with('0');
  if (doubtful_.find(',') == std::string::npos &&
      (doubtful_.empty() || text.find(',') != std::string_view::npos)) {
    doubtful_ = text;
    doubtful_line_ = rows.line();
  }
}

/// Semicolons are what spreadsheets write where a point groups thousands. Elsewhere the sign is whole numbers
/// that all stay below 1000. Between commas, they must share a column with a number like 1.200, since no
/// format of fractions writes both 3 and that.
bool DecimalMark::may_group_by_points() const {
  if (delimiter_ == ';') return true;
  return std::ranges::none_of(seen_, &Seen::has_large_whole) &&
         std::ranges::any_of(seen_, [&](const Seen& column) {
           return column.has_small_whole && (delimiter_ != ',' || column.has_trailing_zero);
         });
}

std::optional<char> DecimalMark::settled(const std::filesystem::path& path) const {
  if (mark_ || doubtful_.empty()) return mark_;
  if (!usual_ && (doubtful_.find(',') != std::string::npos || may_group_by_points())) {
    refuse_line(
        path, doubtful_line_,
        fmt::format("{} may have a decimal mark or grouped thousands; say which with --decimal point or "
                    "--decimal comma",
                    brief(doubtful_)));
  }
  return usual_;
}

}  // namespace snmf
