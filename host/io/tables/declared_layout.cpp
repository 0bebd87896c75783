#include "host/io/tables/declared_layout.hpp"

#include <fmt/format.h>

#include <regex>

#include "host/core/files.hpp"
#include "host/io/tables/records.hpp"

namespace snmf {
namespace {

/// A layout with its header on `header_line`, and `label_columns` leading columns of labels.
DeclaredLayout declared(std::string format, TableOptions options, Index header_line, Index label_columns) {
  options.skip_lines = std::max(options.skip_lines, header_line - 1);
  options.header = options.header.value_or(true);
  if (!options.row_labels) options.label_columns = options.label_columns.value_or(label_columns);
  options.asks_about_labels = false;
  return {std::move(format), std::move(options)};
}

/// A GCT file's second line has the numbers of rows and columns, and from version 1.3 of their annotations.
DeclaredLayout gct_layout(Lines& lines, const TableOptions& options, bool has_annotations) {
  constexpr std::size_t kLongest = 100;
  static const std::regex counts(R"(^\s*(\d{1,9})[\s,;]+(\d{1,9})(?:[\s,;]+(\d{1,6})[\s,;]+(\d{1,6}))?)");
  const std::string line(lines.next().value_or("").substr(0, kLongest));
  std::smatch sizes;
  if (!std::regex_search(line, sizes, counts))
    lines.refuse("a GCT file has its numbers of rows and columns here");
  has_annotations = has_annotations && sizes[3].matched;
  constexpr Index kHeaderLine = 3;
  DeclaredLayout layout =
      declared("GCT", options, kHeaderLine, has_annotations ? 1 + std::stoll(sizes[3]) : 2);
  if (has_annotations) layout.options.annotation_lines = std::stoll(sizes[4]);
  layout.shape = {std::stoll(sizes[1]), std::stoll(sizes[2])};
  return layout;
}

DeclaredLayout geo_layout(const std::filesystem::path& path, Lines& lines, const TableOptions& options) {
  const Index header_line = lines.number() + 1;
  while (const auto line = lines.next()) {
    if (!line->starts_with("!series_matrix_table_end")) continue;
    if (lines.number() <= header_line + 1)
      refuse_file(path,
                  "has an empty table; GEO keeps the counts of such a series in its supplementary files");
    return declared("GEO series matrix", options, header_line, 1);
  }
  refuse_file(path, "is truncated: it has no line !series_matrix_table_end");
}

}  // namespace

DeclaredLayout declared_layout(const std::filesystem::path& path, const TableOptions& options) {
  static const std::regex gct(R"re("?#1\.([23])"?[\s,;]*(?:$|[\t,;]))re");
  static const std::regex feature_counts(R"re("?Geneid"?([\t,;])\W*Chr\W+Start\W+End\W+Strand\W+Length\b)re",
                                         std::regex::icase);
  constexpr std::size_t kLookedAt = 80;
  Lines lines(path, TableRecords::kLongestLine, options.encoding);
  bool is_geo = false;
  while (const auto whole = lines.next()) {
    const std::string line(trimmed(*whole).substr(0, kLookedAt));
    const auto starts_with = [&](const std::regex& pattern, std::smatch& parts) {
      return std::regex_search(line, parts, pattern, std::regex_constants::match_continuous);
    };
    std::smatch parts;
    if (lines.number() == 1 && starts_with(gct, parts)) return gct_layout(lines, options, parts[1] == "3");
    if (line.starts_with("!series_matrix_table_begin")) return geo_layout(path, lines, options);
    if (starts_with(feature_counts, parts)) {
      DeclaredLayout layout = declared("featureCounts", options, lines.number(), 1);
      // Its fields contain many semicolons, which would mislead the detection of the delimiter.
      layout.options.delimiter = options.delimiter.value_or(*parts[1].first);
      layout.more_to_drop = ",2:6";
      return layout;
    }
    is_geo = is_geo || line.starts_with("!Series_");
    if (!is_geo && !line.starts_with('#') && !line.starts_with("\"#")) break;
  }
  if (is_geo) refuse_file(path, "is GEO's description of a series, with no table in it");
  return {"", options};
}

void check_against(const DeclaredLayout& declared, const std::filesystem::path& path, Shape found,
                   const TableOptions& given, const Choices& choices) {
  if (!declared.shape) return;
  const bool chooses_rows = choices.rows.is_given() || given.header == false;
  const bool chooses_columns =
      choices.columns.is_given() || given.label_columns || given.row_labels || given.keeps_totals == false;
  if ((chooses_rows || found.rows == declared.shape->rows) &&
      (chooses_columns || found.columns == declared.shape->columns))
    return;
  refuse_file(
      path,
      fmt::format(
          "declares {} x {} entries on line 2, but has {} x {}; if it is not truncated, correct that line",
          declared.shape->rows, declared.shape->columns, found.rows, found.columns));
}

}  // namespace snmf
