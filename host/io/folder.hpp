#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace snmf {

/// Sorts as text in natural order, folder by folder: s2 comes before s10, case aside.
std::string natural_key(std::string_view path);

/// The files in a folder and below it, relative to it and in natural order. Names that start with a dot are
/// left out, and so are snmf's own results. Links are followed, but no folder is entered twice.
std::vector<std::string> files_below(const std::filesystem::path& folder);

}  // namespace snmf
