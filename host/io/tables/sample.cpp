#include "host/io/tables/sample.hpp"

#include <algorithm>
#include <map>

#include "host/io/tables/records.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

TableSample sample_with(const std::filesystem::path& path, const TableOptions& options, char delimiter) {
  constexpr std::size_t kMostRecords = 400;
  constexpr std::size_t kLeastRecords = 4;
  constexpr std::size_t kMostBytes = std::size_t{16} << 20;
  TableSample sample{delimiter, {}};
  TableRecords file(path, options.encoding, delimiter, options.skip_lines);
  std::map<Index, Index> widths;
  Index with_numbers = 0;
  for (std::size_t bytes = 0;
       sample.records.size() < kMostRecords &&
       (bytes < kMostBytes || (with_numbers < Index{kLeastRecords} && bytes < 16 * kMostBytes)) &&
       file.next();) {
    if (file.is_comment() || std::ranges::all_of(file.fields(), &std::string_view::empty)) continue;
    SampledRecord& record = sample.records.emplace_back(
        SampledRecord{file.line(), {file.fields().begin(), file.fields().end()}, {}});
    for (const std::string& text : record.texts)
      record.cells.push_back(read_cell(text)), bytes += sizeof(std::string) + sizeof(TableCell) + text.size();
    if (record.count(TableCell::kNumber) > 0) ++widths[record.width()], ++with_numbers;
    for (const TableCell& cell : record.cells) {
      if (cell.kind == TableCell::kNumber && std::isnan(cell.by_point)) sample.decimal = ',';
    }
  }
  sample.decimal = options.decimal.value_or(sample.decimal);
  for (const auto& [width, count] : widths)
    sample.width = count >= widths[sample.width == 0 ? width : sample.width] ? width : sample.width;
  return sample;
}

/// Scores a delimiter: the share of records with the usual width and a number, discounted for badly split
/// fields.
double score_of(const TableSample& sample) {
  double score = 0;
  for (const SampledRecord& record : sample.records) {
    if (sample.width < 2 || record.width() != sample.width || record.count(TableCell::kNumber) == 0) continue;
    // Text that starts with a digit is probably several numbers that were not split.
    const auto broken =
        std::count_if(record.texts.begin() + 1, record.texts.end(), [&](const std::string& text) {
          return read_cell(text).kind == TableCell::kText &&
                 std::isdigit(static_cast<unsigned char>(text[0])) != 0;
        });
    score += 1 - static_cast<double>(broken) / static_cast<double>(sample.width - 1);
  }
  return score / static_cast<double>(std::max<std::size_t>(1, sample.records.size()));
}

double number_at(const SampledRecord& record, Index column, char decimal) {
  return record.kind(column) == TableCell::kNumber ? record.cells[column].value_preferring(decimal) : NAN;
}

}  // namespace

std::vector<double> TableSample::across(const SampledRecord& record,
                                        const std::vector<Index>& columns) const {
  std::vector<double> numbers(columns.size());
  std::ranges::transform(columns, numbers.begin(),
                         [&](Index column) { return number_at(record, column, decimal); });
  return numbers;
}

std::vector<double> TableSample::down(Index column, Index first_record) const {
  std::vector<double> numbers;
  for (Index i = first_record; i < std::ssize(records); ++i)
    numbers.push_back(number_at(records[i], column, decimal));
  return numbers;
}

TableSample sample_table(const std::filesystem::path& path, const TableOptions& options) {
  if (options.delimiter) return sample_with(path, options, *options.delimiter);
  // Earlier delimiters in the list are rarer inside a field, so a later one must score clearly better.
  constexpr double kMargin = 1.4;
  std::optional<TableSample> best;
  double best_score = 0;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    if (best_score * kMargin >= 1) break;
    TableSample sample = sample_with(path, options, delimiter);
    const auto has_comma = [](const SampledRecord& record) {
      return std::ranges::any_of(record.texts,
                                 [](const std::string& text) { return text.find(',') != std::string::npos; });
    };
    // A comma can be both delimiter and decimal mark only if the numbers are quoted.
    if (delimiter == options.decimal && std::ranges::none_of(sample.records, has_comma)) continue;
    const double score = score_of(sample);
    if (score > best_score * kMargin || (!best && delimiter == ' '))
      best = std::move(sample), best_score = score;
  }
  return std::move(best).value_or(TableSample{});
}

}  // namespace snmf
