#include "host/io/tables/cell.hpp"

#include <algorithm>
#include <charconv>
#include <string>

namespace snmf {
namespace {

constexpr std::string_view kDigits = "0123456789";

double plain_number(std::string_view text) {
  double value = NAN;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end()) return NAN;
  if (error != std::errc::result_out_of_range) return value;
  return text.find('-', 1) != std::string_view::npos ? 0 : HUGE_VAL;
}

bool take(std::string_view& text, std::initializer_list<std::string_view> starts) {
  const auto* const found =
      std::ranges::find_if(starts, [&](std::string_view start) { return text.starts_with(start); });
  if (found != starts.end()) text.remove_prefix(found->size());
  return found != starts.end();
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  return digits;
}

double written_number(std::string_view text, char decimal) {
  std::string plain = take(text, {"-", "\u2212"}) ? "-" : "";
  if (plain.empty()) take(text, {"+"});
  const std::string_view leading = take_digits(text);
  plain += leading;
  while (!leading.empty() && leading.size() <= 3 && leading[0] != '0' &&
         take(text, {decimal == '.' ? "," : ".", " ", "'", "\u2019", "\u00a0", "\u202f"})) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return NAN;
    plain += group;
  }
  if (take(text, {{&decimal, 1}})) plain.append(".").append(take_digits(text));
  // Fortran writes D for e.
  if (take(text, {"e", "E", "D"})) return plain_number(plain.append("e").append(text));
  return text.empty() ? plain_number(plain) : NAN;
}

}  // namespace

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> lowercase_words) {
  return std::ranges::any_of(lowercase_words, [&](std::string_view word) {
    return std::ranges::equal(text, word, {},
                              [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  });
}

TableCell read_cell(std::string_view text) {
  if (text.empty()) return {};
  if (const double value = plain_number(text); !std::isnan(value)) {
    const std::size_t point = text.find('.');
    if (point == std::string_view::npos) return {TableCell::kNumber, value, value};
    return {TableCell::kNumber, value, point + 4 == text.size() ? written_number(text, ',') : NAN};
  }
  if (is_one_of(text, {"na", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "none", ".", "?"}))
    return {TableCell::kMissing};
  if (is_one_of(text, {"true"})) return {TableCell::kNumber, 1, 1};
  if (is_one_of(text, {"false"})) return {TableCell::kNumber, 0, 0};
  TableCell cell{TableCell::kNumber, written_number(text, '.'), written_number(text, ',')};
  if (std::isnan(cell.value_preferring('.'))) cell.kind = TableCell::kText;
  return cell;
}

bool is_quantity(std::string_view text) {
  if (is_one_of(text, {"nd", "n.d.", "n/d", "bdl", "bql", "lod", "<lod", "loq", "<loq", "<dl", "-", "--",
                       "#div/0!", "#value!", "#ref!", "#num!", "#name?"}))
    return true;
  std::string_view number = text;
  take(number, {"$", "\u20ac", "\u00a3", "\u00a5", "<", ">", "~", "(", "'"});
  take(number, {" "});
  for (const std::string_view end : {"%", "$", "\u20ac", ")", "*", " ", "\u00a0"}) {
    if (number.ends_with(end)) number.remove_suffix(end.size());
  }
  return number != text && read_cell(number).kind == TableCell::kNumber;
}

bool may_label_a_row(std::string_view text, std::size_t usual_length) {
  return !text.empty() && text.size() <= usual_length + usual_length / 4 + 1 && !text.ends_with(':') &&
         text.find(": ") == std::string_view::npos;
}

bool has_unit(std::string_view text) {
  constexpr std::size_t kLongestUnit = 6;
  const std::size_t blank = text.rfind(' ');
  return blank != std::string_view::npos && text.size() - blank <= kLongestUnit + 1 &&
         read_cell(text.substr(0, blank)).kind == TableCell::kNumber;
}

}  // namespace snmf
