#include "host/io/tables/header.hpp"

#include <fmt/format.h>

#include <set>
#include <span>

#include "host/core/files.hpp"
#include "host/core/spelling.hpp"
#include "host/io/lines.hpp"
#include "host/io/tables/odd_edge.hpp"

namespace snmf {
namespace {

using enum TableCell::Kind;

class HeadFinder {
 public:
  HeadFinder(const std::filesystem::path& path, const TableOptions& options, const TableSample& sample)
      : path_(path), options_(options), sample_(sample), records_(sample.records) {}

  TableHead run() && {
    find_value_columns();
    if (options_.annotation_lines > 0) return with_annotations();
    std::vector<SampledRecord> lines = lines_of_names();
    while (lines.empty() && has_more() && is_title(head_.first_record)) ++head_.first_record;
    if (lines.empty() && has_more() && is_header_of_numbers(next()))
      lines.push_back(aligned(records_[head_.first_record++]));
    if (!lines.empty()) skip_further_levels(lines), skip_to_index_names(lines);
    if (!lines.empty() && options_.header != false) take_names(std::move(lines));
    return std::move(head_);
  }

 private:
  [[nodiscard]] const SampledRecord& next() const { return records_[head_.first_record]; }
  [[nodiscard]] bool has_more() const { return head_.first_record + 1 < std::ssize(records_); }
  [[nodiscard]] bool has_labels() const { return values_.front() > head_.first_column; }
  [[nodiscard]] bool is_short(const SampledRecord& record) const {
    return record.width() + 1 == head_.end_column;
  }

  [[nodiscard]] Index count(const SampledRecord& record, TableCell::Kind kind) const {
    return std::ranges::count_if(values_, [&](Index column) { return record.kind(column) == kind; });
  }

  /// How many different non-empty texts the record has in the value columns.
  [[nodiscard]] Index distinct_names(const SampledRecord& record) const {
    std::set<std::string_view> names;
    for (const Index column : values_) {
      if (record.kind(column) != kEmpty) names.insert(record.texts[column]);
    }
    return std::ssize(names);
  }

  /// R's header has no cell above the row labels, so one is inserted.
  [[nodiscard]] SampledRecord aligned(SampledRecord record) const {
    if (is_short(record))
      record.texts.emplace(record.texts.begin()), record.cells.emplace(record.cells.begin());
    return record;
  }

  /// Guesses which columns hold values from the later half of the rows, which cannot be a header.
  void find_value_columns() {
    std::vector<const SampledRecord*> rows;
    for (const SampledRecord& record : records_) {
      if (record.width() == sample_.width && record.count(kNumber) > 0) rows.push_back(&record);
    }
    const auto later = std::span(rows).subspan(rows.size() / 2);
    const Index labels = options_.label_columns.value_or(options_.row_labels == true ? 1 : 0);
    for (Index column = 0; column < sample_.width; ++column) {
      if (std::ranges::all_of(rows, [&](const SampledRecord* row) { return row->kind(column) == kEmpty; }))
        continue;
      if (head_.end_column == 0) head_.first_column = column;
      head_.end_column = column + 1;
      const auto words =
          std::ranges::count_if(later, [&](const SampledRecord* row) { return row->has_word(column); });
      if (column >= head_.first_column + labels && 2 * words < std::ssize(later)) values_.push_back(column);
    }
    if (values_.empty()) refuse_file(path_, "holds no column of numbers");
  }

  [[nodiscard]] bool has_names(const SampledRecord& record) const {
    // pandas and R leave the column of their row numbers unnamed.
    const bool has_blank_corner =
        record.kind(head_.first_column) == kEmpty && record.has_word(head_.end_column - 1);
    const auto words = std::ranges::count_if(values_, [&](Index column) {
      return record.has_word(column) || (column == head_.first_column && has_blank_corner);
    });
    return words > count(record, kNumber) && 2 * words > std::ssize(values_);
  }

  /// A labelled row that repeats one word is taken for missing values, unless its label is "unit" or "units".
  [[nodiscard]] bool is_row_of_one_word(const SampledRecord& record) const {
    return record.has_word(head_.first_column) && distinct_names(record) == 1 && values_.size() > 1 &&
           record.width() >= head_.end_column &&
           !is_one_of(record.texts[head_.first_column], {"unit", "units"});
  }

