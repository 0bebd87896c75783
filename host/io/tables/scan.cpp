#include "host/io/tables/scan.hpp"

#include <fmt/format.h>

#include <set>

#include "host/core/json.hpp"
#include "host/core/spelling.hpp"
#include "host/io/csv.hpp"
#include "host/io/labels.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// Below the data, a label with no values is a note, unless it could pass for one of the labels.
bool looks_like_a_row(const TableRows& rows, const std::string& label, std::size_t longest_label) {
  if (std::ssize(rows.labels()) - std::ranges::count(rows.labels(), "") > 1) return true;
  return !rows.is_set_apart() && may_label_a_row(label, longest_label);
}

void drop_total_rows(const fs::path& path, const TableOptions& options, TableScan& scan) {
  std::set<Index> dropped;
  for (const Total& total : totals_to_drop(path, options, scan.totals, "line")) {
    dropped.insert(total.number);
    scan.left_out.add(total.number, total.number, total.reason, total.name);
  }
  if (dropped.contains(scan.lines.back())) scan.last_row.clear(), scan.is_last_row_a_note = false;
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < scan.labels.size(); ++i) {
    if (!dropped.contains(scan.lines[i])) labels.push_back(std::move(scan.labels[i]));
  }
  scan.labels = std::move(labels);
  std::erase_if(scan.lines, [&](Index line) { return dropped.contains(line); });
}

/// A dose or a class may be written in a line below the header, or below the data.
void check_edge_rows(const fs::path& path, const TableLayout& layout, TableSample sample,
                     const TableScan& scan) {
  std::erase_if(sample.records,
                [&](const SampledRecord& row) { return !std::ranges::binary_search(scan.lines, row.line); });
  const Index count = std::ssize(sample.records);
  if (count < 3) return;
  const std::vector<Index> columns = layout.columns(Role::kData);
  const auto ask = [&](std::size_t row, const Numbers& numbers) {
    const std::string label = scan.labels.empty() ? "" : shown(scan.labels[row]);
    throw InputError(fmt::format(
        "{}: {} ({}) may be labels or data; say which with {} or {}", path.string(),
        describe_place("line", scan.lines[row], label), first_few(numbers),
        setting("drop_rows",
                Selection::item_for(scan.lines[row], scan.labels.empty() ? "" : scan.labels[row])),
        setting("keep_rows", "1:")));
  };
  if (!layout.head.names.empty() && sample.records[0].line == scan.lines[0]) {
    // Names that repeat may have a second level.
    const bool are_grouped = std::ranges::count(layout.head.names, layout.name(columns.back())) > 1;
    const Numbers first = sample.across(sample.records[0], columns);
    if (is_odd_row(sample, first, columns,
                   are_grouped ? EdgePosition::kLikelyForLabels : EdgePosition::kUnusualForLabels, 1, count))
      ask(0, first);
  }
  if (scan.is_last_row_a_note ||
      is_odd_row(sample, scan.last_row, columns, EdgePosition::kUnusualForLabels, 0, count - 1))
    ask(scan.lines.size() - 1, scan.last_row);
}

}  // namespace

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

/// Whether a point may group thousands. Spreadsheets that do so delimit with semicolons. With other
/// delimiters, the evidence is that all plain integers are below 1000. With commas, such an integer must also
/// share a column with a number like 1.200, since no decimal format writes both 3 and 1.200.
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
    refuse_line(path, doubtful_line_,
                fmt::format("{} may have a decimal mark or grouped thousands; {}", brief(doubtful_),
                            say_which("decimal", "point", "comma")));
  }
  return usual_;
}

TableScan scan_table(const fs::path& path, const TableOptions& options, const TableLayout& layout,
                     char likely_decimal) {
  TableScan scan;
  scan.is_used.resize(layout.width());
  TableRows rows(path, options, layout);
  DecimalMark mark(options, layout);
  const std::vector<Index> columns = layout.columns(Role::kData);
  const auto is_float = [](double value) { return std::isnan(value) || static_cast<float>(value) == value; };
  std::size_t count = 0;
  std::size_t longest_label = 0;
  bool were_full = true;
  for (Numbers values; rows.next();) {
    const std::string label = label_of(rows.labels(), unguarded);
    const bool is_row =
        rows.has_values() || (count == scan.lines.size() && looks_like_a_row(rows, label, longest_label));
    scan.lines.push_back(rows.line());
    if (!rows.labels().empty()) scan.labels.push_back(label);
    if (is_row) count = scan.lines.size();
    if (!rows.has_values()) continue;
    longest_label = std::max(longest_label, label.size());
    scan.last_row.clear();
    for (const Index column : columns) {
      const TableCell& cell = rows.cells()[column];
      if (cell.kind != TableCell::kEmpty) scan.is_used[column] = true;
      mark.see(rows, column);
      scan.fits_float = scan.fits_float && is_float(cell.by_point) && is_float(cell.by_comma);
      scan.last_row.push_back(cell.value_preferring(likely_decimal));
    }
    const auto missing = std::ranges::count_if(scan.last_row, [](double value) { return std::isnan(value); });
    const bool is_mostly_empty = 2 * missing > std::ssize(columns);
    scan.is_last_row_a_note =
        is_mostly_empty && (scan.is_last_row_a_note || (rows.is_set_apart() && were_full));
    were_full = were_full && !is_mostly_empty;
    values.assign(scan.last_row.begin(),
                  scan.last_row.begin() + std::min(std::ssize(columns), TotalFinder::kMostValues));
    const std::string name = shown(label);
    scan.totals.add(rows.line(), rows.labels().empty() ? nullptr : &name, values);
  }
  for (std::size_t i = count; i < scan.lines.size(); ++i)
    rows.left_out.add(scan.lines[i], scan.lines[i], "no data",
                      scan.labels.empty() ? "" : shown(scan.labels[i]));
  scan.lines.resize(count);
  scan.labels.resize(std::min(count, scan.labels.size()));
  scan.decimal = mark.settled(path);
  scan.left_out = std::move(rows.left_out);
  scan.dropped_labels = std::move(rows.dropped_labels);
  return scan;
}

void settle_edge_rows(const fs::path& path, const TableOptions& options, const TableLayout& layout,
                      TableSample sample, TableScan& scan) {
  if (options.keeps_totals == true && !scan.totals.totals().empty()) return;
  drop_total_rows(path, options, scan);
  if (options.asks_about_labels) check_edge_rows(path, layout, std::move(sample), scan);
}

}  // namespace snmf
