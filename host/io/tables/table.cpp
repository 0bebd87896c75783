#include "host/io/tables/table.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "host/config/json.hpp"
#include "host/io/csv.hpp"
#include "host/io/files.hpp"
#include "host/io/tables/decimal_mark.hpp"
#include "host/io/tables/declared_layout.hpp"
#include "host/io/tables/odd_edge.hpp"
#include "kernels/panels.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// What one pass over the whole table shows.
struct TableScan {
  /// Of each row.
  std::vector<Index> lines;
  std::vector<std::string> labels;
  /// By field: whether any row has something there.
  std::vector<bool> is_used;
  std::optional<char> decimal;
  bool fits_float = true;
  TotalFinder totals;
  Numbers last_row;
  LeftOutLines left_out;
  std::vector<std::string> dropped_labels;
};

/// Below the data, a label with no values is a note, unless it could pass for one of the labels.
bool looks_like_a_row(const TableRows& rows, const std::string& label, std::size_t longest_label) {
  if (std::ssize(rows.labels()) - std::ranges::count(rows.labels(), "") > 1) return true;
  return !label.empty() && !rows.is_set_apart() && label.size() <= longest_label + longest_label / 4 + 1 &&
         !label.ends_with(':') && label.find(": ") == std::string::npos;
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
      scan.last_row.push_back(cell.rather_by(likely_decimal));
    }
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

void drop_total_rows(const fs::path& path, const TableOptions& options, TableScan& scan) {
  std::set<Index> dropped;
  for (const Total& total : totals_to_drop(path, options, scan.totals, "line")) {
    dropped.insert(total.number);
    scan.left_out.add(total.number, total.number, total.reason, total.name);
  }
  if (dropped.contains(scan.lines.back())) scan.last_row.clear();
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
  const auto check = [&](std::size_t row, const Numbers& numbers, Index first, Index end) {
    if (!is_odd_row(sample, numbers, columns, Place::kUnusualForLabels, first, end)) return;
    const std::string label = scan.labels.empty() ? "" : shown(scan.labels[row]);
    throw InputError(fmt::format(
        "{}: {} ({}) may be labels or data; say which with --drop-rows {} or --keep-rows 1:", path.string(),
        describe_place("line", scan.lines[row], label), first_few(numbers),
        Selection::item_for(scan.lines[row], label)));
  };
  if (!layout.head.names.empty() && sample.records[0].line == scan.lines[0])
    check(0, sample.across(sample.records[0], columns), 1, count);
  check(scan.lines.size() - 1, scan.last_row, 0, count - 1);
}

void check_labels(const fs::path& path, const Labels& labels) {
  for (const auto* side : {&labels.rows, &labels.columns}) {
    if (const auto bad = std::ranges::find_if_not(*side, is_utf8); bad != side->end()) {
      refuse_file(path,
                  fmt::format("is not UTF-8, as the label {} shows; name its encoding, such as --encoding "
                              "windows-1252",
                              brief(shown(*bad))));
    }
  }
}

Reading reading_of(const std::string& format, const TableLayout& layout, const TableScan& scan,
                   const Labels& labels) {
  const std::map<char, const char*> delimiters{
      {',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', "bars"}, {' ', "blanks"}};
  Reading reading;
  std::vector<std::string>& notes = reading.notes;
  if (!format.empty()) notes.push_back(format);
  notes.push_back(fmt::format("split at {}", delimiters.at(layout.delimiter)));
  if (scan.decimal) reading.notation = {layout.delimiter, *scan.decimal};
  if (scan.decimal == ',') notes.emplace_back("decimal commas");
  for (const auto& [side, what] : {std::pair(&labels.rows, "row"), std::pair(&labels.columns, "column")}) {
    notes.push_back(side->empty() ? fmt::format("no {} labels", what)
                                  : fmt::format("{} labels {} to {}", what, brief(shown(side->front())),
                                                brief(shown(side->back()))));
  }
  reading.left_out = scan.left_out.phrases();
  reading.unwanted.rows = scan.dropped_labels;
  std::vector<Total> columns = layout.left_out;
  std::ranges::sort(columns, {}, &Total::number);
  for (const auto& [number, name, reason] : columns) {
    reading.left_out.push_back(describe_place("column", number, name) +
                               (reason.empty() ? "" : ": " + reason));
    if (reason.empty() && !name.empty()) reading.unwanted.columns.push_back(name);
  }
  return reading;
}