  /// Titles may hold a number or two, so the data starts after the last line of names above its first row.
  std::vector<SampledRecord> lines_of_names() {
    std::vector<SampledRecord> lines;
    for (Index i = 0; i + 1 < std::ssize(records_); ++i) {
      const SampledRecord& record = records_[i];
      const Index numbers = count(record, kNumber);
      const bool is_row =
          record.width() >= head_.end_column && 2 * (numbers + count(record, kMissing)) > std::ssize(values_);
      const bool fits =
          record.width() >= head_.end_column - 1 &&
          record.width() - record.count(kEmpty) <= sample_.width + (sample_.delimiter == ' ' ? 0 : 1);
      if (SampledRecord line = aligned(record); fits && !is_row && has_names(line)) {
        const bool may_be_data = is_row_of_one_word(record) || (numbers > 0 && sample_.delimiter != ' ');
        if (may_be_data && !lines.empty() && distinct_names(lines.back()) == std::ssize(values_)) break;
        lines.push_back(std::move(line));
        head_.first_record = i + 1;
      } else if (is_row || (!lines.empty() && numbers > 0 && record.width() >= head_.end_column)) {
        break;
      }
    }
    return lines;
  }

  [[nodiscard]] bool is_title(Index place) const {
    const SampledRecord& record = records_[place];
    const bool has_values =
        record.count(kNumber) + count(record, kMissing) > 0 || std::ranges::any_of(record.texts, is_quantity);
    if (has_values) return record.width() < head_.end_column - 1 && record.count(kText) > 0;
    const SampledRecord& last = records_[(place + std::ssize(records_)) / 2];
    return !(has_labels() && record.width() >= head_.end_column && count(record, kText) == 0 &&
             records_[place + 1].line == record.line + 1 && last.has_word(head_.first_column) &&
             may_label_a_row(record.texts[head_.first_column], last.texts[head_.first_column].size()) &&
             options_.header != true && !names_labels(records_[place + 1].texts[0]));
  }

  [[nodiscard]] bool is_header_of_numbers(const SampledRecord& record) const {
    if (record.width() - record.count(kEmpty) > sample_.width) return false;
    if (options_.header) return *options_.header;
    if (2 * count(record, kEmpty) > std::ssize(values_) + (has_labels() ? 0 : 1)) return false;
    const Index below = head_.first_record + 1;
    const std::vector<Index> after_corner(values_.begin() + (has_labels() ? 0 : 1), values_.end());
    const auto is_odd_in = [&](const std::vector<Index>& columns, EdgePosition place) {
      return is_odd_row(sample_, sample_.across(record, columns), columns, place, below,
                        std::ssize(records_));
    };
    const auto has_row_labels = [&](EdgePosition place) {
      return has_labels() || is_odd_column(sample_, values_.front(), after_corner, place, below);
    };
    if (is_short(record)) return record.count(kText) == 0 && has_row_labels(EdgePosition::kLikelyForLabels);
    const TableCell::Kind corner = record.kind(head_.first_column);
    if (corner == kEmpty && count(record, kEmpty) <= 1 &&
        (has_row_labels(EdgePosition::kLikelyForLabels) ||
         is_odd_in(after_corner, EdgePosition::kLikelyForLabels)))
      return true;
    const std::string name = corner == kText ? record.texts[head_.first_column] : "";
    if (names_labels(name) || (names_an_axis(name) && !has_labels())) return true;
    const Numbers numbers = sample_.across(record, values_);
    if (count(record, kText) > 0) {
      if (count(record, kText) >= count(record, kNumber) ||
          is_odd_in(values_, EdgePosition::kLikelyForLabels))
        return true;
      ask(record, "it has both text and numbers, and may be a header or a row with a slip in it");
    }
    if (!options_.asks_about_labels) return false;
    // Wavelengths down the first column and times along the first line may share a top-left cell of 0.
    if (!is_odd_in(values_, has_labels() ? EdgePosition::kLikelyForLabels : EdgePosition::kFirst) &&
        !is_odd_in(after_corner, EdgePosition::kUnusualForLabels))
      return false;
    if (has_labels() && are_years(numbers)) return true;
    ask(record, first_few(numbers) + " may be a header or data");
  }

