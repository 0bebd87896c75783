#include "host/io/selection.hpp"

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

Selection::Selection(const std::string& side, const SideChoice& choice)
    : kept_{"keep_" + side + "s"}, dropped_{"drop_" + side + "s"} {
  kept_.add(choice.keep, true);
  for (const std::string& name : choice.unwanted)
    dropped_.items[name] = {.may_be_number = false, .must_occur = false};
  dropped_.add(choice.drop, !choice.is_drop_inherited);
}

Fate Selection::fate_of(Index number, const std::vector<std::string_view>& names) {
  const bool is_kept = kept_.has(number, names) || (kept_.ranges.empty() && kept_.items.empty());
  if (dropped_.has(number, names)) return Fate::kDropped;
  return is_kept ? Fate::kTaken : Fate::kNotKept;
}

void Selection::check(const std::filesystem::path& path, Index last) const {
  kept_.check(path, last);
  dropped_.check(path, last);
}

std::string Selection::item_for(Index number, const std::string& name) {
  static const std::regex plain(R"([A-Za-z_][\w.]*)");
  constexpr std::size_t kLongest = 40;
  return name.size() <= kLongest && std::regex_match(name, plain) ? name : fmt::format("{0}:{0}", number);
}

void Selection::List::add(const std::string& text, bool must_occur) {
  static const std::regex range(R"((\d{1,18}):(\d{0,18}))");
  std::istringstream pieces(text);
  for (std::string piece; std::getline(pieces, piece, ',');) {
    const std::string item(trimmed(piece));
    if (std::smatch ends; std::regex_match(item, ends, range)) {
      const Index last = ends[2].length() > 0 ? std::stoll(ends[2]) : std::numeric_limits<Index>::max();
      ranges.push_back({std::stoll(ends[1]), last, must_occur, item});
    } else if (item.size() > 2 && item.starts_with('"') && item.ends_with('"')) {
      items.try_emplace(item.substr(1, item.size() - 2), Item{false, must_occur});
    } else if (!item.empty()) {
      items[item] = {true, must_occur};
    }
  }
}

bool Selection::List::has(Index number, const std::vector<std::string_view>& names) {
  bool is_listed = std::ranges::any_of(
      ranges, [&](const Range& range) { return range.first <= number && number <= range.last; });
  if (items.empty()) return is_listed;
  if (const auto item = items.find(std::to_string(number));
      item != items.end() && item->second.may_be_number) {
    item->second.by_number = number;
    is_listed = true;
  }
  for (const std::string_view name : names) {
    if (const auto item = items.find(std::string(name)); item != items.end()) {
      item->second.by_name = number;
      is_listed = true;
    }
  }
  return is_listed;
}

void Selection::List::check(const std::filesystem::path& path, Index last) const {
  for (const Range& range : ranges) {
    if (range.must_occur && std::max<Index>(range.first, 1) > std::min(range.last, last)) {
      refuse_file(path, fmt::format("has no {}, which {} lists; its numbers go from 1 to {}", range.text,
                                    setting(key), last));
    }
  }
  for (const auto& [text, item] : items) {
    if (item.must_occur && item.by_name == 0 && item.by_number == 0)
      refuse_file(path, fmt::format("has no {}, which {} lists", brief(text), setting(key)));
    if (item.by_name != 0 && item.by_number != 0 && item.by_name != item.by_number) {
      refuse_file(path, fmt::format("has {0} both as a name and as a number; in {1}, write {2}:{2} for the "
                                    "name or {0}:{0} for the number",
                                    text, setting(key), item.by_name));
    }
  }
}

}  // namespace snmf
