#include "host/io/tables/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <regex>
#include <sstream>

#include "host/core/files.hpp"
#include "host/core/json.hpp"
#include "host/core/spelling.hpp"
#include "host/io/tables/records.hpp"

namespace snmf {

Selection::Selection(std::string key, const std::string& list, const std::vector<std::string>& names)
    : key_(std::move(key)) {
  for (const std::string& name : names) items_[name] = {false, false};
  static const std::regex range(R"((\d{1,18}):(\d{0,18}))");
  std::istringstream items(list);
  for (std::string piece; std::getline(items, piece, ',');) {
    const std::string item(trimmed(piece));
    if (std::smatch ends; std::regex_match(item, ends, range)) {
      ranges_.emplace_back(std::stoll(ends[1]),
                           ends[2].length() > 0 ? std::stoll(ends[2]) : std::numeric_limits<Index>::max());
    } else if (item.size() > 2 && item.starts_with('"') && item.ends_with('"')) {
      items_[item.substr(1, item.size() - 2)].may_be_number = false;
    } else if (!item.empty()) {
      items_[item] = {};
    }
  }
}

bool Selection::has(Index number, const std::vector<std::string_view>& names) {
  bool is_listed = std::ranges::any_of(
      ranges_, [&](const auto& ends) { return ends.first <= number && number <= ends.second; });
  if (items_.empty()) return is_listed;
  if (const auto item = items_.find(std::to_string(number));
      item != items_.end() && item->second.may_be_number)
    item->second.by_number = number, is_listed = true;
  for (const std::string_view name : names) {
    if (const auto item = items_.find(std::string(name)); item != items_.end())
      item->second.by_name = number, is_listed = true;
  }
  return is_listed;
}

void Selection::check(const std::filesystem::path& path) const {
  for (const auto& [text, item] : items_) {
    if (item.must_occur && item.by_name == 0 && item.by_number == 0)
      refuse_file(path, fmt::format("has no {}, which {} lists", brief(text), setting(key_)));
    if (item.by_name != 0 && item.by_number != 0 && item.by_name != item.by_number) {
      refuse_file(path, fmt::format("has {0} both as a name and as a number; in {1}, write {2}:{2} for the "
                                    "name or {0}:{0} for the number",
                                    text, setting(key_), item.by_name));
    }
  }
}

std::string Selection::item_for(Index number, const std::string& name) {
  static const std::regex plain(R"([A-Za-z_][\w.]*)");
  constexpr std::size_t kLongest = 40;
  return name.size() <= kLongest && std::regex_match(name, plain) ? name : fmt::format("{0}:{0}", number);
}

void LeftOutLines::add(Index first, Index last, std::string_view reason, std::string_view start) {
  if (!ranges_.empty() && ranges_.back().last + 1 == first && ranges_.back().reason == reason) {
    ranges_.back().last = last;
  } else {
    ranges_.push_back({first, last, std::string(reason), start.empty() ? "" : " " + brief(start)});
  }
}

std::vector<std::string> LeftOutLines::phrases() const {
  std::vector<Range> ranges = ranges_;
  std::ranges::sort(ranges, {}, &Range::first);
  std::vector<std::string> phrases(ranges.size());
  std::ranges::transform(ranges, phrases.begin(), [](const Range& range) {
    return fmt::format("line {}{}{}{}{}", range.first, range.start,
                       range.last > range.first ? fmt::format(" to line {}", range.last) : "",
                       range.reason.empty() ? "" : ": ", range.reason);
  });
  return phrases;
}

}  // namespace snmf
