#include "host/io/manifest.hpp"

#include "host/config/json.hpp"

namespace snmf {

std::set<std::string> files_written_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(folder / kManifest, unreadable)) return names;
  for (const Json& entry : read_json_object(folder / kManifest).value("files", Json::array())) {
    const std::string name = entry.is_string() ? entry.get<std::string>() : "";
    // A manifest may come from anywhere, and must not reach outside its folder.
    if (name.find('/') == std::string::npos && std::filesystem::is_regular_file(folder / name, unreadable))
      names.insert(name);
  }
  return names;
}

}  // namespace snmf
