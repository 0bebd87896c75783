#include "host/core/json.hpp"

#include <fmt/format.h>

#include <set>
#include <vector>

#include "host/core/files.hpp"
#include "snmf/errors.hpp"

namespace snmf {

Json read_json_object(const std::filesystem::path& path, std::uintmax_t most_bytes) {
  if (size_of_file(path) > most_bytes)
    refuse_file(path, fmt::format("is too big for a config; the limit is {} KiB", most_bytes / 1024));
  return parse_json_object(path, read_file(path));
}

Json parse_json_object(const std::filesystem::path& path, std::string_view text) {
  constexpr int kMostDepth = 32;
  std::vector<std::set<std::string>> open_objects;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMostDepth) refuse_file(path, fmt::format("is nested more than {} deep", kMostDepth));
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key && !open_objects.back().insert(parsed).second) {
      refuse_file(path, fmt::format("has the key {} twice; keep one", brief(parsed)));
    }
    return true;
  };
  Json value;
  try {
    value = Json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    refuse_file(path, fmt::format("is not valid JSON in UTF-8: {}", what.substr(what.find(' ') + 1, 300)));
  }
  if (!value.is_object()) refuse_file(path, "must hold one JSON object, in { }");
  return value;
}

std::string json_file_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string brief(const Json& value) {
  constexpr std::size_t kLongest = 60;
  const std::string text = value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return text.size() <= kLongest ? text : text.substr(0, kLongest) + "...";
}

}  // namespace snmf
