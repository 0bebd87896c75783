#include "host/io/tables/layout.hpp"

#include <fmt/format.h>

#include <set>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/core/spelling.hpp"
#include "host/io/tables/odd_edge.hpp"
#include "snmf/errors.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;
using enum TableCell::Kind;

/// Such as 02139.
bool is_padded_code(const std::string& text) {
  return text.size() >= 3 && text[0] == '0' && text.find_first_not_of("0123456789") == std::string::npos;
}

/// What "pixel12" has in common with "pixel13".
std::string stem_of(std::string name) {
  std::erase_if(name, [](char c) { return (c >= '0' && c <= '9') || c == '.'; });
  return name;
}

class ColumnRoles {
 public:
  ColumnRoles(const fs::path& path, const TableOptions& options, TableSample& sample, TableLayout& layout)
      : path_(path), options_(options), sample_(sample), layout_(layout), corner_(layout.head.first_column) {}

  void settle() {
    layout_.roles.assign(sample_.width, Role::kData);
    forget_unwanted_rows();
    find_text_columns();
    follow_the_lists();
    const bool has_only_a_count = data() == std::vector{corner_} && layout_.width() > 1 &&
                                  !layout_.head.names.empty() && layout_.name(corner_).empty() &&
                                  counts_up(sample_.down(corner_));
    if (data().empty() || has_only_a_count) refuse_file(path_, "holds no column of numbers");
    // Drop totals before and after finding labels: a total may be the first column, and a column of IDs would
    // spoil the sums.
    drop_totals();
    while (!options_.label_columns && options_.row_labels != false && data().size() > 1 &&
           leads_with_labels())
      layout_.roles[data().front()] = Role::kLabel;
    keep_only_those_listed();
    drop_totals();
    if (const std::vector<Index> columns = data(); asks() && !keeps_totals_ && columns.size() > 2)
      check_last(columns);
  }

 private:
  [[nodiscard]] bool has_list() const { return !layout_.choices.columns.keep.empty(); }
  [[nodiscard]] bool asks() const { return options_.asks_about_labels && !has_list(); }

  /// The data columns that have a number or text in the sample.
  [[nodiscard]] std::vector<Index> data() const {
    std::vector<Index> columns = layout_.columns(Role::kData);
    std::erase_if(columns, [&](Index column) {
      return std::ranges::none_of(sample_.records, [&](const SampledRecord& row) {
        return row.kind(column) == kNumber || row.kind(column) == kText;
      });
    });
    return columns;
  }

  void leave_out(Index column, std::string reason) {
    layout_.roles[column] = Role::kLeftOut;
    layout_.left_out.push_back({column + 1, layout_.name(column), std::move(reason)});
  }

  /// Removes from the sample the rows that the user drops, and notes, which have no numbers. Numeric labels
  /// are not known yet, so rows listed by them stay.
  void forget_unwanted_rows() {
    Selection selection("row", layout_.choices.rows);
    std::erase_if(sample_.records, [&](const SampledRecord& row) {
      std::vector<std::string_view> names;
      for (Index column = corner_; column < row.width(); ++column) {
        if (column == corner_ || row.has_word(column)) names.emplace_back(row.texts[column]);
      }
      return row.line < layout_.first_line || selection.fate_of(row.line, names) != Fate::kTaken ||
             (row.count(kNumber) == 0 && std::ranges::none_of(row.texts, is_quantity));
    });
  }

  /// A column is labels if it has more distinct words than numbers. One repeated word among numbers is a
  /// value.
  void find_text_columns() {
    const Index flagged = options_.label_columns.value_or(options_.row_labels == true ? 1 : 0);
    for (Index column = corner_; column < layout_.head.end_column; ++column) {
      std::set<std::string_view> words;
      std::set<std::string_view> numbers;
      for (const SampledRecord& row : sample_.records) {
        if (row.has_word(column) && (column == corner_ || !has_unit(row.texts[column])))
          words.insert(row.texts[column]);
        if (row.kind(column) == kNumber) numbers.insert(row.texts[column]);
      }
      const bool is_text =
          words.size() > numbers.size() && (column > corner_ || options_.row_labels != false);
      // An earlier table's `label_columns` applies only to the first column and to those with the same names.
      const bool is_known = std::ranges::count(options_.label_names, layout_.name(column)) > 0;
      const bool is_flagged =
          column < corner_ + flagged && (options_.label_names.empty() || is_known || column == corner_);
      // snmf's own W.csv or H.csv may be given as a start. Its columns are named "label", "label 2" and so
      // on.
      const bool is_ours = !options_.asks_about_labels && !options_.label_columns &&
                           stem_of(layout_.name(column) + " ").starts_with("label ");
      if (is_text || is_flagged || is_ours || (is_known && !layout_.name(column).empty()))
        layout_.roles[column] = Role::kLabel;
    }
  }

