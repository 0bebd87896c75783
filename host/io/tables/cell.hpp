// What one cell of a table holds.
#pragma once

#include <cmath>
#include <string_view>

namespace snmf {

struct TableCell {
  enum Kind { kEmpty, kMissing, kNumber, kText };

  Kind kind = kEmpty;
  /// The value if the decimal mark is a point, and if it is a comma. NaN where that reading gives no number.
  double by_point = NAN;
  double by_comma = NAN;

  [[nodiscard]] double by(char decimal) const { return decimal == ',' ? by_comma : by_point; }
  /// The value with this decimal mark, or with the other if this one gives no number.
  [[nodiscard]] double value_preferring(char decimal) const {
    return std::isnan(by(decimal)) ? by(decimal == ',' ? '.' : ',') : by(decimal);
  }
};

/// Thousands may be grouped by the other mark, a space or an apostrophe.
TableCell read_cell(std::string_view text);

/// Text in a number's place, such as "12%", "$5" or "ND", which must not pass for a label.
bool is_quantity(std::string_view text);

/// Such as "5 mg".
bool has_unit(std::string_view text);

/// Whether text with no values beside it labels a row of missing entries, among labels of about that length.
/// Otherwise it is a title or a note.
bool may_label_a_row(std::string_view text, std::size_t usual_length);

/// Ignores the case of `text`.
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> lowercase_words);

}  // namespace snmf