  [[noreturn]] void ask(const SampledRecord& record, const std::string& doubt) const {
    refuse_line(path_, record.line, doubt + "; " + say_which("header", "yes", "no"));
  }

  TableHead with_annotations() {
    take_names({records_.front()});
    const Index last_line = records_.front().line + options_.annotation_lines;
    if (records_.back().line <= last_line)
      refuse_file(path_, "has no data below the annotations that it declares");
    while (next().line <= last_line) ++head_.first_record;
    return std::move(head_);
  }

  /// Below the names may come units for some columns, or further levels of names with no label of their own.
  void skip_further_levels(std::vector<SampledRecord>& lines) {
    for (; has_more() && has_labels() && next().kind(head_.first_column) == kEmpty; ++head_.first_record) {
      const Index filled = std::ssize(values_) - count(next(), kEmpty);
      if (count(next(), kText) < filled && lines.front().kind(head_.first_column) != kEmpty) break;
      lines.push_back(next());
    }
  }

  /// Where columns come in groups, pandas writes a line for each level, and then one with the names of its
  /// index.
  void skip_to_index_names(std::vector<SampledRecord>& lines) {
    constexpr Index kMostLevels = 3;
    const auto above =
        std::span(records_).first(head_.first_record).last(std::min(head_.first_record, kMostLevels));
    if (std::ranges::none_of(above, [&](const SampledRecord& line) {
          return line.width() >= head_.end_column && count(line, kEmpty) < std::ssize(values_) &&
                 (line.kind(values_.back()) == kEmpty ||
                  std::ranges::count(line.texts, line.texts[values_.back()]) > 1) &&
                 line.line + (&above.back() - &line) == above.back().line;
        }))
      return;
    for (Index i = head_.first_record;
         i < std::min(head_.first_record + kMostLevels, std::ssize(records_) - 1); ++i) {
      const SampledRecord& record = records_[i];
      if (record.line != records_[i - 1].line + 1) return;
      if (record.count(kNumber) + record.count(kMissing) > 0) {
        if (!are_whole(sample_.across(record, values_))) return;
        continue;
      }
      if (!record.has_word(head_.first_column) || record.kind(values_.back()) != kEmpty) return;
      // If the header already tells all columns apart, it has no more levels, and this is a row of missing
      // entries.
      if (i > head_.first_record && distinct_names(lines.back()) == std::ssize(values_)) return;
      lines.insert(lines.end(), records_.begin() + head_.first_record, records_.begin() + i);
      head_.first_record = i + 1;
      return;
    }
  }

  /// Takes the names from the line with the most distinct ones, or joins all lines if its names are not
  /// unique.
  void take_names(std::vector<SampledRecord> lines) {
    // With blanks for a delimiter, a title may have as many words as the names.
    const auto merit = [&](const SampledRecord& line) {
      const bool is_whole =
          std::ranges::find(records_, line.line, &SampledRecord::line)->width() >= head_.end_column;
      return std::pair(distinct_names(line), sample_.delimiter == ' ' ? line.line : Index{is_whole});
    };
    const SampledRecord best = std::ranges::max(lines, {}, merit);
    if (distinct_names(best) == std::ssize(values_)) lines = {best};
    head_.names.resize(sample_.width);
    for (const SampledRecord& line : lines) {
      head_.header_lines.push_back(line.line);
      for (Index column = 0; column < std::min(sample_.width, line.width()); ++column) {
        std::string& name = head_.names[column];
        name += (name.empty() || line.texts[column].empty() ? "" : " ") + line.texts[column];
      }
    }
  }

  const std::filesystem::path& path_;
  const TableOptions& options_;
  const TableSample& sample_;
  const std::vector<SampledRecord>& records_;
  TableHead head_;
  std::vector<Index> values_;
};

}  // namespace

TableHead find_head(const std::filesystem::path& path, const TableOptions& options,
                    const TableSample& sample) {
  return HeadFinder(path, options, sample).run();
}

}  // namespace snmf
