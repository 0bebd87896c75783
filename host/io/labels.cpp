#include "host/io/labels.hpp"

#include <algorithm>
#include <charconv>

namespace snmf {
namespace {

/// ASCII's unit separator, which no one types.
constexpr char kSeparator = '\x1f';

}  // namespace

std::string label_of(const std::vector<std::string_view>& parts, std::string (*clean)(std::string_view)) {
  std::string label;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) label += kSeparator;
    std::ranges::replace_copy(clean != nullptr ? clean(parts[i]) : std::string(parts[i]),
                              std::back_inserter(label), kSeparator, ' ');
  }
  return label;
}

std::vector<std::string_view> parts_of(std::string_view label) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; label.remove_prefix(end + 1)) {
    end = label.find(kSeparator);
    parts.push_back(label.substr(0, end));
  }
  return parts;
}

std::string shown(std::string_view label) {
  std::string text;
  for (const std::string_view part : parts_of(label))
    text.append(text.empty() || part.empty() ? "" : " ").append(part);
  return text;
}

bool is_row_count(const std::vector<std::string>& labels, std::size_t part, bool may_be_shuffled) {
  std::vector<std::size_t> numbers;
  for (const std::string& label : labels) {
    const std::string_view text = parts_of(label).at(part);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), numbers.emplace_back());
    if (error != std::errc{} || end != text.end() || (text.size() > 1 && text[0] == '0')) return false;
  }
  if (may_be_shuffled) std::ranges::sort(numbers);
  return !numbers.empty() && numbers[0] <= 1 &&
         std::ranges::adjacent_find(numbers, [](std::size_t a, std::size_t b) { return b != a + 1; }) ==
             numbers.end();
}

void erase_part(std::vector<std::string>& labels, std::size_t part) {
  if (!labels.empty() && parts_of(labels[0]).size() == 1) labels.clear();
  for (std::string& label : labels) {
    std::vector<std::string_view> parts = parts_of(label);
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(part));
    label = label_of(parts);
  }
}

}  // namespace snmf
