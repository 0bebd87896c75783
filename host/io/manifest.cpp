#include "host/io/manifest.hpp"

#include "host/core/json.hpp"

namespace snmf {
namespace {

std::set<std::string> names_in(const Json& manifest) {
  std::set<std::string> names;
  for (const Json& entry : manifest.value("files", Json::array())) {
    // A manifest may come from anywhere, and must not reach outside its folder.
    if (entry.is_string() && entry.get<std::string>().find('/') == std::string::npos) names.insert(entry);
  }
  return names;
}

}  // namespace

std::set<std::string> files_written_in(const std::filesystem::path& folder) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(folder / kManifest, unreadable)) return {};
  std::set<std::string> names = names_in(read_json_object(folder / kManifest));
  std::erase_if(names, [&](const std::string& name) {
    return !std::filesystem::is_regular_file(folder / name, unreadable);
  });
  return names;
}

std::set<std::string> files_named_in(std::string_view text) {
  return names_in(parse_json_object(kManifest, text));
}

}  // namespace snmf