  void follow_the_lists() {
    Selection selection("column", layout_.choices.columns);
    for (Index column = 0; column < layout_.width(); ++column) {
      const Fate fate = selection.fate_of(column + 1, {layout_.name(column)});
      is_listed_.push_back(has_list() && fate == Fate::kTaken);
      if (fate == Fate::kDropped) leave_out(column, "");
    }
    selection.check(path_, layout_.width());
  }

  void keep_only_those_listed() {
    if (!has_list()) return;
    for (const Index column : layout_.columns(Role::kData)) {
      if (!is_listed_[column] && column >= corner_) leave_out(column, "");
    }
  }

  void drop_totals() {
    if (has_list() || !(asks() || options_.keeps_totals == false)) return;
    TotalFinder finder(false);
    for (const Index column : data()) {
      const std::string name = layout_.name(column);
      std::vector<double> values = sample_.down(column);
      values.resize(std::min(std::ssize(values), TotalFinder::kMostValues));
      finder.add(column + 1, layout_.head.names.empty() ? nullptr : &name, values);
    }
    keeps_totals_ = options_.keeps_totals == true && !finder.totals().empty();
    for (const Total& total : totals_to_drop(path_, options_, finder, "column"))
      leave_out(total.number - 1, total.reason);
  }

  [[nodiscard]] bool is_axis(Index column, const std::vector<Index>& rest) const {
    const auto is_named_so = [&](Index at) { return names_an_axis(layout_.name(at)); };
    return is_named_so(column) && !std::ranges::all_of(rest, is_named_so);
  }

  /// Such as "id" before anything, "wavelength" before numbers, or "target" after many pixels.
  [[nodiscard]] bool is_named_like_labels(Index column, const std::vector<Index>& rest) const {
    constexpr std::size_t kManyNames = 8;
    const std::string stem = stem_of(layout_.name(rest.front()));
    const bool is_unlike_the_rest =
        stem_of(layout_.name(column)) != stem &&
        std::ranges::all_of(rest, [&](Index other) { return stem_of(layout_.name(other)) == stem; });
    if ((is_unlike_the_rest && stem.empty() && rest.size() > 1) || is_axis(column, rest)) return true;
    return are_whole(sample_.down(column)) &&
           (names_labels(layout_.name(column)) || (is_unlike_the_rest && rest.size() >= kManyNames));
  }

  /// Whether the first numeric column is labels, because the file marks it so, it counts the rows, or it is
  /// an axis in order. Throws InputError if that is in doubt.
  [[nodiscard]] bool leads_with_labels() const {
    const std::vector<Index> columns = data();
    const Index column = columns.front();
    const std::vector<Index> rest(columns.begin() + 1, columns.end());
    const auto has_code = [&](Index at) {
      return std::ranges::any_of(sample_.records, [&](const SampledRecord& row) {
        return at < row.width() && is_padded_code(row.texts[at]);
      });
    };
    if (!is_listed_[column] && has_code(column) && !has_code(rest.back())) return true;

    // pandas and R leave the column of their row names unnamed.
    const bool is_unnamed = layout_.is_unnamed(column) && !layout_.is_unnamed(rest.back());
    const bool is_first = layout_.columns(Role::kLabel).empty() || column == corner_;
    if (is_listed_[column] && !is_unnamed) return false;
    if (is_axis(column, rest) && is_in_order(sample_.down(column))) return true;
    const EdgePosition place = is_unnamed
                                   ? EdgePosition::kMeantForLabels
                                   : (is_first ? EdgePosition::kFirst : EdgePosition::kUnusualForLabels);
    const bool is_odd = is_odd_column(sample_, column, rest, place);
    const bool is_named_so = is_unnamed || is_named_like_labels(column, rest);
    constexpr std::size_t kLongCount = 5;
    const bool is_long = options_.asks_about_labels && sample_.records.size() >= kLongCount;
    if ((is_unnamed && is_odd) || (counts_up(sample_.down(column)) && (is_named_so || (is_odd && is_long))))
      return true;
    if (!options_.asks_about_labels || (is_unnamed && std::ranges::count(options_.label_names, "") > 0))
      return is_named_so;
    if (!asks()) return false;
    check_those_before_text(columns);
    // Further axes, such as "rt" after "mz", share the question.
    const auto after_axes = std::ranges::find_if_not(rest, [&](Index at) { return is_axis(at, rest); });
    if (is_odd || is_named_so) ask_about_leading(column, columns[after_axes - rest.begin()]);
    check_long_numbers(columns);
    return false;
  }

