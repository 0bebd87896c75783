#include "host/io/tables/table.hpp"

#include <fmt/format.h>

#include <map>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/core/spelling.hpp"
#include "host/io/csv.hpp"
#include "host/io/tables/declared_layout.hpp"
#include "host/io/tables/rows.hpp"
#include "host/io/tables/scan.hpp"
#include "kernels/panels.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

void check_labels(const fs::path& path, const Labels& labels) {
  for (const auto* side : {&labels.rows, &labels.columns}) {
    if (const auto bad = std::ranges::find_if_not(*side, is_utf8); bad != side->end()) {
      refuse_file(path, fmt::format("is not UTF-8, as the label {} shows; name its encoding, such as {}",
                                    brief(shown(*bad)), setting("encoding", "windows-1252")));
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
  reading.left_out = scan.left_out.phrases("line");
  for (const Index column : layout.head.names.empty() ? std::vector<Index>{} : layout.columns(Role::kLabel))
    reading.label_names.push_back(layout.name(column));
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

/// Drops label columns that only count the rows. A named one, such as "week", stays if it is the only label.
/// Returns the count's first value if it was dropped and no labels remain.
std::optional<Index> drop_row_count(TableLayout& layout, std::vector<std::string>& labels) {
  std::optional<Index> first;
  std::size_t part = 0;
  for (const Index column : layout.columns(Role::kLabel)) {
    const std::string name = layout.name(column);
    const bool is_alone = parts_of(labels[0]).size() == 1;
    if ((is_alone && !layout.is_unnamed(column)) || !is_row_count(labels, part, !is_alone)) {
      ++part;
      continue;
    }
    layout.left_out.push_back({column + 1, name, "a count of the rows"});
    if (is_alone) first = std::stoll(labels[0]);
    erase_part(labels, part);
  }
  return first;
}

/// The data columns, less those with neither a name nor a value. In a table with no header or titles, an
/// empty inner column stays, as missing entries.
std::vector<Index> data_columns(TableLayout& layout, const TableScan& scan) {
  std::vector<Index> columns = layout.columns(Role::kData);
  const auto first = std::ranges::find(scan.is_used, true) - scan.is_used.begin();
  const auto end = scan.is_used.rend() - std::find(scan.is_used.rbegin(), scan.is_used.rend(), true);
  std::erase_if(columns, [&](Index column) {
    const bool is_bare = layout.head.names.empty() && !layout.has_titles && column > first && column < end;
    if (scan.is_used[column] || !layout.name(column).empty() || is_bare) return false;
    layout.left_out.push_back({column + 1, "", "empty"});
    return true;
  });
  return columns;
}

LoadedMatrix read_table(const fs::path& path, const TableOptions& options, const TableLayout& layout,
                        const TableScan& scan, const std::vector<Index>& columns, EntryPointer entries,
                        Storage keep) {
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

Input open_table(const fs::path& path, const TableOptions& given, Choices choices) {
  const DeclaredLayout declared = declared_layout(path, given);
  const TableOptions& options = declared.options;
  choices.columns.drop += declared.more_to_drop;
  TableSample sample = sample_table(path, options);
  TableLayout layout = layout_of(path, options, choices, sample);
  TableScan scan = scan_table(path, options, layout, sample.decimal);
  if (scan.lines.empty()) refuse_file(path, "has no row of numbers left");
  Input input;
  std::vector<Index> columns = data_columns(layout, scan);
  check_against(declared, path, {std::ssize(scan.lines), std::ssize(columns)}, given, choices);
  // Totals may have been added to a table in a known format, unless the format states its shape.
  const bool may_have_totals = !declared.shape || options.keeps_totals == false;
  if (given.asks_about_labels && may_have_totals && choices.rows.keep.empty())
    settle_edge_rows(path, options, layout, std::move(sample), scan);
  const std::optional<Index> first_count = drop_row_count(layout, scan.labels);

  input.labels.rows = std::exchange(scan.labels, {});
  for (const Index column : layout.head.names.empty() ? std::vector<Index>{} : columns)
    input.labels.columns.push_back(label_of({layout.head.names[column]}, unguarded));
  check_labels(path, input.labels);
  const EntryPointer type =
      scan.fits_float ? EntryPointer(static_cast<float*>(nullptr)) : static_cast<double*>(nullptr);
  input.shape = {std::ssize(scan.lines), std::ssize(columns)};
  input.entry_bytes = entry_bytes_of(type);
  input.reading = reading_of(declared.format, layout, scan, input.labels);
  input.reading.first_count = first_count;
  const auto table = std::make_shared<const std::tuple<TableLayout, TableScan, std::vector<Index>>>(
      std::move(layout), std::move(scan), std::move(columns));
  input.read = [path, options, table, type](Storage keep) {
    return read_table(path, options, std::get<0>(*table), std::get<1>(*table), std::get<2>(*table), type,
                      keep);
  };
  return input;
}

}  // namespace snmf