/// A count says where a row is, not what it is. One with a name of its own, such as "week", is still a label
/// if there is no other.
void drop_row_count(TableLayout& layout, std::vector<std::string>& labels) {
  std::size_t part = 0;
  for (const Index column : layout.columns(Role::kLabel)) {
    const std::string name = layout.name(column);
    const bool is_alone = parts_of(labels[0]).size() == 1;
    if ((is_alone && !layout.is_unnamed(column)) || !is_row_count(labels, part, !is_alone)) {
      ++part;
      continue;
    }
    layout.left_out.push_back({column + 1, name, "a count of the rows"});
    erase_part(labels, part);
  }
}

LoadedMatrix read_table(const fs::path& path, const TableOptions& options, const TableLayout& layout,
                        const TableScan& scan, const std::vector<Index>& columns, Entries entries,
                        Keep keep) {
  const Shape shape{std::ssize(scan.lines), std::ssize(columns)};
  LoadedMatrix matrix = LoadedMatrix::allocate(shape, true, keep, entries);
  TableRows rows(path, options, layout);
  const auto fill = [&]<class T>(T* next) {
    for (Index row = 0; row < shape.rows; ++row) {
      while (rows.line() != scan.lines[row]) {
        if (!rows.next()) refuse_file(path, "changed while it was read");
      }
      for (const Index column : columns)
        *next++ = static_cast<T>(rows.cells()[column].by(scan.decimal.value_or('.')));
      if (row % (1 + kernels::kSmallPanel / (1 + shape.columns)) == 0) kernels::release(matrix.view());
    }
  };
  std::visit(fill, entries);
  return matrix;
}

}  // namespace

Input open_table(const fs::path& path, const TableOptions& given) {
  const DeclaredLayout declared = declared_layout(path, given);
  const TableOptions& options = declared.options;
  TableSample sample = sample_table(path, options);
  TableLayout layout = layout_of(path, options, sample);
  TableScan scan = scan_table(path, options, layout, sample.decimal);
  if (scan.lines.empty()) refuse_file(path, "has no row of numbers left");
  Input input;
  std::vector<Index> columns = layout.columns(Role::kData);
  std::erase_if(columns, [&](Index column) { return !scan.is_used[column] && layout.name(column).empty(); });
  check_against(declared, path, {std::ssize(scan.lines), std::ssize(columns)}, given);
  if (options.doubts_edges && options.keep_rows.empty()) {
    drop_total_rows(path, options, scan);
    check_edge_rows(path, layout, std::move(sample), scan);
  }
  drop_row_count(layout, scan.labels);

  input.labels.rows = std::exchange(scan.labels, {});
  for (const Index column : layout.head.names.empty() ? std::vector<Index>{} : columns)
    input.labels.columns.push_back(label_of({layout.head.names[column]}, unguarded));
  check_labels(path, input.labels);
  const Entries type =
      scan.fits_float ? Entries(static_cast<float*>(nullptr)) : static_cast<double*>(nullptr);
  input.shape = {std::ssize(scan.lines), std::ssize(columns)};
  input.entry_bytes = entry_bytes_of(type);
  input.reading = reading_of(declared.format, layout, scan, input.labels);
  const auto table = std::make_shared<const std::tuple<TableLayout, TableScan, std::vector<Index>>>(
      std::move(layout), std::move(scan), std::move(columns));
  input.read = [path, options, table, type](Keep keep) {
    return read_table(path, options, std::get<0>(*table), std::get<1>(*table), std::get<2>(*table), type,
                      keep);
  };
  return input;
}

}  // namespace snmf