  /// Where most of the numbers come after a column of text, those before it may well be labels too.
  void check_those_before_text(const std::vector<Index>& columns) const {
    const std::vector<Index> labels = layout_.columns(Role::kLabel);
    const auto text = std::find_if(labels.rbegin(), labels.rend(),
                                   [&](Index label) { return label < columns[columns.size() / 2]; });
    if (text == labels.rend()) return;
    const auto after = std::ranges::upper_bound(columns, *text);
    for (auto column = columns.begin(); column != after; ++column) {
      if (is_odd_column(sample_, *column, {after, columns.end()}, EdgePosition::kMeantForLabels))
        ask_about_leading(*column, *text);
    }
  }

  /// Adjacent columns of large integers, such as a gene's start and end, make each other look like data, so
  /// each is also compared with only the columns after it.
  void check_long_numbers(const std::vector<Index>& columns) const {
    constexpr Index kMostHidden = 3;
    const auto has_long_numbers = [&](Index column) {
      const Numbers numbers = sample_.down(column);
      return are_whole(numbers) && std::ranges::any_of(numbers, [](double x) { return x >= 1000; });
    };
    for (Index i = 1; i < std::min(kMostHidden, std::ssize(columns) - 2) && has_long_numbers(columns[i - 1]);
         ++i) {
      if (is_odd_column(sample_, columns[i], {columns.begin() + i + 1, columns.end()},
                        EdgePosition::kUnusualForLabels))
        ask_about_leading(columns[i], columns[i]);
    }
  }

  [[nodiscard]] std::string doubt_about(Index column) const {
    return fmt::format("{}: {} ({}) may be labels or data", path_.string(),
                       describe_place("column", column + 1, layout_.name(column)),
                       first_few(sample_.down(column)));
  }

  [[noreturn]] void ask_about_leading(Index column, Index last_label) const {
    const Index first = data().front();
    if (column == corner_ && data()[1] > last_label)
      throw InputError(doubt_about(column) + "; " + say_which("row_labels", "yes", "no"));
    throw InputError(fmt::format(
        "{}; say how many columns are labels with {} or {}{}", doubt_about(column),
        setting("label_columns", last_label - corner_ + 1), setting("label_columns", first - corner_),
        last_label == first ? "" : ", or leave some out with " + setting("drop_columns")));
  }

  void check_last(std::vector<Index> columns) const {
    const Index last = columns.back();
    columns.pop_back();
    if (!is_odd_column(sample_, last, columns, EdgePosition::kUnusualForLabels) &&
        !is_named_like_labels(last, columns))
      return;
    throw InputError(fmt::format("{}; say which with {} or {}", doubt_about(last),
                                 setting("drop_columns", Selection::item_for(last + 1, layout_.name(last))),
                                 setting("keep_columns", fmt::format("{}:", columns.front() + 1))));
  }

  const fs::path& path_;
  const TableOptions& options_;
  TableSample& sample_;
  TableLayout& layout_;
  Index corner_;
  /// The user has said that the totals that were found are data.
  bool keeps_totals_ = false;
  /// By field: whether `keep_columns` has it.
  std::vector<bool> is_listed_;
};

}  // namespace

std::vector<Index> TableLayout::columns(Role role) const {
  std::vector<Index> found;
  for (Index column = 0; column < width(); ++column) {
    if (roles[column] == role) found.push_back(column);
  }
  return found;
}

TableLayout layout_of(const fs::path& path, const TableOptions& options, const Choices& choices,
                      TableSample& sample) {
  if (sample.width == 0) refuse_file(path, "holds no table of numbers");
  TableLayout layout;
  layout.delimiter = sample.delimiter;
  layout.choices = choices;
  layout.head = find_head(path, options, sample);
  const Index above = layout.head.first_record;
  layout.has_titles = above > std::ssize(layout.head.header_lines);
  // A row of missing entries is not in the sample, and may come right below the header.
  layout.first_line =
      layout.head.names.empty() ? sample.records[above].line : sample.records[above - 1].line + 1;
  ColumnRoles(path, options, sample, layout).settle();
  return layout;
}

std::string describe_place(const char* kind, Index number, const std::string& name) {
  return fmt::format("{} {}{}", kind, number, name.empty() ? "" : " " + brief(name));
}

std::vector<Total> totals_to_drop(const fs::path& path, const TableOptions& options,
                                  const TotalFinder& finder, const char* kind) {
  std::vector<Total> totals = options.keeps_totals == true ? std::vector<Total>{} : finder.totals();
  if (totals.empty() || options.keeps_totals) return totals;
  throw InputError(fmt::format(
      "{}: {} {}, and may be a summary or data{}; {}", path.string(),
      describe_place(kind, totals[0].number, totals[0].name), totals[0].reason,
      totals.size() > 1 ? fmt::format(", as may {} more, up to {}", totals.size() - 1,
                                      describe_place(kind, totals.back().number, totals.back().name))
                        : "",
      say_which("totals", "drop", "keep")));
}

}  // namespace snmf
