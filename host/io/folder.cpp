#include "host/io/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "host/core/files.hpp"
#include "host/core/json.hpp"

namespace snmf {
namespace {

std::set<std::string> names_in(const Json& manifest) {
  std::set<std::string> names;
  for (const Json& entry : manifest.value("files", Json::array())) {
    // A manifest is untrusted, and must not name files outside its folder.
    if (entry.is_string() && entry.get<std::string>().find('/') == std::string::npos) names.insert(entry);
  }
  return names;
}

namespace fs = std::filesystem;

/// Each run of digits becomes its length and then its digits, without leading zeros, so numbers sort by
/// value.
std::string key_of_name(std::string_view name) {
  std::string key;
  while (!name.empty()) {
    const std::size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
    if (digits == 0) {
      key += static_cast<char>(std::tolower(static_cast<unsigned char>(name.front())));
    } else {
      const std::size_t zeros = std::min(name.find_first_not_of('0'), digits);
      key += fmt::format("{:03}{}", digits - zeros, name.substr(zeros, digits - zeros));
    }
    name.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return key;
}

void list_files(const fs::path& root, const fs::path& relative, std::set<fs::path>& entered,
                std::vector<std::string>& files) {
  if (!entered.insert(fs::canonical(root / relative)).second) return;
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(root / relative, error))
    names.push_back(entry.path().filename());
  if (error) refuse_file(root / relative, "cannot be listed: " + error.message());
  std::vector<std::pair<std::string, std::string>> sorted(names.size());
  std::ranges::transform(names, sorted.begin(),
                         [](const std::string& name) { return std::pair(natural_key(name), name); });
  std::ranges::sort(sorted);
  const std::set<std::string> results = files_written_in(root / relative);
  for (const auto& [key, name] : sorted) {
    if (name.starts_with('.') || results.contains(name)) continue;
    if (fs::is_directory(root / relative / name, error)) {
      list_files(root, relative / name, entered, files);
    } else {
      files.push_back(relative / name);
    }
  }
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

std::string natural_key(std::string_view path) {
  std::string key;
  for (std::size_t end = 0; end != std::string_view::npos; path.remove_prefix(end + 1)) {
    end = path.find('/');
    // The name itself settles ties, such as a1 and A01.
    key.append(key_of_name(path.substr(0, end))).append(1, '\0').append(path.substr(0, end)).append(1, '\0');
  }
  return key;
}

std::vector<std::string> files_below(const fs::path& folder) {
  std::set<fs::path> entered;
  std::vector<std::string> files;
  list_files(folder, "", entered, files);
  return files;
}

}  // namespace snmf
