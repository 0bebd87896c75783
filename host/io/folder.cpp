#include "host/io/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "host/io/files.hpp"
#include "host/io/manifest.hpp"

namespace snmf {
namespace {

namespace fs = std::filesystem;

/// Sorts as text in natural order: each run of digits loses its leading zeros and gains its length.
std::string natural_key(std::string_view name) {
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
  std::ranges::sort(names, is_naturally_before);
  const std::set<std::string> results = files_written_in(root / relative);
  for (const std::string& name : names) {
    if (name.starts_with('.') || results.contains(name)) continue;
    if (fs::is_directory(root / relative / name, error)) {
      list_files(root, relative / name, entered, files);
    } else {
      files.push_back(relative / name);
    }
  }
}

}  // namespace

bool is_naturally_before(std::string_view a, std::string_view b) {
  return std::pair(natural_key(a), a) < std::pair(natural_key(b), b);
}

std::vector<std::string> files_below(const fs::path& folder) {
  std::set<fs::path> entered;
  std::vector<std::string> files;
  list_files(folder, "", entered, files);
  return files;
}

}  // namespace snmf
